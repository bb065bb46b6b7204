"""What the rest of a site's history will cost, in requests, days and megabytes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.config import Settings
from bot.jobs.fetching.frequent import faq_pages_left
from bot.jobs.fetching.history import BEST_STAGE, CLOSURES_STAGE, left_in_stage
from bot.jobs.fetching.pacing import Pace
from bot.jobs.fetching.plan import Plan, fetched_so_far, stored_plan
from bot.stackexchange.api.site_api import PAGE_SIZE
from bot.stackexchange.api.throttle import Quota
from bot.wording import counted

# About what windowsphone takes in SQLite, with its answers, vectors and rare tokens.
_BYTES_A_QUESTION = 5000
# Guesses: the share of questions that is closed, and the new originals for each closed one.
_CLOSED_SHARE, _ORIGINALS_SHARE = 0.1, 0.5


@dataclass(frozen=True)
class Estimate:
    limit: int | None
    fetched: int
    # The rest are of what is still to come.
    questions: int
    requests: int
    days: int | None  # None if watching leaves no quota to spare
    megabytes: int

    def __str__(self) -> str:
        if not self.requests:
            if self.limit is not None and self.fetched >= self.limit:
                return f"stopped at its limit of {counted(self.limit, 'question')}"
            return "complete"
        days = {None: "no end on this quota", 1: "under a day"}.get(self.days, f"{self.days} days")
        share = 100 * self.fetched // max(1, self.fetched + self.questions)
        begun = (
            f"{counted(self.fetched, 'question')} fetched ({share}%), and " if self.fetched else ""
        )
        left = f"{self.questions:,}" if begun else counted(self.questions, "question")
        limited = "" if self.limit is None else f" (the limit is {counted(self.limit, 'question')})"
        return (
            f"{begun}about {left} to fetch: "
            f"{counted(self.requests, 'request')}, {days} and {self.megabytes:,} MB{limited}"
        )


def estimates(
    connection: Connection, settings: Settings, quota: Quota, plans: Sequence[Plan]
) -> dict[str, Estimate]:
    """By site. They take turns, with the quota that watching `settings.sites` leaves each day."""
    left = [_left(connection, plan) for plan in plans]
    watched = settings.sites or [plan.site for plan in plans]
    announces = bool(settings.chat.room or settings.announce)
    daily = Pace.of(
        settings, Quota(quota.maximum, quota.maximum), watched, announces
    ).spare_requests
    return {
        plan.site: Estimate(
            plan.limit,
            fetched_so_far(connection, plan.site),
            questions,
            requests,
            math.ceil(sum(min(requests, other) for _, other in left) / daily) if daily else None,
            math.ceil(questions * _BYTES_A_QUESTION / 1e6),
        )
        for plan, (questions, requests) in zip(plans, left, strict=True)
    }


def stored_estimates(
    connection: Connection, settings: Settings, quota: Quota, sites: Sequence[str]
) -> dict[str, Estimate]:
    """For those of the sites whose history a daemon has counted. It makes no request."""
    by_site = {site: settings.for_site(site) for site in sites}
    plans = [
        stored_plan(connection, own.history, site, own.tags)
        for site, own in by_site.items()
        if own.history.fill
    ]
    return estimates(connection, settings, quota, list(filter(None, plans)))


def _left(connection: Connection, plan: Plan) -> tuple[int, int]:
    """The questions that are new, and the requests."""
    faq = closed = best = 0
    size = plan.size // len(plan.scopes)
    for tag in plan.unbegun(connection):
        faq += min(size, faq_pages_left(connection, plan, tag) * PAGE_SIZE)
        closures = left_in_stage(connection, plan.site, tag, CLOSURES_STAGE, plan.closures)
        closed += min(closures, math.ceil(size * _CLOSED_SHARE))
        best += min(size, left_in_stage(connection, plan.site, tag, BEST_STAGE, plan.best_known))
    fetched = fetched_so_far(connection, plan.site)
    # The dates bring again whatever the stages have brought.
    dated = max(1, plan.lacking - (fetched - plan.fetched)) if plan.gaps(connection) else 0
    new = min(dated, max(1, plan.size - fetched))
    if (room := plan.room(connection)) is not None and room < new:
        new, dated = room, min(dated, max(0, room - faq - closed - best))
    if not new:
        return 0, 0
    stages = faq, closed, closed * _ORIGINALS_SHARE, best
    return new, sum(math.ceil(stage / PAGE_SIZE) for stage in stages) + requests_by_date(dated)


def requests_by_date(questions: int) -> int:
    """Each page begins with the last question of the one before."""
    return math.ceil(questions / (PAGE_SIZE - 1))
