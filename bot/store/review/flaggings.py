"""What became of the questions that the daemon flagged, day by day."""

from collections.abc import Iterable
from itertools import groupby
from statistics import median
from typing import NamedTuple

from sqlalchemy import Connection, exists, or_, select

from bot.domain import DAY, Outcome, Verdict
from bot.store.engine.statements import AnyRow
from bot.store.review.tables import queue_entries as entries
from bot.store.review.tables import verdicts


class Day(NamedTuple):
    day: int  # The time of its start.
    flagged: int
    closed_as_flagged: int
    # A person ruled on the flagged target, or named another as the original.
    judged: int
    confirmed: int
    # What a first poll finds was asked before the bot was there to be quick. So the wait is the
    # median of the prompt ones, which were flagged within a day.
    prompt: int
    wait_seconds: float | None


_HAS_VERDICT = exists().where(
    verdicts.c.site == entries.c.site, verdicts.c.question_id == entries.c.question_id
)
_ON_TARGET = verdicts.c.target_id == entries.c.flagged_target_id
_AS_DUPLICATE = verdicts.c.verdict == Verdict.DUPLICATE
_FLAGS = select(
    entries.c.flagged_at,
    entries.c.flagged_at - entries.c.asked_at,
    entries.c.outcome,
    _HAS_VERDICT.where(or_(_ON_TARGET, _AS_DUPLICATE)),
    _HAS_VERDICT.where(_ON_TARGET, _AS_DUPLICATE),
).order_by(entries.c.flagged_at)


def since(connection: Connection, site: str, start: int) -> list[Day]:
    """From the day that holds `start`, and only the days that had a flag."""
    found = _FLAGS.where(entries.c.site == site, entries.c.flagged_at >= start - start % DAY)
    days = groupby(connection.execute(found).all(), key=lambda row: row[0] - row[0] % DAY)
    return [_counted(day, rows) for day, rows in days]


def _counted(day: int, rows: Iterable[AnyRow]) -> Day:
    _, waits, outcomes, judged, confirmed = zip(*rows, strict=True)
    prompt = [seconds for seconds in waits if seconds <= DAY]
    return Day(
        day=day,
        flagged=len(outcomes),
        closed_as_flagged=outcomes.count(Outcome.RIGHT),
        judged=sum(judged),
        confirmed=sum(confirmed),
        prompt=len(prompt),
        wait_seconds=median(prompt) if prompt else None,
    )
