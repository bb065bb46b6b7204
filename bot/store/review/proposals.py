"""The duplicates that comments propose. No matching, training or figure may read them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from operator import attrgetter

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, and_, delete, exists, select, update

from bot.domain import Proposal, ReviewState, Suggestion
from bot.store.content import posts
from bot.store.content.tables import IS_OPEN, questions
from bot.store.engine.statements import AnyRow, insert, rows_among
from bot.store.operating import site_writes
from bot.store.review.entries import is_usable
from bot.store.review.queue import has_tag
from bot.store.review.tables import proposals, verdicts
from bot.store.review.tables import queue_entries as entries

_MOST_ON_A_QUESTION = 3
# A faulty reply may leave a target out too, so one miss doesn't show that it is gone.
_MOST_MISSES = 3
# Of the latest proposals, how many are looked through for those that still wait.
_LATEST = 1000
_JUDGEMENT = TypeAdapter(Suggestion)
_TARGET_IS_STORED = exists().where(
    questions.c.site == proposals.c.site, questions.c.id == proposals.c.target_id
)
# The bot's own match comes first, so that it can't find a target that a comment had it fetch.
_IS_MATCHED = exists().where(
    questions.c.site == proposals.c.site,
    questions.c.id == proposals.c.question_id,
    questions.c.live_hash == questions.c.text_hash,
)
_IS_SHOWN = proposals.c.misses < _MOST_MISSES


def save(
    connection: Connection, site: str, ids: Collection[int], found: Sequence[Proposal]
) -> None:
    """`found` is all that the comments on these questions now propose, so any other is dropped.

    Only an open question that was polled keeps proposals.
    """
    of_site = proposals.c.site == site
    stored = rows_among(connection, select(proposals).where(of_site), proposals.c.question_id, ids)
    known = {(row.question_id, row.target_id) for row in stored}
    kept = _worth_keeping(connection, site, found, known) if found else {}
    for pair in known - kept.keys():
        connection.execute(delete(proposals).where(_is(site, *pair)))
    rows = [asdict(one) | {"site": site, "pending": True, "misses": 0} for one in kept.values()]
    if rows:
        statement = insert(proposals)
        comment = {
            name: statement.excluded[name] for name in ("comment_id", "created_at", "author")
        }
        keys = proposals.primary_key.columns
        connection.execute(statement.on_conflict_do_update(index_elements=keys, set_=comment), rows)


def on(
    connection: Connection, site: str, ids: Collection[int] | None = None
) -> dict[int, list[Proposal]]:
    """By question, the oldest comment first. Without `ids`, the whole site's."""
    found = select(proposals).where(proposals.c.site == site, _IS_SHOWN)
    if ids is not None:
        found = found.where(proposals.c.question_id.in_(ids))
    return _by_question(connection.execute(found.order_by("created_at", "comment_id")).all())


def waiting(connection: Connection, site: str, tag: str | None) -> list[int]:
    """The questions that await a verdict for a proposal alone, the latest comment first."""
    latest = (
        select(*proposals.c["question_id", "target_id", "created_at", "judgement"])
        .where(proposals.c.site == site, ~proposals.c.pending)
        .order_by(proposals.c.created_at.desc())
        .limit(_LATEST)
        .subquery()
    )
    waits = exists().where(
        entries.c.site == site,
        entries.c.question_id == latest.c.question_id,
        entries.c.state == ReviewState.WAITING,
        ~entries.c.flagged,
        has_tag(tag),
    )
    target = latest.c.target_id
    is_judged = exists().where(
        verdicts.c.site == site,
        verdicts.c.question_id == latest.c.question_id,
        verdicts.c.target_id == target,
    )
    found = select(latest.c.question_id).where(
        latest.c.judgement.is_not(None), waits, ~is_judged, is_usable(site, target)
    )
    return list(dict.fromkeys(connection.scalars(found.order_by(latest.c.created_at.desc()))))


def unstored_targets(connection: Connection, site: str, limit: int) -> list[int]:
    return list({row.target_id: None for row in _pending(connection, site, False, limit)})


def note_missed(connection: Connection, site: str, target_ids: Collection[int]) -> None:
    missed = update(proposals).where(_is_pending(site), proposals.c.target_id.in_(target_ids))
    misses = proposals.c.misses + 1
    connection.execute(missed.values(misses=misses, pending=misses < _MOST_MISSES))


def unjudged(connection: Connection, site: str, limit: int) -> dict[int, list[Proposal]]:
    """By question, of those whose targets are stored."""
    return _by_question(_pending(connection, site, True, limit))


def judge(connection: Connection, site: str, one: Proposal, judgement: Suggestion | None) -> None:
    """None for a pair that can't be scored, such as one whose target was closed against it."""
    judged = update(proposals).where(_is(site, one.question_id, one.target_id))
    connection.execute(judged.values(pending=False, judgement=judgement and asdict(judgement)))


def judge_again(connection: Connection, site: str, question_id: int) -> None:
    its = update(proposals).filter_by(site=site, question_id=question_id).where(_IS_SHOWN)
    connection.execute(its.values(pending=True))


def _worth_keeping(
    connection: Connection, site: str, found: Sequence[Proposal], known: set[tuple[int, int]]
) -> dict[tuple[int, int], Proposal]:
    """Each pair's oldest comment."""
    watched = select(questions.c.id).where(questions.c.site == site, questions.c.live, IS_OPEN)
    commented = {one.question_id for one in found}
    kept: dict[tuple[int, int], Proposal] = {}
    for (id_,) in rows_among(connection, watched, questions.c.id, commented):
        # A reviewer's flag or comment, sent from here, would only echo the bot's own suggestion.
        sent = (write.target_id for write in site_writes.on_question(connection, site, id_))
        taken = {id_, *(target_id for target_id in sent if (id_, target_id) not in known)}
        own = []
        for one in sorted(found, key=attrgetter("created_at")):
            if one.question_id == id_:
                target_id = posts.question_of(connection, site, one.target_id) or one.target_id
                if target_id not in taken:
                    taken.add(target_id)
                    own.append(replace(one, target_id=target_id))
        kept |= {(id_, one.target_id): one for one in own[:_MOST_ON_A_QUESTION]}
    return kept


def _is(site: str, question_id: int, target_id: int) -> ColumnElement[bool]:
    return and_(
        proposals.c.site == site,
        proposals.c.question_id == question_id,
        proposals.c.target_id == target_id,
    )


def _is_pending(site: str) -> ColumnElement[bool]:
    return and_(proposals.c.site == site, proposals.c.pending)


def _pending(connection: Connection, site: str, stored: bool, limit: int) -> Sequence[AnyRow]:
    found = select(proposals).where(
        _is_pending(site), _IS_MATCHED, _TARGET_IS_STORED if stored else ~_TARGET_IS_STORED
    )
    return connection.execute(found.order_by(proposals.c.created_at.desc()).limit(limit)).all()


def _by_question(rows: Sequence[AnyRow]) -> dict[int, list[Proposal]]:
    grouped = defaultdict(list)
    for row in rows:
        comment = row.comment_id, row.created_at, row.author
        judgement = row.judgement and _JUDGEMENT.validate_python(row.judgement)
        grouped[row.question_id].append(
            Proposal(row.question_id, row.target_id, *comment, judgement)
        )
    return dict(grouped)
