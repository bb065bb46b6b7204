"""What became of a period's likely duplicates, and which of its real duplicates the bot missed."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, exists, func, or_, select

from bot.domain import Outcome, ReviewState, Span, Verdict
from bot.store.content.tables import asked_in, questions
from bot.store.review.tables import (
    HAS_OUTCOME,
    SUGGESTED_FOR_QUESTION,
    matches,
    suggestions,
    verdicts,
)
from bot.store.review.tables import queue_entries as entries


class Outcomes(NamedTuple):
    """Of the questions that the daemon made likely duplicates while they were open."""

    found: int
    # A person ruled on the bot's target, or named another as the original.
    judged: int
    confirmed: int
    closed_as_suggested: int
    closed_against_another: int
    closed_otherwise: int
    deleted: int
    waiting: int


class Closures(NamedTuple):
    """Of the matched questions that the site closed as duplicates."""

    closed: int
    # The bot's best target was the original, and it was a likely duplicate or was not.
    picked: int
    unsure: int


_HAS_VERDICT = exists().where(
    verdicts.c.site == entries.c.site, verdicts.c.question_id == entries.c.question_id
)
_ON_TARGET = verdicts.c.target_id == entries.c.flagged_target_id
_AS_DUPLICATE = verdicts.c.verdict == Verdict.DUPLICATE
_IS_JUDGED = _HAS_VERDICT.where(or_(_ON_TARGET, _AS_DUPLICATE))
_IS_CONFIRMED = _HAS_VERDICT.where(_ON_TARGET, _AS_DUPLICATE)
_HAD_THE_ORIGINAL = entries.c.outcome == Outcome.RIGHT
_IS_PICKED = _HAD_THE_ORIGINAL & (entries.c.flagged | entries.c.flagged_at.is_not(None))
# A match that was made in hindsight may have seen the closure.
_IS_FAIR = exists().where(matches.c.id == questions.c.match_id, ~matches.c.hindsight)


def of_likely_duplicates(connection: Connection, site: str, period: Span) -> Outcomes:
    fates = Outcome.RIGHT, Outcome.OTHER_ORIGINAL, Outcome.OTHER_REASON, Outcome.DELETED
    tests = (
        *(_IS_JUDGED, _IS_CONFIRMED),
        *(entries.c.outcome == fate for fate in fates),
        (entries.c.state == ReviewState.WAITING) & entries.c.flagged,
    )
    return Outcomes(*connection.execute(_counts(*tests).where(_found(site, period))).one())


def worst_targets(
    connection: Connection, site: str, period: Span, limit: int
) -> list[tuple[int, int, int]]:
    """Each with how often it was turned down, by a reviewer or by the site, and was offered."""
    is_closed_otherwise = entries.c.outcome == Outcome.OTHER_ORIGINAL
    wrong = func.count().filter((_IS_JUDGED | is_closed_otherwise) & ~_IS_CONFIRMED)
    target = entries.c.flagged_target_id
    each = select(target, wrong, func.count()).where(_found(site, period)).group_by(target)
    worst = each.having(wrong > 0).order_by(wrong.desc(), func.count(), target).limit(limit)
    return [(row[0], row[1], row[2]) for row in connection.execute(worst)]


def closures(connection: Connection, site: str, period: Span) -> Closures:
    counted = _counts(_IS_PICKED, _HAD_THE_ORIGINAL & ~_IS_PICKED).where(_closed(site, period))
    return Closures(*connection.execute(counted).one())


def latest_missed(connection: Connection, site: str, period: Span, limit: int) -> list[int]:
    """Without those that were deleted since."""
    missed = select(entries.c.question_id).where(
        _closed(site, period), ~_IS_PICKED, entries.c.state != ReviewState.DELETED
    )
    return list(connection.scalars(missed.order_by(entries.c.asked_at.desc()).limit(limit)))


def count_unmatched(connection: Connection, site: str, period: Span, at_most: int) -> int:
    """Among the period's latest questions."""
    latest = select(questions.c.match_id).where(asked_in(site, period))
    some = latest.order_by(questions.c.created_at.desc()).limit(at_most).subquery()
    return connection.execute(select(func.count()).where(some.c.match_id.is_(None))).scalar_one()


def latest_reaching(
    connection: Connection, site: str, period: Span, chance: float, limit: int | None = None
) -> dict[int, int]:
    """The dates of the period's latest questions that have a target with at least this chance."""
    reaches = exists().where(SUGGESTED_FOR_QUESTION, suggestions.c.p_duplicate >= chance)
    found = select(*questions.c["id", "created_at"]).where(_IS_FAIR)
    latest = found.where(asked_in(site, period), reaches).order_by(questions.c.created_at.desc())
    return {row.id: row.created_at for row in connection.execute(latest.limit(limit))}


def _counts(*tests: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    return select(func.count(), *map(func.count().filter, tests)).select_from(entries)


def _closed(site: str, period: Span) -> ColumnElement[bool]:
    return and_(
        entries.c.site == site,
        entries.c.asked_at.between(period.since, period.until - 1),
        HAS_OUTCOME,
        entries.c.outcome.in_([Outcome.RIGHT, Outcome.OTHER_ORIGINAL]),
        ~entries.c.hindsight,
    )


def _found(site: str, period: Span) -> ColumnElement[bool]:
    return (entries.c.site == site) & entries.c.flagged_at.between(period.since, period.until - 1)
