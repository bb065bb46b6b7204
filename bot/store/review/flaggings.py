"""What became of the questions that the daemon flagged, day by day."""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, or_, select

from bot.domain import DAY, Outcome, Verdict
from bot.store.engine.statements import upsert
from bot.store.tables import flagging_days, verdicts
from bot.store.tables import queue_entries as entries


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
_OF_A_DAY = select(
    entries.c.outcome,
    _HAS_VERDICT.where(or_(_ON_TARGET, _AS_DUPLICATE)),
    _HAS_VERDICT.where(_ON_TARGET, _AS_DUPLICATE),
    entries.c.flagged_at - entries.c.asked_at,
).where(
    entries.c.site == bindparam("site"),
    entries.c.flagged_at.between(bindparam("first"), bindparam("last")),
)


def since(connection: Connection, site: str, start: int) -> list[Day]:
    """From the day that holds `start`, and only the days that had a flag."""
    found = select(*flagging_days.c[Day._fields]).filter_by(site=site).order_by("day")
    rows = connection.execute(found.where(flagging_days.c.day > start - DAY)).all()
    return list(map(Day._make, rows))


def recount_day_of(connection: Connection, site: str, question_id: int) -> None:
    flagged_at = select(entries.c.flagged_at).filter_by(site=site, question_id=question_id)
    recount_days(connection, site, connection.scalars(flagged_at).all())


def recount_days(connection: Connection, site: str, flagged_at: Iterable[int | None]) -> None:
    starts = {at // DAY * DAY for at in flagged_at if at is not None}
    days = [_counted(connection, site, start)._asdict() | {"site": site} for start in starts]
    upsert(connection, flagging_days, days)


def _counted(connection: Connection, site: str, start: int) -> Day:
    rows = connection.execute(_OF_A_DAY, {"site": site, "first": start, "last": start + DAY - 1})
    outcomes, judged, confirmed, waits = zip(*rows, strict=True)
    prompt = [seconds for seconds in waits if seconds <= DAY]
    return Day(
        *(start, len(outcomes), outcomes.count(Outcome.RIGHT), sum(judged), sum(confirmed)),
        prompt=len(prompt),
        wait_seconds=median(prompt) if prompt else None,
    )
