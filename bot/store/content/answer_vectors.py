"""The vectors of answers' passages. An index reads them as it reads the questions' `vectors`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    and_,
    bindparam,
    cast,
    func,
    select,
    tuple_,
)

from bot.domain import Answer, Key
from bot.store.content import posts, sites
from bot.store.content.tables import answer_vectors, answers
from bot.store.content.vectors import Changes, Vectors
from bot.store.engine.statements import AnyRow, id_list, is_among_ids, rows_among, upsert
from bot.store.operating import key_values

_CHANGES_AT_ONCE = 4000
_STORED = answer_vectors.c
# Built once: it runs for every match, and for every search of a compact index.
_CURRENT = (
    select(*_STORED["answer_id", "passages", "vectors"])
    .where(
        _STORED.site == bindparam("site"),
        _STORED.encoder == bindparam("encoder"),
        is_among_ids(_STORED.answer_id),
        _STORED.passages > 0,
        # Given a join, SQLite would start from the answers, and read them all.
        _STORED.made_from
        == select(answers.c.revision)
        .where(answers.c.site == _STORED.site, answers.c.id == _STORED.answer_id)
        .scalar_subquery(),
    )
    .order_by(_STORED.answer_id)
)


class Place(NamedTuple):
    """Of an answer, in the order in which the texts were stored. An edit gives it a later one."""

    revision: int
    id: int


def unembedded(
    connection: Connection, site: str, encoder: str, limit: int, after: Place | None = None
) -> dict[Place, Answer]:
    """The next answers, in order."""
    order = answers.c["revision", "id"]
    start = max(_through(connection, site, encoder), after or Place(0, 0))
    found = select(answers.c.revision, *posts.ANSWER_COLUMNS).where(
        answers.c.site == site, tuple_(*order) > tuple(start)
    )
    rows = connection.execute(found.order_by(*order).limit(limit))
    return {Place(row.revision, row.id): Answer(*row[1:]) for row in rows}


def count_unembedded(connection: Connection, site: str, encoder: str) -> int:
    later = tuple_(*answers.c["revision", "id"]) > tuple(_through(connection, site, encoder))
    return connection.scalar(select(func.count()).where(answers.c.site == site, later)) or 0


def save(
    connection: Connection, site: str, encoder: str, embedded: Mapping[Place, Vectors]
) -> None:
    """Notes that all before them are done. Skips one that was edited or deleted meanwhile."""
    found = select(*answers.c["revision", "id", "created_at"]).where(answers.c.site == site)
    stored = rows_among(connection, found, answers.c.id, [place.id for place in embedded])
    revision = sites.next_revision(connection, site)
    rows = [
        {
            "site": site,
            "encoder": encoder,
            "answer_id": row.id,
            "created_at": row.created_at,
            "made_from": row.revision,
            "revision": revision,
            "passages": len(vectors),
            "vectors": _as_bytes(vectors),
        }
        for row in stored
        if (vectors := embedded.get(Place(row.revision, row.id))) is not None
    ]
    upsert(connection, answer_vectors, rows)
    last = max([_through(connection, site, encoder), *embedded])
    key_values.put(connection, _through_key(site, encoder), list(last))


def load(
    connection: Connection, site: str, encoder: str, ids: Collection[int]
) -> dict[int, Vectors]:
    """A row for each embedded passage, of those whose present text has any."""
    rows = connection.execute(_CURRENT, {"site": site, "encoder": encoder} | id_list(ids)).all()
    matrix, ends = _matrix(rows), accumulate(count for _, count, _ in rows)
    return {id_: matrix[end - count : end] for (id_, count, _), end in zip(rows, ends, strict=True)}


def wholes(
    connection: Connection, site: str, encoder: str, ids: list[int]
) -> tuple[list[int], Vectors]:
    """For each of their passages, its answer's id and its vector, in order of id."""
    rows = connection.execute(_CURRENT, {"site": site, "encoder": encoder} | id_list(ids)).all()
    return [id_ for id_, count, _ in rows for _ in range(count)], _matrix(rows)


def changes(
    connection: Connection, site: str, encoder: str, after_revision: int
) -> Iterator[Changes]:
    """An answer has a row for each passage, or one row if it has none."""
    found = select(*_STORED["answer_id", "created_at", "passages", "vectors"]).where(
        _of(site, encoder), _STORED.revision > after_revision
    )
    for rows in connection.execute(
        found.execution_options(yield_per=_CHANGES_AT_ONCE)
    ).partitions():
        table = np.array([row[:3] for row in rows], np.int64)
        ids, dates, counts = table.repeat(table[:, 2].clip(1), axis=0).T
        yield Changes(ids, dates, counts > 0, _matrix(rows))


def sample(connection: Connection, site: str, encoder: str, share: float) -> Vectors:
    """About that share of the vectors, from all over the site, and the same each time."""
    scattered = cast(_STORED.answer_id, BigInteger) * 2_654_435_761 % 2**32
    found = select(*_STORED["passages", "vectors"]).where(
        _of(site, encoder), scattered < int(share * 2**32)
    )
    return _matrix(connection.execute(found.order_by(_STORED.answer_id)).all())


def count(connection: Connection, site: str, encoder: str) -> int:
    """Of passages."""
    return connection.scalar(select(func.sum(_STORED.passages)).where(_of(site, encoder))) or 0


def _through(connection: Connection, site: str, encoder: str) -> Place:
    return Place(*key_values.get(connection, _through_key(site, encoder)) or (0, 0))


def _through_key(site: str, encoder: str) -> Key[list[int]]:
    return Key(f"answers embedded through {site} {encoder}")


def _of(site: str, encoder: str) -> ColumnElement[bool]:
    return and_(_STORED.site == site, _STORED.encoder == encoder)


def _as_bytes(vectors: Vectors) -> bytes:
    """A byte for each number. No scale is kept, since a vector's length is known to be 1."""
    largest = np.abs(vectors).max(1, keepdims=True, initial=1e-9)
    return np.rint(vectors * 127 / largest).astype(np.int8).tobytes()


def _matrix(rows: Sequence[AnyRow]) -> Vectors:
    """Each row ends with its `passages` and its `vectors`."""
    numbers = np.frombuffer(b"".join([row[-1] for row in rows]), np.int8).astype(np.float32)
    matrix = numbers.reshape(sum(row[-2] for row in rows), -1 if len(numbers) else 0)
    matrix /= np.sqrt(np.vecdot(matrix, matrix)).clip(1)[:, None]
    return matrix
