"""A language model's opinions: which pairs lack one, and those that it gave."""

import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, and_, exists, func, select

from bot.domain import Opinion, Relation, ReviewState
from bot.store.content.tables import questions
from bot.store.engine.statements import rows_among, upsert
from bot.store.review import queue
from bot.store.review.entries import is_usable
from bot.store.review.tables import SUGGESTED_FOR_QUESTION, matches, opinions, suggestions
from bot.store.review.tables import queue_entries as entries

TARGETS_READ = 3
# The chance of `duplicate` from which a question that is no likely duplicate is a near miss.
NEAR = 0.35
TRIES_FOR_A_PAIR = 3
# Over all its edits and targets, so that one restless question can't use up the cap.
TRIES_FOR_A_QUESTION = 6 * TARGETS_READ
# Only these are looked at, so that a long queue costs no more than a short one.
_NEWEST, _SUREST = 500, 200

_target = questions.alias("target")
_OF_PRESENT_TEXTS = and_(
    opinions.c.site == questions.c.site,
    opinions.c.question_id == questions.c.id,
    opinions.c.question_hash == questions.c.text_hash,
    opinions.c.site == _target.c.site,
    opinions.c.target_id == _target.c.id,
    opinions.c.target_hash == _target.c.text_hash,
)


@dataclass(frozen=True)
class Subject:
    """Two texts, and who is asked about them in which words."""

    site: str
    question_id: int
    target_id: int
    question_hash: str
    target_hash: str
    model: str
    prompt: int


@dataclass(frozen=True)
class Wanted:
    site: str
    question_id: int
    target_ids: list[int]
    flagged: bool
    asked_at: int
    as_of: int
    tries: int


def wanted(connection: Connection, site: str, model: str, prompt: int) -> list[Wanted]:
    """Waiting live questions that are flagged or came near, and have an unread target."""
    newest = select(questions.c.id).filter_by(site=site, live=True)
    ids = {
        *connection.scalars(newest.order_by(questions.c.created_at.desc()).limit(_NEWEST)),
        *(entry.question_id for entry in queue.page(connection, queue.View((site,)), _SUREST)),
    }
    earlier = opinions.alias()
    spent = select(func.coalesce(func.sum(earlier.c.tries), 0)).where(
        earlier.c.site == site,
        earlier.c.question_id == questions.c.id,
        earlier.c.model == model,
        earlier.c.prompt == prompt,
    )
    tries = func.coalesce(opinions.c.tries, 0)
    is_among_best = and_(SUGGESTED_FOR_QUESTION, suggestions.c.rank <= TARGETS_READ)
    other = suggestions.alias()
    is_near = exists().where(
        other.c.site == site,
        other.c.question_id == questions.c.id,
        other.c.rank <= TARGETS_READ,
        other.c.flagged | (other.c.p_duplicate >= NEAR),
    )
    is_asked = and_(_OF_PRESENT_TEXTS, opinions.c.model == model, opinions.c.prompt == prompt)
    found = (
        select(questions.c.id, suggestions.c.target_id, opinions.c.relation, tries.label("tries"))
        .add_columns(*entries.c["flagged", "asked_at", "state"], matches.c.as_of)
        .join_from(questions, matches, matches.c.id == questions.c.match_id)
        .join(entries, and_(entries.c.site == site, entries.c.question_id == questions.c.id))
        .join(suggestions, is_among_best)
        .join(_target, and_(_target.c.site == site, _target.c.id == suggestions.c.target_id))
        .outerjoin(opinions, is_asked)
        .where(
            questions.c.site == site,
            is_near,
            is_usable(site, suggestions.c.target_id),
            # After an edit, the stored targets may be wrong.
            matches.c.text_hash == questions.c.text_hash,
            ~matches.c.hindsight,
            spent.scalar_subquery() < TRIES_FOR_A_QUESTION,
        )
    )
    by_question = defaultdict(list)
    for row in rows_among(connection, found, questions.c.id, ids):
        # In the SQL, this would tempt a planner to start from all the waiting entries.
        if row.state == ReviewState.WAITING:
            by_question[row.id].append(row)
    due = []
    for id_, rows in by_question.items():
        unread = (row for row in rows if not row.relation and row.tries < TRIES_FOR_A_PAIR)
        if one := next(unread, None):
            targets = [row.target_id for row in rows]
            due.append(Wanted(site, id_, targets, one.flagged, one.asked_at, one.as_of, one.tries))
    return due


def note_try(connection: Connection, subject: Subject, opinion: Opinion | None) -> None:
    tries = connection.scalar(select(opinions.c.tries).filter_by(**asdict(subject))) or 0
    row = asdict(subject) | {"tries": tries + 1, "asked_at": time.time()}
    said = {"relation": opinion.relation, "reason": opinion.reason} if opinion else {}
    upsert(connection, opinions, [row | said])


def open_to_a_ruling(connection: Connection, site: str) -> list[int]:
    """The questions whose match has an opinion, or waits for one. It reads all the matches."""
    ids = select(matches.c.question_id).where(matches.c.site == site, matches.c.judge.is_not(None))
    return list(connection.scalars(ids.union(select(opinions.c.question_id).filter_by(site=site))))


def current(
    connection: Connection, site: str, ids: Collection[int] | None = None, model: str | None = None
) -> dict[tuple[int, int], Opinion]:
    """By question and target: the latest opinion on the texts as they now stand."""
    given = (
        select(*opinions.c["question_id", "target_id", "relation", "reason", "model"])
        .where(opinions.c.site == site, opinions.c.relation.is_not(None), _OF_PRESENT_TEXTS)
        .order_by(opinions.c.asked_at)
    )
    if ids is not None:
        given = given.where(opinions.c.question_id.in_(ids))
    if model:
        given = given.where(opinions.c.model == model)
    return {
        (row.question_id, row.target_id): Opinion(Relation(row.relation), row.reason, row.model)
        for row in connection.execute(given)
    }
