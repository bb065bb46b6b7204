"""Which polled questions are due to be read from the site, or matched, again."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, exists, func, select, tuple_, union

from bot.domain import Key, ReviewState, TargetRule
from bot.store.content.lists import IS_ORDINARY
from bot.store.content.tables import (
    IS_WATCHED,
    canonical_lists,
    list_entries,
    questions,
    tagged,
    vectors,
)
from bot.store.operating import key_values
from bot.store.review.tables import matches, suggestions
from bot.store.review.tables import queue_entries as entries

# As `lists_now` described the lists, and the last match that was made without them.
ListsSeen = tuple[list[Any], int]


class Polled(NamedTuple):
    created_at: int
    id: int
    is_waiting: bool
    match_id: int
    searched_share: float


def lists_key(site: str) -> Key[ListsSeen]:
    return Key(f"lists seen {site}")


def lists_now(connection: Connection, site: str, encoder: str) -> list[Any]:
    """Differs whenever a list is saved or removed, or another listed question can be found.

    Pins and blocks come one at a time, which is too often to match everything again.
    """
    saved = select(*canonical_lists.c["name", "imported_at"]).filter_by(site=site).order_by("name")
    saved = saved.where(canonical_lists.c.name.not_in(list(TargetRule)))
    if not (found := [list(row) for row in connection.execute(saved)]):
        return []
    is_indexed = exists().where(
        vectors.c.site == site,
        vectors.c.encoder == encoder,
        vectors.c.question_id == list_entries.c.question_id,
    )
    indexed = select(func.count()).where(list_entries.c.site == site, is_indexed)
    return [*found, connection.scalar(indexed.where(IS_ORDINARY))]


def note_new_phrases(connection: Connection, site: str) -> None:
    """No lists are described like this, so the daemon takes them to have changed."""
    key_values.put(connection, lists_key(site), (["new phrases"], last_match_id(connection)))


def last_match_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(matches.c.id))) or 0


def polled(
    connection: Connection, site: str, since: int, below: Polled | None, limit: int
) -> list[Polled]:
    """The next of the polled questions that have a match, newest first."""
    is_waiting = and_(
        matches.c.error.is_(None),
        ~matches.c.hindsight,
        exists().where(
            entries.c.site == site,
            entries.c.question_id == questions.c.id,
            entries.c.state == ReviewState.WAITING,
        ),
    )
    order = questions.c["created_at", "id"]
    found = (
        select(*order, is_waiting, *matches.c["id", "searched_share"])
        .join_from(questions, matches, matches.c.id == questions.c.match_id)
        .where(questions.c.site == site, questions.c.live, questions.c.created_at >= since)
    )
    if below:
        found = found.where(tuple_(*order) < (below.created_at, below.id))
    newest = found.order_by(*(key.desc() for key in order)).limit(limit)
    return list(map(Polled._make, connection.execute(newest)))


def to_reread(
    connection: Connection, site: str, since: int, tags: Collection[str], limit: int
) -> list[int]:
    """Recent polled questions, and open flagged ones with their targets: the stalest first."""
    polled = (questions.c.site == site) & questions.c.live & tagged(tags)
    recent = select(questions.c.id).where(polled, questions.c.created_at >= since)
    flagged = _stalest(site, tags, True, limit).subquery()
    targets = select(suggestions.c.target_id).where(
        suggestions.c.site == site,
        suggestions.c.question_id.in_(select(flagged.c.id)),
        suggestions.c.flagged,
    )
    ids = union(recent, select(flagged.c.id), targets)
    row = questions.alias()
    stalest = select(row.c.id).where(row.c.site == site, row.c.id.in_(ids)).order_by(row.c.seen_at)
    return list(connection.scalars(stalest.limit(limit)))


def long_unread(
    connection: Connection, site: str, before: int, tags: Collection[str], limit: int
) -> list[int]:
    """Open polled questions that were last read before a time: the stalest first."""
    unread = (
        _stalest(site, tags, flagged, limit).where(questions.c.seen_at < before)
        for flagged in (False, True)
    )
    rows = sorted((row.seen_at, row.id) for query in unread for row in connection.execute(query))
    return [id_ for _, id_ in rows[:limit]]


def _stalest(
    site: str, tags: Collection[str], flagged: bool, limit: int
) -> Select[*tuple[Any, ...]]:
    found = select(questions.c.id, questions.c.seen_at).filter_by(site=site, flagged=flagged)
    return found.where(IS_WATCHED, tagged(tags)).order_by(questions.c.seen_at).limit(limit)
