"""Keeps each question's queue entry in step with its match, its verdicts and the site."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Text,
    and_,
    bindparam,
    case,
    exists,
    func,
    or_,
    select,
    update,
)

from bot.domain import Outcome, ReviewState, TargetRule, Verdict
from bot.store.content import lists, posts
from bot.store.content.links import IS_CLOSURE
from bot.store.content.tables import links, list_entries, questions
from bot.store.engine.statements import AnyRow, id_list, is_among_ids, rows_among, upsert
from bot.store.review import outbox
from bot.store.review.tables import (
    IS_DISPLACED,
    SUGGESTED_FOR_QUESTION,
    matches,
    suggestions,
    verdicts,
)
from bot.store.review.tables import queue_entries as entries
from bot.triggers import QuestionWords

_IS_ENTRY = and_(entries.c.site == questions.c.site, entries.c.question_id == questions.c.id)

# Built once: they run for every question that is matched.
_SITE = bindparam("site", type_=Text)
_other, _target = suggestions.alias(), questions.alias()
# What a refresh writes, besides the key.
_DERIVED = (
    *("live", "state", "flagged", "asked_at", "tags", "target_id", "rank", "relation"),
    *("chance", "confidence", "outcome", "hindsight"),
)


def is_usable(site: Any, target_id: Any) -> ColumnElement[bool]:
    """Neither deleted nor blocked. Each argument is a value, or a piece of SQL."""
    return ~exists().where(
        _target.c.site == site, _target.c.id == target_id, _target.c.deleted_at.is_not(None)
    ) & ~exists().where(
        list_entries.c.site == site,
        list_entries.c.question_id == target_id,
        list_entries.c.list_name == TargetRule.BLOCKED,
    )


_UNUSABLE = select(questions.c.id).where(
    questions.c.site == _SITE, is_among_ids(questions.c.id), ~is_usable(_SITE, questions.c.id)
)
_IS_USABLE = and_(_other.c.site == _SITE, is_usable(_SITE, _other.c.target_id))
_USABLE_RANKS = select(_other.c.rank).where(_IS_USABLE).order_by(_other.c.rank)
_BEST_RANK = _USABLE_RANKS.where(_other.c.question_id == questions.c.id).limit(1).scalar_subquery()
_IS_REJECTED_IN_REVERSE = exists().where(
    verdicts.c.site == _SITE,
    verdicts.c.question_id == suggestions.c.target_id,
    verdicts.c.target_id == questions.c.id,
    verdicts.c.verdict != Verdict.DUPLICATE,
)
_MATCHED = (
    select(*questions.c["id", "live", "created_at", "closed_at", "deleted_at", "tags"])
    .add_columns(matches.c.hindsight, matches.c.text_hash, entries.c.flagged_target_id)
    .add_columns(*suggestions.c["target_id", "rank", "relation", "confidence", "flagged"])
    .add_columns(suggestions.c.p_duplicate)
    .add_columns(_IS_REJECTED_IN_REVERSE.label("is_rejected_in_reverse"))
    .add_columns(*(entries.c[name].label(f"stored_{name}") for name in _DERIVED))
    .join_from(questions, matches, matches.c.id == questions.c.match_id)
    .outerjoin(entries, _IS_ENTRY)
    .outerjoin(suggestions, and_(SUGGESTED_FOR_QUESTION, suggestions.c.rank == _BEST_RANK))
    .where(questions.c.site == _SITE, is_among_ids(questions.c.id))
)
_VERDICTS = select(verdicts).where(verdicts.c.site == _SITE, is_among_ids(verdicts.c.question_id))
_CLOSURES = select(links.c.source_id.label("question_id"), links.c.target_id).where(
    links.c.site == _SITE, is_among_ids(links.c.source_id), IS_CLOSURE
)


def unusable_among(connection: Connection, site: str, ids: Collection[int]) -> set[int]:
    """Those that are deleted or blocked."""
    return set(connection.scalars(_UNUSABLE, {"site": site} | id_list(ids)))


def refresh(connection: Connection, site: str, ids: Sequence[int]) -> None:
    """Questions that were never matched have no entry, and get none."""
    changes = _changes(connection, site, ids)
    upsert(connection, entries, [after | {"site": site} for _, after in changes])
    if back := [after["question_id"] for before, after in changes if _is_back(before, after)]:
        outbox.wait_again(connection, site, back)


def outdated_among(connection: Connection, site: str, ids: Sequence[int]) -> list[int]:
    """Those that a refresh would change. It only reads."""
    return [after["question_id"] for _, after in _changes(connection, site, ids)]


def open_to_a_dump(connection: Connection, site: str, after_id: int, limit: int) -> list[int]:
    """The next entries, in order of id, of those that an import can have put out of date."""
    closed = questions.c.closed_at.is_not(None) | questions.c.deleted_at.is_not(None)
    may_differ = or_(
        entries.c.outcome.is_not(None),
        IS_DISPLACED,
        exists().where(_IS_ENTRY, closed),
        ~is_usable(site, entries.c.target_id),
    )
    id_ = entries.c.question_id
    found = select(id_).where(entries.c.site == site, id_ > after_id, may_differ)
    return list(connection.scalars(found.order_by(id_).limit(limit)))


def led_by(connection: Connection, site: str, target_ids: Collection[int]) -> list[int]:
    """The queue's waiting questions that the matcher called likely duplicates of those.

    Backfilled ones are far more, and only topics show them, which don't go by these entries.
    """
    is_flagged = exists().where(
        suggestions.c.site == site,
        suggestions.c.question_id == entries.c.question_id,
        suggestions.c.rank == 1,
        suggestions.c.flagged,
    )
    # As an expression, it has them found by target, and not among all that wait.
    waits = case((entries.c.live, entries.c.state)) == ReviewState.WAITING
    found = select(entries.c.question_id).where(entries.c.site == site, waits, is_flagged)
    rows = rows_among(connection, found, entries.c.target_id, target_ids)
    return sorted((id_ for (id_,) in rows), reverse=True)


def note_flagging(connection: Connection, site: str, question_id: int, at: int) -> None:
    first = update(entries).filter_by(
        site=site, question_id=question_id, flagged_at=None, state=ReviewState.WAITING
    )
    connection.execute(first.values(flagged_at=at, flagged_target_id=entries.c.target_id))


def revise_flagging(connection: Connection, site: str, question_id: int, at: int) -> None:
    """A language model's word counts as the bot's, unless the question has been announced."""
    if outbox.has_left(connection, site, question_id):
        return
    its = update(entries).filter_by(site=site, question_id=question_id, live=True)
    connection.execute(its.filter_by(flagged=False).values(flagged_at=None, flagged_target_id=None))
    at_first = func.coalesce(entries.c.flagged_at, at)
    flagged = its.filter_by(flagged=True)
    connection.execute(flagged.values(flagged_at=at_first, flagged_target_id=entries.c.target_id))


def settled_by(
    connection: Connection, site: str, question_id: int, target_id: int
) -> dict[str, Any]:
    """What a verdict on this pair must remember, so that only a new target brings it back."""
    values = {"site": site} | id_list([question_id])
    usable = _USABLE_RANKS.with_only_columns(_other.c.target_id)
    shown = connection.scalars(usable.where(_other.c.question_id == question_id), values).all()
    if shown[:1] != [target_id]:
        return {"text_hash": None, "shown": None}
    return {"text_hash": connection.execute(_MATCHED, values).one().text_hash, "shown": shown}


def _changes(
    connection: Connection, site: str, ids: Sequence[int]
) -> list[tuple[dict[str, Any] | None, dict[str, Any]]]:
    """Each entry that is out of date: as it is stored, and as it should be."""
    values = {"site": site} | id_list(ids)
    if not (matched := connection.execute(_MATCHED, values).all()):
        return []
    given, closures = (_by_question(connection, query, values) for query in (_VERDICTS, _CLOSURES))
    barred = _ruled_out(connection, site, {one.id: one.target_id for one in matched if one.flagged})
    both = (
        (_stored(one), _entry(one, given[one.id], closures[one.id], one.id in barred))
        for one in matched
    )
    return [(before, after) for before, after in both if before != after]


def _ruled_out(connection: Connection, site: str, targets: Mapping[int, int]) -> set[int]:
    """The questions that contain a "not for" phrase of their target."""
    if not (phrases := targets and lists.not_for(connection, site, set(targets.values()))):
        return set()
    asked = posts.by_id(connection, site, [id_ for id_, of in targets.items() if of in phrases])
    return {id_ for id_, one in asked.items() if QuestionWords(one).found(phrases[targets[id_]])}


def _is_back(before: dict[str, Any] | None, after: dict[str, Any]) -> bool:
    """What kept it from being announced is undone, or it has become a likely duplicate."""
    if not (before and after["live"] and after["state"] == ReviewState.WAITING):
        return False
    if after["flagged"] and not before["flagged"]:
        return True
    return bool(before["state"] != ReviewState.WAITING or before["rank"] != after["rank"] == 1)


def _stored(question: AnyRow) -> dict[str, Any] | None:
    stored = dict(zip(_DERIVED, question[-len(_DERIVED) :], strict=True))
    return stored | {"question_id": question.id} if stored["state"] else None


def _by_question(
    connection: Connection, query: Executable, values: dict[str, Any]
) -> dict[int, list[AnyRow]]:
    grouped = defaultdict(list)
    for row in connection.execute(query, values):
        grouped[row.question_id].append(row)
    return grouped


def _entry(
    question: AnyRow, given: list[AnyRow], closures: list[AnyRow], is_ruled_out: bool
) -> dict[str, Any]:
    target_id = question.target_id
    if question.deleted_at is not None:
        state = ReviewState.DELETED
    elif question.closed_at is not None:
        state = ReviewState.CLOSED
    elif question.is_rejected_in_reverse or any(
        _settles(verdict, question.text_hash, target_id) for verdict in given
    ):
        state = ReviewState.JUDGED
    else:
        state = ReviewState.WAITING
    originals = [closure.target_id for closure in closures]
    # A question is flagged for its first target or not at all.
    flagged = question.rank == 1 and question.flagged and not is_ruled_out
    is_for_topics = question.hindsight and flagged and state is ReviewState.WAITING
    return {
        "question_id": question.id,
        "live": question.live and not is_for_topics,
        "state": state,
        "flagged": flagged,
        "asked_at": question.created_at,
        "tags": question.tags,
        "target_id": target_id,
        "rank": question.rank,
        "relation": question.relation,
        "chance": question.p_duplicate or 0,
        "confidence": question.confidence or 0,
        "outcome": _outcome(state, question.flagged_target_id or target_id, originals),
        "hindsight": question.hindsight,
    }


def _settles(verdict: AnyRow, text_hash: str, best_id: int | None) -> bool:
    if verdict.verdict == Verdict.DUPLICATE or verdict.target_id == best_id:
        return True
    if verdict.shown is None:
        return False
    return verdict.text_hash == text_hash or best_id is None or best_id in verdict.shown


def _outcome(state: ReviewState, target_id: int | None, originals: list[int]) -> Outcome | None:
    if state in (ReviewState.WAITING, ReviewState.JUDGED):
        return None
    # Duplicates are often deleted later, which doesn't undo what the closure showed.
    if originals:
        return Outcome.RIGHT if target_id in originals else Outcome.OTHER_ORIGINAL
    return Outcome.DELETED if state is ReviewState.DELETED else Outcome.OTHER_REASON
