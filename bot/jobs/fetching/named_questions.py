"""Fetches the questions that a list or a CSV has named. What is still wanted is in the database."""

import math
from collections.abc import Iterator

from bot.config import Settings
from bot.jobs.fetching.backlog import allowance
from bot.jobs.fetching.fetch import fetch_by_id
from bot.reporting import Reporter
from bot.stackexchange.api.site_api import PAGE_SIZE, Api, Page
from bot.store.content import to_fetch
from bot.store.engine.database import Database
from bot.wording import counted

# A short list is fetched even when a daemon needs the rest of the quota, as a check would be.
_ALWAYS_ALLOWED = 3


def fetch_wanted(database: Database, api: Api, site: str, at_least: int = 0) -> Iterator[Page]:
    """Listed questions first. Yields after each page, so that the caller can stop."""
    while True:
        with database.read() as connection:
            ids = to_fetch.first(connection, site, PAGE_SIZE, at_least)
        if not ids:
            return
        yield fetch_by_id(database, api, site, ids)


def fetch_within_quota(
    database: Database,
    api: Api,
    settings: Settings,
    site: str,
    reporter: Reporter,
    at_least: int = 0,
) -> tuple[int, int]:
    """Leaves enough to watch the site. Returns how many came, and how many are still wanted."""

    def still_wanted() -> int:
        with database.read() as connection:
            return to_fetch.count(connection, site, at_least)

    def spare() -> int:
        return allowance(database, api, settings, site)

    if not (total := still_wanted()):
        return 0, 0
    if (requests := math.ceil(total / PAGE_SIZE)) > _ALWAYS_ALLOWED:
        reporter.say(
            f"Fetching {counted(total, 'question')} takes {counted(requests, 'request')}, "
            f"or up to twice that if some are deleted; {spare():,} are available today."
        )
    pages, fetched = fetch_wanted(database, api, site, at_least), 0
    with reporter.task("Fetching", requests) as advance:
        while (requests <= _ALWAYS_ALLOWED or spare()) and (page := next(pages, None)):
            fetched += len(page.units)
            advance(1)
    return fetched, still_wanted()
