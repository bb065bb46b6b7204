"""How much of a site's history is to be fetched, by its settings and its size."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from bot.config import HistorySettings
from bot.domain import DAY, Key, Span
from bot.jobs.fetching.limit import Limit, fetched_so_far
from bot.stackexchange.api.site_api import PAGE_SIZE, Api
from bot.store.content import progress, sites
from bot.store.engine.database import Database
from bot.store.operating import key_values

_MONTH = 365 * DAY // 12
# A FAQ that was any larger a part of its site would mostly repeat what comes anyway.
_FAQ_SHARE_OF_SITE = 0.1
# A low limit must leave room for each later stage.
_FAQ_SHARE, _CLOSURES_SHARE, _BEST_SHARE = 0.5, 0.25, 0.1


@dataclass(frozen=True)
class Plan:
    site: str
    settings: HistorySettings
    tags: Sequence[str]
    # The questions of the site, or of its watched tags. One with two of those counts twice.
    size: int
    # When they were counted: how many in the wanted dates were lacking, and how many were fetched.
    lacking: int
    fetched: int
    counted_at: float

    @property
    def scopes(self) -> Sequence[str]:
        return self.tags or [progress.WHOLE_SITE]

    @property
    def limit(self) -> Limit:
        return Limit(self.site, self.settings.limit_for(self.size))

    @property
    def faq_pages(self) -> int:
        """For each scope, as the next two are."""
        worthwhile = self.size * _FAQ_SHARE_OF_SITE // PAGE_SIZE
        pages = math.ceil(self._within_limit(self.settings.faq, _FAQ_SHARE) / PAGE_SIZE)
        return min(pages, max(int(worthwhile), bool(self.tags)))

    @property
    def closures(self) -> int:
        return self._within_limit(self.settings.closures, _CLOSURES_SHARE)

    @property
    def best_known(self) -> int:
        return self._within_limit(self.settings.best_known, _BEST_SHARE)

    def gaps(self, connection: Connection, until: int | None = None) -> list[tuple[str, Span]]:
        return _gaps(connection, self.settings, self.site, self.tags, until)

    def unbegun(self, connection: Connection, until: int | None = None) -> list[str]:
        """The scopes that lack their earliest questions. A dump has left only recent ones out."""
        found = _gaps(connection, HistorySettings(), self.site, self.tags, until)
        return [tag for tag, gap in found if gap.since == 0]

    def _within_limit(self, wanted: int, share: float) -> int:
        most = self.limit.most
        return wanted if most is None else min(wanted, math.ceil(most * share / len(self.scopes)))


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
    with database.read() as connection:
        gaps, fetched = (
            _gaps(connection, settings, site, tags, until),
            fetched_so_far(connection, site),
        )
    size = sum(api.count(site, tag)[0] for tag in tags) if tags else site_size
    lacking = sum(api.count(site, tag, gap)[0] for tag, gap in gaps)
    return Plan(site, settings, tags, size, lacking, fetched, time.time())


def current_plan(
    database: Database, api: Api, settings: HistorySettings, site: str, tags: Sequence[str]
) -> Plan:
    """For a site that has been polled. It is counted again each day, while any is left to fetch."""
    with database.read() as connection:
        size = sites.get(connection, site).size or 0
        if plan := stored_plan(connection, settings, site, tags):
            is_done = plan.limit.room(connection) == 0 or not plan.gaps(connection)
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
    if stored and stored["terms"] == _terms(settings, tags):
        return Plan(site, settings, tags, *stored["counts"])
    return None


def _key(site: str) -> Key[dict[str, Any]]:
    return Key[dict[str, Any]](f"history plan {site}")


def _terms(settings: HistorySettings, tags: Sequence[str]) -> list[object]:
    return [sorted(tags), settings.months, settings.limit]


def _gaps(
    connection: Connection,
    settings: HistorySettings,
    site: str,
    tags: Sequence[str],
    until: int | None,
) -> list[tuple[str, Span]]:
    """In the months before `until`, or else before each tag's last poll."""
    found = []
    for tag in tags or [progress.WHOLE_SITE]:
        end = progress.polled_until(connection, site, tag) if until is None else until
        since = max(0, end - settings.months * _MONTH) if settings.months else 0
        found += [(tag, gap) for gap in progress.gaps(connection, site, tag, Span(since, end))]
    return found
