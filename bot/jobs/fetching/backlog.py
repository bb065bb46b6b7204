"""Fetches what a backfill needs and the database lacks, within the spare quota."""

import time
from collections.abc import Iterator
from itertools import chain

from sqlalchemy import Connection

from bot.config import Settings
from bot.domain import DAY, Span
from bot.jobs.fetching.estimate import estimates, requests_by_date
from bot.jobs.fetching.fetch import count_site, fetch_span
from bot.jobs.fetching.history import fetch_originals, fetch_planned, fetch_rechecks
from bot.jobs.fetching.pacing import Pace
from bot.jobs.fetching.plan import Plan, count_plan
from bot.reporting import Reporter
from bot.stackexchange.api.site_api import Api, Page
from bot.store.content import progress, sites
from bot.store.engine.database import Database
from bot.store.review.matches import Backlog
from bot.wording import counted


def fetch_lacking(
    database: Database, api: Api, settings: Settings, backlog: Backlog, reporter: Reporter
) -> bool:
    """The window first, then the rest that its questions are matched against.

    That rest keeps to the history's limit. False if the quota ran out before the end.
    """
    site, window = backlog.site, backlog.span
    now = count_site(database, api, site)
    until = min(window.until, now)
    parts = [Span(window.since, until), Span(0, min(window.since, until))]
    if backlog.hindsight:
        parts.append(Span(until, now))
    older_than = now if backlog.hindsight else min(window.since or until, until)
    if plan := _bounded_plan(database, api, settings, backlog, older_than):
        parts = parts[:1] if window.since else []
    with database.read() as connection:
        gaps = _gaps(connection, backlog, parts)
    counts = [api.count(site, tag, gap)[0] for tag, gap in gaps]
    requests = sum(max(1, requests_by_date(count - 1)) for count in counts)
    if plan:
        with database.read() as connection:
            rest = estimates(connection, settings, api.throttle.quota(), [plan])[site]
        counts, requests = [*counts, rest.questions], requests + rest.requests
    if requests:
        reporter.say(
            f"Fetching {counted(sum(counts), 'question')} takes about "
            f"{counted(requests, 'request')}; "
            f"{allowance(database, api, settings):,} are available today."
        )
    pages: Iterator[Page] = chain(
        *(fetch_span(database, api, site, tag, gap) for tag, gap in gaps),
        fetch_planned(database, api, plan) if plan else (),
        fetch_rechecks(database, api, site, now),
        fetch_originals(database, api, site),
    )
    with reporter.task("Fetching", requests) as advance:
        while allowance(database, api, settings) > 0:
            if next(pages, None) is None:
                return True
            advance(1)
    with database.read() as connection:
        return not plan and not _gaps(connection, backlog, parts)


def _bounded_plan(
    database: Database, api: Api, settings: Settings, backlog: Backlog, until: int
) -> Plan | None:
    """None if all of the history is wanted, since the dates then bring everything."""
    history = settings.for_site(backlog.site).history
    with database.read() as connection:
        size = sites.get(connection, backlog.site).size or 0
    if history.limit_for(size) is None:
        return None
    plan = count_plan(database, api, history, backlog.site, [*backlog.tags], size, until)
    return None if plan.limit is None else plan


def _gaps(connection: Connection, backlog: Backlog, parts: list[Span]) -> list[tuple[str, Span]]:
    return [
        (tag, gap)
        for part in parts
        for tag in backlog.tags or [progress.WHOLE_SITE]
        for gap in progress.gaps(connection, backlog.site, tag, part)
    ]


def allowance(database: Database, api: Api, settings: Settings, also: str | None = None) -> int:
    """Leaves a daemon what it needs, for the sites that it watches and for one that it may."""
    with database.read() as connection:
        watched = [
            site.name
            for site in sites.every(connection)
            if site.name == also or time.time() - (site.polled_at or 0) < DAY
        ]
    return Pace.of(settings, api.throttle.quota(), watched).spare_requests
