"""Brings questions from the API into the database. Progress is stored with each page."""

import threading
import time
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from bot.config import ApiSettings
from bot.domain import DAY, Span
from bot.stackexchange.api import Api, Page
from bot.stackexchange.throttle import Throttle
from bot.store import entries, links, posts, progress, sites
from bot.store.database import Database
from bot.store.memos import Memos


def make_throttle(
    database: Database, settings: ApiSettings, stop: threading.Event | None = None
) -> Throttle:
    return Throttle(Memos(database), settings.url, has_key=bool(settings.key), stop=stop)


def connect(database: Database, settings: ApiSettings, stop: threading.Event | None = None) -> Api:
    return Api(settings, Memos(database), make_throttle(database, settings, stop))


def store_page(connection: Connection, site: str, page: Page) -> None:
    questions = [unit.question for unit in page.units]
    posts.save_questions(connection, site, questions, page.site_time, imported=False)
    answers = [answer for unit in page.units for answer in unit.answers]
    posts.save_answers(connection, site, answers, page.site_time)
    posts.drop_other_answers(connection, site, page.units)
    links.save(connection, site, page.links, page.site_time)
    ids = [question.id for question in questions]
    links.drop_other_closures(connection, site, ids, page.links)
    entries.refresh(connection, site, ids)


def count_site(database: Database, api: Api, site: str) -> int:
    """Stores the site's size, and returns its time. A site that the API refuses is not added."""
    size, site_time = api.count(site)
    with database.write() as connection:
        sites.add(connection, site)
        sites.change(connection, site, size=size, sized_at=time.time())
    return site_time


def site_time_now(database: Database, api: Api, site: str) -> int:
    """Costs a request once a day, which also keeps the site's size fresh."""
    with database.read() as connection:
        stored = sites.find(connection, site)
    if stored and stored.polled_at and time.time() - (stored.sized_at or 0) < DAY:
        return stored.time(time.time())
    return count_site(database, api, site)


def fetch_by_id(database: Database, api: Api, site: str, ids: Sequence[int]) -> Page:
    page = api.by_id(site, ids)
    missing = set(ids) - {unit.question.id for unit in page.units}
    with database.write() as connection:
        sites.add(connection, site)
        store_page(connection, site, page)
        posts.mark_deleted(connection, site, missing, page.site_time)
        # Left in place, links to an original that never arrived would have it asked for again.
        links.drop_to(connection, site, missing - posts.by_id(connection, site, missing).keys())
        entries.refresh_with_target(connection, site, missing)
    return page


def fetch_span(database: Database, api: Api, site: str, tag: str, span: Span) -> Iterator[Page]:
    for page in api.newest_first(site, tag, span):
        # The second at which the next page resumes may have more questions in it.
        since = span.since if page.resume_at is None else page.resume_at + 1
        with database.write() as connection:
            store_page(connection, site, page)
            progress.add_span(connection, site, tag, Span(since, span.until))
        yield page
