"""Announcements, from matched to posted. A question has at most one for each destination."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, and_, exists, func, or_, select, update

from bot.domain import Key, Relation, ReviewState
from bot.store.content.posts import split_tags
from bot.store.content.tables import questions, sites
from bot.store.engine.statements import AnyRow, count_rows, insert
from bot.store.operating import key_values
from bot.store.review.tables import matches, outbox
from bot.store.review.tables import queue_entries as entries


class State(StrEnum):
    WAITING = "waiting"
    # Past its delay, and in a digest whose time has come.
    DUE = "due"
    # Committed before the request, so that a crash can't lead to a second one unawares.
    SENDING = "sending"
    SENT = "sent"
    # Sent to a webhook, which can't be asked whether it arrived.
    UNKNOWN = "unknown"
    DROPPED = "dropped"


@dataclass(frozen=True)
class OutboxRow:
    """A row of the outbox, with what is now known of its question."""

    id: int
    site: str
    question_id: int
    state: State
    changed_at: float
    note: str | None
    asked_at: int
    tags: tuple[str, ...]
    review_state: ReviewState
    # None unless the first suggestion of a live match is still usable.
    target_id: int | None
    chance: float
    flagged: bool
    awaits_matching: bool
    awaits_judge: bool
    # A language model with the last word calls the target no duplicate.
    is_vetoed: bool
    # The target is one that a comment proposes, in place of the bot's own.
    is_proposed: bool = False


_RESTORED = Key[dict[str, int]]("restored at")
# A clock that is set back by less is not worth rewriting every row for.
_SMALL_STEP_SECONDS = 60
_UNFINISHED = outbox.c.state.in_([State.WAITING, State.DUE, State.SENDING])
# One with a note was withheld after a restore.
_UNCONFIRMED = and_(outbox.c.state == State.UNKNOWN, outbox.c.note.is_(None))
_POSTED = or_(outbox.c.state == State.SENT, _UNCONFIRMED)


def add(connection: Connection, site: str, question_id: int, destination: str) -> None:
    """One that was dropped unsent waits again; any other is left as it is."""
    waiting = {"state": State.WAITING, "changed_at": time.time(), "note": None}
    row = insert(outbox).values(site=site, question_id=question_id, destination=destination)
    key = {"site": site, "question_id": question_id, "destination": destination}
    added = row.values(waiting).on_conflict_do_update(
        index_elements=list(key), set_=waiting, where=outbox.c.state == State.DROPPED
    )
    connection.execute(added)


def wait_again(connection: Connection, site: str, question_ids: Collection[int]) -> None:
    """Those that were dropped unsent. The sender drops again any that are by now too old."""
    theirs = update(outbox).where(outbox.c.site == site, outbox.c.question_id.in_(question_ids))
    # The empty suffix has them found by question, and not among all that were ever dropped.
    dropped = theirs.where(outbox.c.state.concat("") == State.DROPPED)
    connection.execute(dropped.values(state=State.WAITING, changed_at=time.time(), note=None))


def has_left(connection: Connection, site: str, question_id: int) -> bool:
    """Whether any destination has, or may have, been told of the question."""
    states = select(outbox.c.state).filter_by(site=site, question_id=question_id)
    return not {State.SENDING, State.SENT, State.UNKNOWN}.isdisjoint(connection.scalars(states))


def unfinished(connection: Connection, destination: str) -> list[OutboxRow]:
    site, question_id = outbox.c.site, outbox.c.question_id
    found = (
        select(*outbox.c["id", "site", "question_id", "state", "changed_at", "note"])
        .add_columns(*entries.c["asked_at", "tags", "target_id", "flagged"])
        .add_columns(*entries.c["live", "rank", "chance"], entries.c.state.label("review_state"))
        .add_columns(*questions.c["text_hash", "live_hash"], *matches.c["judge", "own_views"])
        .add_columns(entries.c.relation)
        .join_from(
            outbox, entries, and_(entries.c.site == site, entries.c.question_id == question_id)
        )
        .join(questions, and_(questions.c.site == site, questions.c.id == question_id))
        .join(matches, matches.c.id == questions.c.match_id)
        # The empty suffix keeps SQLite from reading all that the destination was ever sent.
        .where(_UNFINISHED, outbox.c.destination.concat("") == destination)
    )
    rows = [
        OutboxRow(
            id=row.id,
            site=row.site,
            question_id=row.question_id,
            state=State(row.state),
            changed_at=row.changed_at,
            note=row.note,
            asked_at=row.asked_at,
            tags=split_tags(row.tags),
            review_state=ReviewState(row.review_state),
            target_id=row.target_id if row.live and row.rank == 1 else None,
            chance=row.chance,
            flagged=row.flagged,
            awaits_matching=row.text_hash != row.live_hash,
            awaits_judge=bool(row.judge and not row.own_views),
            is_vetoed=bool(row.own_views) and row.relation != Relation.DUPLICATE,
        )
        for row in connection.execute(found)
    ]
    return sorted(rows, key=lambda row: row.id)


def move(
    connection: Connection,
    rows: Iterable[OutboxRow],
    state: State,
    message_id: int | None = None,
    note: str | None = None,
) -> None:
    changes = {"state": state, "changed_at": time.time(), "message_id": message_id, "note": note}
    for one in rows:
        named = {"target_id": one.target_id} if state is State.SENDING else {}
        connection.execute(update(outbox).filter_by(id=one.id).values(changes | named))


def destinations(connection: Connection) -> Sequence[str]:
    return sorted(connection.scalars(select(outbox.c.destination).distinct()))


def follow_the_clock(connection: Connection, destination: str) -> None:
    """After the clock is set back, moves the rows back together until none lies in the future.

    Otherwise they would count against the hour's cap, and hold up digests, until it caught up.
    """
    its = outbox.c.destination == destination
    latest = connection.scalar(select(func.max(outbox.c.changed_at)).where(its)) or 0
    if (ahead := latest - time.time()) > _SMALL_STEP_SECONDS:
        connection.execute(update(outbox).where(its).values(changed_at=outbox.c.changed_at - ahead))


def drop_unconfigured(connection: Connection, destinations: Collection[str], before: float) -> None:
    """Those that have long waited for a destination that the settings no longer name."""
    unconfigured = update(outbox).where(
        _UNFINISHED, outbox.c.destination.not_in(destinations), outbox.c.changed_at < before
    )
    unsent = unconfigured.where(outbox.c.state != State.SENDING)
    connection.execute(unsent.values(state=State.DROPPED, note="its destination is gone"))
    connection.execute(unconfigured.values(state=State.UNKNOWN))


def count_posted_since(connection: Connection, destination: str, since: float) -> int:
    recent = and_(outbox.c.destination == destination, outbox.c.changed_at > since)
    return count_rows(connection, recent, _POSTED)


def has_posted_within(connection: Connection, destination: str, seconds: float) -> bool:
    """By our clock, or, since that may have jumped forward, by the site's."""
    its_question = and_(questions.c.site == outbox.c.site, questions.c.id == outbox.c.question_id)
    posted = (
        select(outbox.c.changed_at, sites.c.polled_site_time - questions.c.created_at)
        .join_from(outbox, questions, its_question)
        .join(sites, sites.c.name == outbox.c.site)
        .where(outbox.c.destination == destination, _POSTED)
    )
    latest = connection.execute(posted.order_by(outbox.c.changed_at.desc()).limit(1)).first()
    if latest is None:
        return False
    posted_at, age = latest
    return bool(time.time() - posted_at < seconds or (age is not None and age < seconds))


def unconfirmed_streaks(connection: Connection) -> Sequence[AnyRow]:
    """The first and latest message of unknown outcome after each destination's last sure one."""
    unsure = select(outbox.c.destination, outbox.c.changed_at).where(_UNCONFIRMED).subquery()
    destination, at = unsure.c
    overtaken = exists().where(
        outbox.c.destination == destination, outbox.c.changed_at > at, outbox.c.state == State.SENT
    )
    found = select(destination, func.min(at), func.max(at)).where(~overtaken)
    return connection.execute(found.group_by(destination)).all()


def pairs_in(
    connection: Connection, destination: str, message_id: int
) -> list[tuple[str, int, int | None]]:
    """The site, question and target of each pair that a chat message announced."""
    found = select(*outbox.c["site", "question_id", "target_id"]).filter_by(
        destination=destination, message_id=message_id
    )
    return [(row.site, row.question_id, row.target_id) for row in connection.execute(found)]


def last_reply(connection: Connection, destination: str) -> int:
    """The id of the room's latest reply that has been dealt with."""
    return key_values.get(connection, _reply_key(destination)) or 0


def note_reply(connection: Connection, destination: str, message_id: int) -> None:
    key_values.put(connection, _reply_key(destination), message_id)


def _reply_key(destination: str) -> Key[int]:
    return Key(f"last reply {destination}")


def note_restore(connection: Connection, site_times: Mapping[str, int]) -> None:
    key_values.put(connection, _RESTORED, dict(site_times))


def restored_at(connection: Connection) -> dict[str, int]:
    """By site. An older question may have been announced after the backup was made."""
    return key_values.get(connection, _RESTORED) or {}


def counts(connection: Connection) -> dict[tuple[str, str], int]:
    """By destination and state."""
    keys = outbox.c["destination", "state"]
    found = connection.execute(select(*keys, func.count()).group_by(*keys))
    return {(row[0], row[1]): row[2] for row in found}


def count_unfinished(connection: Connection, site: str) -> int:
    # The empty suffix has them found by state, and not among all of the site's.
    return count_rows(connection, outbox.c.site.concat("") == site, _UNFINISHED)


def count_sent(connection: Connection, site: str) -> int:
    return count_rows(connection, outbox.c.site == site, outbox.c.state == State.SENT)
