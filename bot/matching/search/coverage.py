"""How much of a site a search covers, and what would raise that."""

import math
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.config import Settings
from bot.domain import Span
from bot.stackexchange.api.site_api import PAGE_SIZE
from bot.store.content import posts, progress, sites, vectors
from bot.wording import counted
from models.manifest import Encoding

# Below this, results say so wherever they are shown.
MOSTLY_SEARCHED = 0.95
# About what is left of each daily quota after watching one site.
_KEYLESS_REQUESTS, _KEYED_REQUESTS = 115, 7600


@dataclass(frozen=True)
class Coverage:
    stored: int
    indexed: int
    size: int
    advice: str

    @property
    def share(self) -> float:
        return searched_share(self.indexed, self.size)

    def __str__(self) -> str:
        searched = f"{self.indexed:,} of the site's {counted(self.size, 'question')}"
        percent = math.floor(self.share * 100)
        return f"Searches cover {searched} ({percent}%). {self.advice}".strip()


def searched_share(indexed: int, size: int | None) -> float:
    return min(1.0, indexed / size) if size else 1.0


def coverage(connection: Connection, settings: Settings, site: str, encoding: Encoding) -> Coverage:
    stored = posts.count_questions(connection, site)
    indexed = vectors.count(connection, site, encoding.key)
    size = max(stored, sites.get(connection, site).size or 0)
    advice = []
    if indexed < stored * MOSTLY_SEARCHED:
        advice.append(
            f"Indexing has {counted(stored - indexed, 'stored question')} to go, and `bot run`, "
            "`bot import` and `bot backfill` all continue it."
        )
    if stored < size * MOSTLY_SEARCHED:
        advice.append(_about_the_rest(connection, settings, site, size, size - stored))
    return Coverage(stored, indexed, size, " ".join(advice))


def _about_the_rest(
    connection: Connection, settings: Settings, site: str, size: int, lacking: int
) -> str:
    tags = progress.fetched_tags(connection, site) or settings.tags
    is_bounded = settings.history.limit_for(size) is not None
    if tags and progress.WHOLE_SITE not in tags:
        whole = not any(
            progress.gaps(
                connection, site, tag, Span(0, progress.polled_until(connection, site, tag))
            )
            for tag in tags
        )
        kept = f"Only these tags are kept: {', '.join(tags)}."
        if whole or is_bounded:
            return kept
        return f"{kept} `bot import` of a data dump would complete them at once."
    if is_bounded:
        return "`history.limit` bounds the rest; `bot import` has no limit."

    def days(requests_a_day: int) -> str:
        count = math.ceil(lacking / PAGE_SIZE / requests_a_day)
        return f"{count:,} days" if count > 1 else "a day"

    wait = days(_KEYED_REQUESTS)
    if not settings.api.key:
        wait = f"{days(_KEYLESS_REQUESTS)} without an API key, or {wait} with one"
    return f"Fetching the rest takes up to {wait}; `bot import` of a data dump needs no requests."
