"""After a whole dump was stored at `seen_at`, what was last seen before that is off the site.

Finding it reads every row, so that is done outside the writes, and each of those is short.
"""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, and_, delete, select

from bot.domain import LinkKind
from bot.store.content import posts
from bot.store.content.tables import answers, links, questions
from bot.store.engine.database import Database

_PAGE = 2000


def drop_posts(database: Database, site: str, seen_at: int) -> int:
    """Returns how many questions that was."""
    unseen = and_(answers.c.site == site, answers.c.seen_at < seen_at)
    for ids in _pages(database, answers.c.id, unseen):
        with database.write() as connection:
            posts.drop_answers(connection, site, unseen & answers.c.id.in_(ids))
    count = 0
    old = questions.c
    unseen = and_(old.site == site, old.seen_at < seen_at, old.deleted_at.is_(None))
    for ids in _pages(database, old.id, unseen):
        gone = unseen & old.id.in_(ids)
        with database.write() as connection:
            count += posts.mark_deleted_where(connection, site, gone, seen_at)
    return count


def drop_links(database: Database, site: str, seen_at: int) -> None:
    old = links.c
    unseen = and_(old.site == site, old.seen_at < seen_at, old.kind != LinkKind.CONFIRMED)
    for ids in _pages(database, old.source_id, unseen):
        with database.write() as connection:
            connection.execute(delete(links).where(unseen, old.source_id.in_(ids)))


def _pages(
    database: Database, id_: ColumnElement[int], which: ColumnElement[bool]
) -> Iterator[list[int]]:
    last = -1
    while True:
        with database.read() as connection:
            page = select(id_).where(which, id_ > last).order_by(id_).limit(_PAGE)
            ids = list(connection.scalars(page))
        if not ids:
            return
        yield ids
        last = ids[-1]
