"""Holds the fetching of a site's history to a number of questions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.jobs.fetching.storing import store_page
from bot.stackexchange.api.site_api import Page
from bot.store.content import posts, progress
from bot.store.engine.database import Database

_FETCHED = "history fetched"


def fetched_so_far(connection: Connection, site: str) -> int:
    return progress.cursor(connection, site, progress.WHOLE_SITE, _FETCHED) or 0


@dataclass(frozen=True)
class Limit:
    """It counts only the questions that history was the first to bring, so a dump takes no room."""

    site: str
    most: int | None

    def room(self, connection: Connection) -> int | None:
        if self.most is None:
            return None
        return max(0, self.most - fetched_so_far(connection, self.site))

    def bound(self, database: Database, pages: Iterator[Page]) -> Iterator[Page]:
        while True:
            with database.read() as connection:
                is_reached = self.room(connection) == 0
            if is_reached or (page := next(pages, None)) is None:
                return
            yield page

    def store(self, connection: Connection, page: Page) -> bool:
        """False if only a part fits. No cursor may then move, or a higher limit would skip some."""
        known = posts.by_id(connection, self.site, page.ids)
        new = [unit.question.id for unit in page.units if unit.question.id not in known]
        admitted = new[: self.room(connection)]
        store_page(connection, self.site, _without(page, set(new) - set(admitted)))
        fetched = fetched_so_far(connection, self.site) + len(admitted)
        progress.set_cursor(connection, self.site, progress.WHOLE_SITE, _FETCHED, fetched)
        return admitted == new


def _without(page: Page, ids: set[int]) -> Page:
    return replace(
        page,
        units=[unit for unit in page.units if unit.question.id not in ids],
        links=[link for link in page.links if link.source_id not in ids],
        answer_links=[link for link in page.answer_links if link.source_id not in ids],
    )
