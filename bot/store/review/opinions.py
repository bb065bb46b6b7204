"""A language model's opinions: which pairs lack one, and those that it gave."""

import time
from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, and_, func, select

from bot.domain import Opinion, Relation, ReviewState
from bot.store.content.tables import questions
from bot.store.engine.statements import rows_among, upsert
from bot.store.review import queue
from bot.store.review.tables import matches, opinions, suggestions
from bot.store.review.tables import queue_entries as entries

# The chance of `duplicate` from which an unflagged target has come near.
NEAR = 0.35
TRIES_FOR_A_PAIR = 3
# Over all its edits and targets, so that one restless question can't use up the cap.
TRIES_FOR_A_QUESTION = 6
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
    subject: Subject
    flagged: bool
    chance: float
    asked_at: int
    as_of: int
    tries: int


def wanted(connection: Connection, site: str, model: str, prompt: int) -> list[Wanted]:
    """Waiting live questions, each with its best target, if that is flagged or came near."""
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
    is_best = and_(
        suggestions.c.site == site,
        suggestions.c.question_id == entries.c.question_id,
        suggestions.c.rank == entries.c.rank,
    )
    is_asked = and_(_OF_PRESENT_TEXTS, opinions.c.model == model, opinions.c.prompt == prompt)
    found = (
        select(questions.c.id, _target.c.id, questions.c.text_hash, _target.c.text_hash)
        .add_columns(entries.c.flagged, suggestions.c.p_duplicate, entries.c.asked_at)
        .add_columns(matches.c.as_of, tries, entries.c.state)
        .join_from(questions, matches, matches.c.id == questions.c.match_id)
        .join(entries, and_(entries.c.site == site, entries.c.question_id == questions.c.id))
        .join(suggestions, is_best)
        .join(_target, and_(_target.c.site == site, _target.c.id == entries.c.target_id))
        .outerjoin(opinions, is_asked)
        .where(
            questions.c.site == site,
            entries.c.flagged | (suggestions.c.p_duplicate >= NEAR),
            # After an edit, the stored target may be wrong.
            matches.c.text_hash == questions.c.text_hash,
            ~matches.c.hindsight,
            opinions.c.relation.is_(None),
            tries < TRIES_FOR_A_PAIR,
            spent.scalar_subquery() < TRIES_FOR_A_QUESTION,
        )
    )
    return [
        Wanted(Subject(site, row[0], row[1], row[2], row[3], model, prompt), *row[4:-1])
        for row in rows_among(connection, found, questions.c.id, ids)
        # In the SQL, this would tempt a planner to start from all the waiting entries.
        if row.state == ReviewState.WAITING
    ]


def note_try(connection: Connection, pair: Wanted, opinion: Opinion | None) -> None:
    row = asdict(pair.subject) | {"tries": pair.tries + 1, "asked_at": time.time()}
    said = {"relation": opinion.relation, "reason": opinion.reason} if opinion else {}
    upsert(connection, opinions, [row | said])


def current(
    connection: Connection, site: str, ids: Collection[int] | None = None
) -> dict[tuple[int, int], Opinion]:
    """By question and target: the latest opinion on the texts as they now stand."""
    given = (
        select(*opinions.c["question_id", "target_id", "relation", "reason", "model"])
        .where(opinions.c.site == site, opinions.c.relation.is_not(None), _OF_PRESENT_TEXTS)
        .order_by(opinions.c.asked_at)
    )
    if ids is not None:
        given = given.where(opinions.c.question_id.in_(ids))
    return {
        (row.question_id, row.target_id): Opinion(Relation(row.relation), row.reason, row.model)
        for row in connection.execute(given)
    }
