"""Fills a site's history from the API, the likeliest originals first."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from sqlalchemy import Connection

from bot.config import HistorySettings
from bot.domain import DAY
from bot.jobs.fetching.fetch import fetch_by_id, fetch_span
from bot.jobs.fetching.frequent import fetch_faq, fetch_wiki_links
from bot.jobs.fetching.plan import Plan, current_plan
from bot.jobs.fetching.storing import store_page
from bot.stackexchange.api.site_api import PAGE_SIZE, Api, Page
from bot.store.content import links, progress, rechecks
from bot.store.engine.database import Database

CLOSURES_STAGE, BEST_STAGE = "closures", "best"
_EXHAUSTED = 2**62
_WORTH_A_REQUEST = PAGE_SIZE // 2
_LATE_CLOSURE_DAYS, _LATE_CLOSURE_PAGES = 60, 15


def fill_history(
    database: Database, api: Api, settings: HistorySettings, site: str, tags: Sequence[str]
) -> Iterator[Page]:
    """Yields after each page, so that the caller can stop when the quota runs low."""
    yield from fetch_originals(database, api, site)
    for tag in tags or [progress.WHOLE_SITE]:
        yield from _late_closures(database, api, site, tag)
    yield from fetch_planned(database, api, current_plan(database, api, settings, site, tags))
    yield from fetch_originals(database, api, site)


def fetch_planned(database: Database, api: Api, plan: Plan) -> Iterator[Page]:
    """Up to the plan's limit. Its last closures may still lack their originals."""
    pages = _in_order(database, api, plan)
    while True:
        with database.read() as connection:
            is_full = plan.room(connection) == 0
        if is_full or (page := next(pages, None)) is None:
            return
        yield page


def _in_order(database: Database, api: Api, plan: Plan) -> Iterator[Page]:
    site, closed = plan.site, api.closed_newest_first
    with database.read() as connection:
        scopes = plan.unbegun(connection)
    for tag in scopes:
        yield from fetch_faq(database, api, plan, tag)
        yield from fetch_wiki_links(database, api, plan, tag)
    for tag in scopes:
        for page in _stage(database, plan, tag, CLOSURES_STAGE, plan.closures, closed):
            yield page
            yield from fetch_originals(database, api, site, at_least=_WORTH_A_REQUEST)
    yield from fetch_originals(database, api, site)
    for tag in scopes:
        yield from _stage(database, plan, tag, BEST_STAGE, plan.best_known, api.best_first)
    yield from _by_date(database, api, plan)


def _by_date(database: Database, api: Api, plan: Plan) -> Iterator[Page]:
    """Whichever tag has the newest gap goes next, so that a limit leaves each the same months."""
    with database.read() as connection:
        gaps = plan.gaps(connection)
    walks = {fetch_span(database, api, plan.site, tag, gap, plan): gap.until for tag, gap in gaps}
    while walks:
        walk = max(walks, key=walks.__getitem__)
        page = next(walk)
        if page.resume_at is None:
            del walks[walk]
        else:
            walks[walk] = page.resume_at
        yield page


def fetch_originals(database: Database, api: Api, site: str, at_least: int = 1) -> Iterator[Page]:
    """Whatever their tags, and beyond any limit."""
    while True:
        with database.read() as connection:
            ids = links.missing_originals(connection, site, PAGE_SIZE)
        if len(ids) < at_least:
            return
        yield fetch_by_id(database, api, site, ids)


def fetch_rechecks(database: Database, api: Api, site: str, now: int) -> Iterator[Page]:
    while True:
        with database.read() as connection:
            ids = rechecks.due(connection, site, now, PAGE_SIZE)
        if not ids:
            return
        yield fetch_by_id(database, api, site, ids)


def _late_closures(database: Database, api: Api, site: str, tag: str) -> Iterator[Page]:
    """Once a day, since many closures come after their question is last re-read."""
    with database.write() as connection:
        now = progress.polled_until(connection, site, tag)
        swept_at = progress.cursor(connection, site, tag, "late closures")
        if swept_at and now - swept_at < DAY:
            return
        progress.set_cursor(connection, site, tag, "late closures", now)
    if swept_at:
        for page in islice(api.closed_newest_first(site, tag, None), _LATE_CLOSURE_PAGES):
            with database.write() as connection:
                store_page(connection, site, page)
            yield page
            if (page.resume_at or 0) < now - _LATE_CLOSURE_DAYS * DAY:
                return


def left_in_stage(connection: Connection, site: str, tag: str, name: str, wanted: int) -> int:
    return max(0, wanted - (progress.cursor(connection, site, tag, f"{name} fetched") or 0))


def _stage(
    database: Database,
    plan: Plan,
    tag: str,
    name: str,
    wanted: int,
    walk: Callable[[str, str, int | None], Iterator[Page]],
) -> Iterator[Page]:
    site = plan.site
    with database.read() as connection:
        bound = progress.cursor(connection, site, tag, name)
        fetched = wanted - left_in_stage(connection, site, tag, name, wanted)
    pages = walk(site, tag, bound)
    while fetched < wanted:
        page = next(pages)
        fetched = _EXHAUSTED if page.resume_at is None else fetched + len(page.units)
        with database.write() as connection:
            if plan.store(connection, page):
                progress.set_cursor(connection, site, tag, name, page.resume_at or 0)
                progress.set_cursor(connection, site, tag, f"{name} fetched", fetched)
        yield page
