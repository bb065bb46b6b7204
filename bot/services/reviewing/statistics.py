"""How the watching of one site has gone, period by period."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from bot.app import App
from bot.domain import DAY
from bot.matching.search.coverage import Coverage
from bot.services.accounts.reviewers import Reviewer
from bot.store.review import cleanup, flaggings, queue, samples
from bot.store.review.flaggings import Day

Series = list[tuple[int, float]]  # the start of each period that has a value, and the value

_MOST_PERIODS = 45
_PERIOD_DAYS = (1, 7, 30, 91)


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None


@dataclass(frozen=True)
class Statistics:
    coverage: Coverage
    waiting: int
    period_days: int
    by_verdicts: Share
    by_closures: Share
    minutes: float | None
    verdict_series: Series
    closure_series: Series
    minute_series: Series
    queue_series: Series
    quota_series: Series
    # The verdicts on old questions that confirm a duplicate.
    in_cleanup: Share


def statistics(app: App, reviewer: Reviewer, site: str, last_days: int) -> Statistics:
    reviewer.require(site)
    now = app.site_time(site)
    since, searched = max(0, now - last_days * DAY), app.coverage(site)
    with app.database.read() as connection:
        flagged = flaggings.since(connection, site, since)
        readings = samples.since(connection, site, since)
        waiting = queue.count_flagged(connection, site)
        in_cleanup = Share(*cleanup.count_judged(connection, site, since))
    first = min([now, *(one.day for one in flagged[:1]), *(one.at for one in readings[:1])])
    days = next((d for d in _PERIOD_DAYS if now - first <= _MOST_PERIODS * d * DAY), 365)
    periods = defaultdict(list)
    for one in flagged:
        periods[one.day - one.day % (days * DAY)].append(one)

    def series(measure: Callable[[Sequence[Day]], float | None]) -> Series:
        values = ((start, measure(some)) for start, some in periods.items())
        return [(start, value) for start, value in values if value is not None]

    return Statistics(
        coverage=searched,
        waiting=waiting,
        period_days=days,
        by_verdicts=_by_verdicts(flagged),
        by_closures=_by_closures(flagged),
        minutes=_minutes(flagged),
        verdict_series=series(lambda some: _by_verdicts(some).value),
        closure_series=series(lambda some: _by_closures(some).value),
        minute_series=series(_minutes),
        queue_series=[(reading.at, reading.queue) for reading in readings],
        quota_series=[(reading.at, reading.quota) for reading in readings],
        in_cleanup=in_cleanup,
    )


def _by_verdicts(flagged: Sequence[Day]) -> Share:
    return Share(sum(one.confirmed for one in flagged), sum(one.judged for one in flagged))


def _by_closures(flagged: Sequence[Day]) -> Share:
    return Share(sum(one.closed_as_flagged for one in flagged), sum(one.flagged for one in flagged))


def _minutes(flagged: Sequence[Day]) -> float | None:
    """The median, if each prompt flag had waited as long as its own day's median."""
    waits = sorted((one.wait_seconds or 0, one.prompt) for one in flagged if one.prompt)
    if not waits:
        return None
    so_far = list(accumulate(count for _, count in waits))
    middle = [waits[find(so_far, so_far[-1] / 2)][0] for find in (bisect_left, bisect_right)]
    return sum(middle) / len(middle) / 60
