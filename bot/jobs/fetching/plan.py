"""How much of a site's history is to be fetched, by its limit and its size."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from bot.config import HistorySettings
from bot.domain import DAY, Key, Span
from bot.jobs.fetching.storing import store_page
from bot.stackexchange.api.site_api import PAGE_SIZE, Api, Page
from bot.store.content import posts, progress, sites
from bot.store.engine.database import Database
from bot.store.operating import key_values

# The likeliest originals come first: so many from each scope's FAQ, of its latest closed questions,
# and of its highest-scored ones.
FAQ, CLOSURES, BEST_KNOWN = 6000, 3000, 5000
# A low limit must leave room for each later stage.
_FAQ_SHARE, _CLOSURES_SHARE, _BEST_SHARE = 0.5, 0.25, 0.1
# A FAQ that was any larger a part of its site would mostly repeat what comes anyway.
_FAQ_SHARE_OF_SITE = 0.1
_FETCHED = "history fetched"


@dataclass(frozen=True)
class Plan:
    site: str
    tags: Sequence[str]
    # It counts only the questions that history was the first to bring, so a dump takes no room.
    limit: int | None
    # Where history ends. None for each tag's last poll.
    until: int | None
    # The questions of the site, or of its watched tags. One with two of those counts twice.
    size: int
    # When they were counted: how many were lacking, and how many were fetched.
    lacking: int = 0
    fetched: int = 0
    counted_at: float = 0

    @property
    def scopes(self) -> Sequence[str]:
        return self.tags or [progress.WHOLE_SITE]

    @property
    def faq_pages(self) -> int:
        """For each scope, as the next two are."""
        worthwhile = self.size * _FAQ_SHARE_OF_SITE // PAGE_SIZE
        pages = math.ceil(self._within_limit(FAQ, _FAQ_SHARE) / PAGE_SIZE)
        return min(pages, max(int(worthwhile), bool(self.tags)))

    @property
    def closures(self) -> int:
        return self._within_limit(CLOSURES, _CLOSURES_SHARE)

    @property
    def best_known(self) -> int:
        return self._within_limit(BEST_KNOWN, _BEST_SHARE)

    def gaps(self, connection: Connection) -> list[tuple[str, Span]]:
        found = []
        for tag in self.scopes:
            polled = progress.polled_until(connection, self.site, tag)
            history = Span(0, polled if self.until is None else self.until)
            found += [(tag, gap) for gap in progress.gaps(connection, self.site, tag, history)]
        return found

    def unbegun(self, connection: Connection) -> list[str]:
        """The scopes that lack their earliest questions. A dump has left only recent ones out."""
        return [tag for tag, gap in self.gaps(connection) if gap.since == 0]

    def room(self, connection: Connection) -> int | None:
        if self.limit is None:
            return None
        return max(0, self.limit - fetched_so_far(connection, self.site))

    def store(self, connection: Connection, page: Page) -> bool:
        """False if only a part fits. No cursor may then move, or a higher limit would skip some."""
        known = posts.by_id(connection, self.site, page.ids)
        new = [unit.question.id for unit in page.units if unit.question.id not in known]
        admitted = new[: self.room(connection)]
        store_page(connection, self.site, _without(page, set(new) - set(admitted)))
        fetched = fetched_so_far(connection, self.site) + len(admitted)
        progress.set_cursor(connection, self.site, progress.WHOLE_SITE, _FETCHED, fetched)
        return admitted == new

    def _within_limit(self, wanted: int, share: float) -> int:
        if self.limit is None:
            return wanted
        return min(wanted, math.ceil(self.limit * share / len(self.scopes)))


def fetched_so_far(connection: Connection, site: str) -> int:
    return progress.cursor(connection, site, progress.WHOLE_SITE, _FETCHED) or 0


def count_plan(
    database: Database,
    api: Api,
    settings: HistorySettings,
    site: str,
    tags: Sequence[str],
    site_size: int,
    until: int | None = None,
) -> Plan:
    """Costs a request for each tag, and one for each gap in the dates. It stores nothing."""
    size = sum(api.count(site, tag)[0] for tag in tags) if tags else site_size
    plan = Plan(site, tags, settings.limit_for(size), until, size)
    with database.read() as connection:
        gaps, fetched = plan.gaps(connection), fetched_so_far(connection, site)
    lacking = sum(api.count(site, tag, gap)[0] for tag, gap in gaps)
    return replace(plan, lacking=lacking, fetched=fetched, counted_at=time.time())


def current_plan(
    database: Database, api: Api, settings: HistorySettings, site: str, tags: Sequence[str]
) -> Plan:
    """For a site that has been polled. It is counted again each day, while any is left to fetch."""
    with database.read() as connection:
        size = sites.get(connection, site).size or 0
        if plan := stored_plan(connection, settings, site, tags):
            is_done = plan.room(connection) == 0 or not plan.gaps(connection)
            if is_done or 0 <= time.time() - plan.counted_at < DAY:
                return plan
    plan = count_plan(database, api, settings, site, tags, size)
    counts = [plan.size, plan.lacking, plan.fetched, plan.counted_at]
    with database.write() as connection:
        key_values.put(connection, _key(site), {"terms": _terms(settings, tags), "counts": counts})
    return plan


def stored_plan(
    connection: Connection, settings: HistorySettings, site: str, tags: Sequence[str]
) -> Plan | None:
    """None unless the daemon has made one for these settings."""
    stored = key_values.get(connection, _key(site))
    if not stored or stored["terms"] != _terms(settings, tags):
        return None
    size, lacking, fetched, counted_at = stored["counts"]
    return Plan(site, tags, settings.limit_for(size), None, size, lacking, fetched, counted_at)


def _key(site: str) -> Key[dict[str, Any]]:
    return Key[dict[str, Any]](f"history plan {site}")


def _terms(settings: HistorySettings, tags: Sequence[str]) -> list[object]:
    return [sorted(tags), settings.limit]


def _without(page: Page, ids: set[int]) -> Page:
    return replace(
        page,
        units=[unit for unit in page.units if unit.question.id not in ids],
        links=[link for link in page.links if link.source_id not in ids],
        answer_links=[link for link in page.answer_links if link.source_id not in ids],
    )
