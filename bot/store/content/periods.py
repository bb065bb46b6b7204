"""A site's questions by date, and their links, for training that can't hold the whole site."""

from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, Connection, exists, select, tuple_

from bot.domain import Link, LinkKind, Span
from bot.store.content.links import LINK_COLUMNS, to_link
from bot.store.content.tables import IS_NOT_DELETED, asked_in, links, questions
from bot.store.engine.database import Database
from bot.store.engine.statements import rows_among

_PAGE = 500


def pages(database: Database, site: str, span: Span, newest_first: bool) -> Iterator[list[int]]:
    """The ids of the span's questions, a few at a time."""
    order = questions.c["created_at", "id"]
    beyond: list[ColumnElement[bool]] = []
    while True:
        found = select(*order).where(asked_in(site, span), *beyond).limit(_PAGE)
        with database.read() as connection:
            in_order = found.order_by(*(key.desc() if newest_first else key for key in order))
            rows = connection.execute(in_order).all()
        if not rows:
            return
        yield [row.id for row in rows]
        date, id_ = rows[-1]
        # The narrower span is what lets the database start where it left off.
        if newest_first:
            span, beyond = Span(span.since, date + 1), [tuple_(*order) < (date, id_)]
        else:
            span, beyond = Span(date, span.until), [tuple_(*order) > (date, id_)]


def dates_of(connection: Connection, site: str, ids: Collection[int], until: int) -> dict[int, int]:
    """When each was asked, of those that are stored, not deleted, and from before a time."""
    found = (
        select(questions.c.id, questions.c.created_at).filter_by(site=site).where(IS_NOT_DELETED)
    )
    rows = rows_among(connection, found, questions.c.id, ids)
    return {id_: date for id_, date in rows if date < until}


def links_sent(connection: Connection, site: str, ids: Collection[int], until: int) -> list[Link]:
    found = select(*LINK_COLUMNS).where(links.c.site == site, links.c.created_at < until)
    return [to_link(row) for row in rows_among(connection, found, links.c.source_id, ids)]


def nth_latest(connection: Connection, site: str, span: Span, n: int) -> int | None:
    """When the span's nth latest question was asked, if it has that many."""
    return _date_at(connection, asked_in(site, span), n)


def nth_latest_duplicate(connection: Connection, site: str, until: int, n: int) -> int | None:
    """The same among those that had been closed against an older question by that time."""
    target = questions.alias()
    is_older = exists().where(
        target.c.site == site,
        target.c.id == links.c.target_id,
        target.c.deleted_at.is_(None),
        target.c.created_at < questions.c.created_at,
    )
    closures = select(links.c.target_id).where(
        links.c.site == site,
        links.c.source_id == questions.c.id,
        links.c.kind != LinkKind.LINKED,
        links.c.created_at < until,
        is_older.correlate(links, questions),
    )
    # A newer SQLite would turn EXISTS into a join, and read every closure of the site.
    is_duplicate = closures.limit(1).scalar_subquery().is_not(None)
    return _date_at(connection, asked_in(site, Span(0, until)) & is_duplicate, n)


def _date_at(connection: Connection, which: ColumnElement[bool], n: int) -> int | None:
    newest = select(questions.c.created_at).where(which).order_by(questions.c.created_at.desc())
    return connection.scalar(newest.limit(1).offset(n - 1))
