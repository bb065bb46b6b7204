"""Which topic each question is in, and the list of topics."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, delete, func, select

from bot.store.content.tables import IS_NOT_DELETED, questions
from bot.store.engine.statements import count_rows, id_list, is_among_ids, rows_among, upsert
from bot.store.topics.tables import topic_members, topics


class Place(NamedTuple):
    """A row of `topic_members`."""

    canonical_id: int | None
    chance: float | None = None
    is_estimate: bool = False
    is_placed: bool = False


class Summary(NamedTuple):
    """A row of `topics`."""

    canonical_id: int
    gain: float
    size: int
    waiting: int
    lacks: str
    tags: str
    reasons: list[str]
    first_member_ids: list[int]


class Closed(NamedTuple):
    """What a closed member is compared with its canonical by."""

    id: int
    score: int
    views: int
    created_at: int


def places(connection: Connection, site: str, ids: Iterable[int]) -> dict[int, Place]:
    return _places(connection, site, topic_members.c.question_id, ids)


def places_under(connection: Connection, site: str, ids: Iterable[int]) -> dict[int, Place]:
    """Those of these canonicals, and of their members."""
    return _places(connection, site, topic_members.c.canonical_id, ids)


def closed_under(connection: Connection, site: str, canonical_id: int) -> list[Closed]:
    """Its members that the site has closed and not deleted, the likeliest first."""
    is_its = and_(questions.c.site == site, questions.c.id == topic_members.c.question_id)
    found = (
        select(*questions.c[Closed._fields])
        .join_from(topic_members, questions, is_its)
        .where(topic_members.c.site == site, topic_members.c.canonical_id == canonical_id)
        # The sum keeps SQLite from starting at all of the site's closed questions.
        .where((questions.c.closed_at + 0).is_not(None), IS_NOT_DELETED)
        .order_by(func.coalesce(topic_members.c.chance, 0.5).desc(), topic_members.c.question_id)
    )
    return list(map(Closed._make, connection.execute(found).all()))


def put(connection: Connection, site: str, changes: dict[int, Place | None]) -> None:
    gone = and_(topic_members.c.site == site, is_among_ids(topic_members.c.question_id))
    connection.execute(delete(topic_members).where(gone), id_list(changes))
    rows = [
        {"site": site, "question_id": id_} | one._asdict() for id_, one in changes.items() if one
    ]
    upsert(connection, topic_members, rows)


def put_summaries(
    connection: Connection, site: str, replaced: Collection[int], new: Sequence[Summary]
) -> None:
    gone = and_(topics.c.site == site, is_among_ids(topics.c.canonical_id))
    connection.execute(delete(topics).where(gone), id_list(replaced))
    upsert(connection, topics, [{"site": site} | one._asdict() for one in new])


def summaries(
    connection: Connection,
    site: str,
    tag: str | None,
    lack: str | None,
    limit: int | None,
    offset: int,
) -> list[Summary]:
    """Those with the most to gain first."""
    found = select(*topics.c[Summary._fields]).where(*_filters(site, tag, lack))
    order = (column.desc() for column in topics.c["gain", "size", "canonical_id"])
    rows = connection.execute(found.order_by(*order).limit(limit).offset(offset))
    return [Summary._make(row) for row in rows]


def count(connection: Connection, site: str, tag: str | None, lack: str | None) -> int:
    return count_rows(connection, *_filters(site, tag, lack))


def summaries_of(connection: Connection, site: str, ids: Iterable[int]) -> list[Summary]:
    found = select(*topics.c[Summary._fields]).filter_by(site=site)
    return list(map(Summary._make, rows_among(connection, found, topics.c.canonical_id, ids)))


def _filters(site: str, tag: str | None, lack: str | None) -> list[ColumnElement[bool]]:
    given = (topics.c.tags, tag), (topics.c.lacks, lack)
    tests = (column.contains(f"|{word}|", autoescape=True) for column, word in given if word)
    return [topics.c.site == site, *tests]


def _places(
    connection: Connection, site: str, column: ColumnElement[int], ids: Iterable[int]
) -> dict[int, Place]:
    found = select(topic_members.c.question_id, *topic_members.c[Place._fields])
    rows = rows_among(connection, found.where(topic_members.c.site == site), column, ids)
    return {row[0]: Place._make(row[1:]) for row in rows}
