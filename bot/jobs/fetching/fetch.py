"""Brings questions from the API into the database. Progress is stored with each page."""

import threading
import time
from collections.abc import Iterator, Sequence

from bot.config import ApiSettings
from bot.domain import Span
from bot.jobs.fetching.absences import settle_missing
from bot.jobs.fetching.plan import Plan
from bot.jobs.fetching.storing import store_page
from bot.stackexchange.api.site_api import PAGE_SIZE, Api, Page
from bot.stackexchange.api.throttle import Throttle
from bot.store.content import progress, sites
from bot.store.engine.database import Database
from bot.store.operating.key_values import KeyValueStore


def connect(database: Database, settings: ApiSettings, stop: threading.Event | None = None) -> Api:
    store = KeyValueStore(database)
    return Api(settings, Throttle(store, settings.url, has_key=bool(settings.key), stop=stop))


def count_site(database: Database, api: Api, site: str) -> int:
    """Stores the site's size, and returns its time. A site that the API refuses is not added."""
    size, site_time = api.count(site)
    with database.write() as connection:
        sites.add(connection, site)
        sites.change(connection, site, size=size, sized_at=time.time())
    return site_time


def fetch_by_id(
    database: Database, api: Api, site: str, ids: Sequence[int], along: Sequence[int] = ()
) -> Page:
    """One id or more. Any that the result lacks is deleted: a doubt raises `ApiUnavailable`.

    Those that come `along` are asked for only once, so the lack of one proves nothing.
    """
    pages, asked = [], list(dict.fromkeys([*ids, *along]))
    for start in range(0, len(asked), PAGE_SIZE):
        pages.append(api.by_id(site, asked[start : start + PAGE_SIZE]))
        with database.write() as connection:
            sites.add(connection, site)
            store_page(connection, site, pages[-1])
    if missing := set(ids).difference(*(page.ids for page in pages)):
        pages += settle_missing(database, api, site, missing, pages)
    units = {unit.question.id: unit for page in pages for unit in page.units}
    links = {link for page in pages for link in page.links if link.source_id in asked}
    return Page([units[id_] for id_ in asked if id_ in units], list(links), pages[-1].site_time)


def fetch_span(
    database: Database, api: Api, site: str, tag: str, span: Span, plan: Plan | None = None
) -> Iterator[Page]:
    for page in api.newest_first(site, tag, span):
        # The second at which the next page resumes may have more questions in it.
        since = span.since if page.resume_at is None else page.resume_at + 1
        with database.write() as connection:
            if plan is None:
                store_page(connection, site, page)
            if plan is None or plan.store(connection, page):
                progress.add_span(connection, site, tag, Span(since, span.until))
        yield page
