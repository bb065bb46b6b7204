"""Watches a site: new questions, and what becomes of recent ones."""

import math
import time
from collections.abc import Sequence

from bot.config import PollingSettings
from bot.domain import DAY, Span
from bot.jobs.fetching.fetch import count_site, fetch_by_id
from bot.jobs.fetching.storing import store_page
from bot.stackexchange.api.site_api import PAGE_SIZE, Api
from bot.store.content import progress, rechecks, sites, to_fetch
from bot.store.engine.database import Database
from bot.store.review import proposals, rematching

_MOST_PROPOSED = 20


def poll(
    database: Database, api: Api, settings: PollingSettings, site: str, tags: Sequence[str]
) -> None:
    with database.read() as connection:
        stored = sites.find(connection, site)
    if stored and stored.polled_at and time.time() - (stored.sized_at or 0) < DAY:
        site_time = stored.time(time.time())
    else:  # A request once a day keeps the site's size fresh.
        site_time = count_site(database, api, site)
    # Anything older is history, which is fetched when there is quota to spare.
    earliest = max(0, site_time - settings.first_poll_days * DAY)
    for tag in tags or [progress.WHOLE_SITE]:
        with database.read() as connection:
            cursor = progress.polled_until(connection, site, tag)
        # The overlap catches a question that shows up late, with an older date.
        since = max(earliest, cursor - settings.overlap_minutes * 60)
        for page in api.oldest_first(site, tag, since):
            site_time = page.site_time
            with database.write() as connection:
                store_page(connection, site, page, polled=True)
                until = site_time if page.resume_at is None else page.resume_at
                progress.advance_poll(connection, site, tag, Span(since, until))
    with database.write() as connection:
        sites.change(connection, site, polled_at=time.time(), polled_site_time=site_time)


def reread(
    database: Database,
    api: Api,
    settings: PollingSettings,
    site: str,
    tags: Sequence[str],
    requests: int,
) -> None:
    """By id, because closing doesn't count as activity and a deleted question just vanishes."""
    room = requests * PAGE_SIZE
    with database.read() as connection:
        now = sites.get(connection, site).time(time.time())
        urgent = rematching.to_reread(
            connection, site, now - settings.reread_days * DAY, tags, room
        )
        # The rest of the queue gets what room is left, and at least a fifth.
        spare = max(room // 5, room - len(urgent))
        others = rematching.long_unread(connection, site, now - DAY, tags, spare)
        # And so does what went missing.
        spare = max(room // 5, room - len(urgent) - len(others))
        missed = rechecks.due(connection, site, now, spare)
        # A newly listed question need not wait for quota to spare.
        missed += to_fetch.first(connection, site, spare - len(missed), to_fetch.LISTED)
        proposed = proposals.unstored_targets(connection, site, _MOST_PROPOSED)
    if ids := list(dict.fromkeys(missed + others + urgent))[:room]:
        # The targets that comments propose come along, and may not add a request.
        places = math.ceil(len(ids) / PAGE_SIZE) * PAGE_SIZE - len(proposed)
        page = fetch_by_id(database, api, site, ids[:places], along=proposed)
        if absent := set(proposed) - page.ids:
            with database.write() as connection:
                proposals.note_missed(connection, site, absent)
