"""Fills a site's history from the API, the likeliest originals first."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from bot.config import HistorySettings
from bot.domain import DAY, Span
from bot.jobs.fetching.fetch import fetch_by_id, fetch_span
from bot.jobs.fetching.storing import store_page
from bot.stackexchange.api import PAGE_SIZE, Api, Page
from bot.store import links, progress, rechecks
from bot.store.database import Database

_EXHAUSTED = 2**62
_LATE_CLOSURE_DAYS, _LATE_CLOSURE_PAGES = 60, 15


def fill_history(
    database: Database, api: Api, settings: HistorySettings, site: str, tags: Sequence[str]
) -> Iterator[Page]:
    """Yields after each request, so that the caller can stop when the quota runs low."""
    yield from fetch_originals(database, api, site)
    for tag in tags or [progress.WHOLE_SITE]:
        yield from _late_closures(database, api, site, tag)
        # After a dump, what is missing is recent, and quickest fetched by date.
        if any(gap.since == 0 for gap in _gaps(database, site, tag)):
            closed = api.closed_newest_first
            for page in _stage(database, site, tag, "closures", settings.closures, closed):
                yield page
                yield from fetch_originals(database, api, site)
            yield from _stage(database, site, tag, "best", settings.best_known, api.best_first)
    for tag in tags or [progress.WHOLE_SITE]:
        for gap in _gaps(database, site, tag):
            yield from fetch_span(database, api, site, tag, gap)
    yield from fetch_originals(database, api, site)


def fetch_originals(database: Database, api: Api, site: str) -> Iterator[Page]:
    while True:
        with database.read() as connection:
            ids = links.missing_originals(connection, site, PAGE_SIZE)
        if not ids:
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


def _gaps(database: Database, site: str, tag: str) -> list[Span]:
    with database.read() as connection:
        history = Span(0, progress.polled_until(connection, site, tag))
        return progress.gaps(connection, site, tag, history)


def _stage(
    database: Database,
    site: str,
    tag: str,
    name: str,
    wanted: int,
    walk: Callable[[str, str, int | None], Iterator[Page]],
) -> Iterator[Page]:
    with database.read() as connection:
        bound = progress.cursor(connection, site, tag, name)
        fetched = progress.cursor(connection, site, tag, f"{name} fetched") or 0
    pages = walk(site, tag, bound)
    while fetched < wanted:
        page = next(pages)
        fetched = _EXHAUSTED if page.resume_at is None else fetched + len(page.units)
        with database.write() as connection:
            store_page(connection, site, page)
            progress.set_cursor(connection, site, tag, name, page.resume_at or 0)
            progress.set_cursor(connection, site, tag, f"{name} fetched", fetched)
        yield page
