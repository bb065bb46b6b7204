"""Sentence vectors, from which every index is built."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    and_,
    bindparam,
    cast,
    exists,
    select,
    tuple_,
)

from bot.domain import Key, Question
from bot.store.content import posts, sites
from bot.store.content.links import IS_CLOSURE
from bot.store.content.tables import AWAITS_MATCHING, links, list_entries, questions, vectors
from bot.store.engine.statements import count_rows, id_list, is_among_ids, rows_among, upsert
from bot.store.operating import key_values

Vectors = NDArray[np.float32]
# Half the bytes of float32, for cosines that differ in the fourth decimal.
STORED_TYPE = np.dtype("<f2")
_CHANGES_AT_ONCE = 10_000
# Built once: they run for every match.
_WHOLES = (
    select(vectors.c.question_id, vectors.c.vector)
    .where(
        vectors.c.site == bindparam("site"),
        vectors.c.encoder == bindparam("encoder"),
        is_among_ids(vectors.c.question_id),
        vectors.c.vector.is_not(None),
    )
    .order_by(vectors.c.question_id)
)
_BOTH = _WHOLES.add_columns(vectors.c.title_vector)


@dataclass(frozen=True)
class Changes:
    ids: NDArray[np.int64]
    dates: NDArray[np.int64]
    present: NDArray[np.bool_]  # False where the question is gone
    vectors: Vectors  # of those that are present


def save(
    connection: Connection,
    site: str,
    encoder: str,
    embedded: Sequence[Question],
    whole: Vectors,
    titles: Vectors,
) -> None:
    """Skips a question that was edited or deleted while it was being embedded."""
    current = posts.by_id(connection, site, [question.id for question in embedded])
    revision = sites.next_revision(connection, site)
    rows = [
        {
            "site": site,
            "encoder": encoder,
            "question_id": question.id,
            "text_hash": question.text_hash,
            "revision": revision,
            "vector": vector.astype(STORED_TYPE).tobytes(),
            "title_vector": title.astype(STORED_TYPE).tobytes(),
        }
        for question, vector, title in zip(embedded, whole, titles, strict=True)
        if current[question.id].text_hash == question.text_hash
        and current[question.id].deleted_at is None
    ]
    upsert(connection, vectors, rows)


def load(
    connection: Connection, site: str, encoder: str, ids: Collection[int]
) -> dict[int, tuple[Vectors, Vectors]]:
    """Each question's whole vector and its title's."""
    found, whole, titles = matrices(connection, site, encoder, ids)
    return dict(zip(found.tolist(), zip(whole, titles, strict=True), strict=True))


def matrices(
    connection: Connection, site: str, encoder: str, ids: Collection[int]
) -> tuple[NDArray[np.int64], Vectors, Vectors]:
    """Those of the ids that have vectors, in order, with a row of each kind of vector for each."""
    rows = connection.execute(_BOTH, {"site": site, "encoder": encoder} | id_list(ids)).all()
    stored, whole, titles = zip(*rows, strict=True) if rows else ((), (), ())
    return np.array(stored, np.int64), _matrix(whole), _matrix(titles)


def wholes(
    connection: Connection, site: str, encoder: str, ids: list[int]
) -> tuple[list[int], Vectors]:
    """Those of the ids that have a vector, in order, and a row for each."""
    rows = connection.execute(_WHOLES, {"site": site, "encoder": encoder} | id_list(ids)).all()
    return [row[0] for row in rows], _matrix([row[1] for row in rows])


def current(
    connection: Connection, site: str, encoder: str, asked: Sequence[Question]
) -> list[tuple[Vectors, Vectors] | None]:
    """Each question's two vectors, where those that are stored were made from its present text."""
    found = select(vectors).where(_of(site, encoder), vectors.c.vector.is_not(None))
    rows = rows_among(connection, found, vectors.c.question_id, [one.id for one in asked])
    stored = {
        (row.question_id, row.text_hash): (_read(row.vector), _read(row.title_vector))
        for row in rows
    }
    return [stored.get((one.id, one.text_hash)) for one in asked]


def latest_encoder(connection: Connection, site: str, ids: Collection[int]) -> str | None:
    """The last that embedded any of those questions."""
    found = select(vectors.c.revision, vectors.c.encoder).where(vectors.c.site == site)
    rows = rows_among(connection, found, vectors.c.question_id, ids)
    return max(rows).encoder if rows else None


def changes(
    connection: Connection, site: str, encoder: str, after_revision: int
) -> Iterator[Changes]:
    found = (
        select(vectors.c.question_id, questions.c.created_at, vectors.c.vector)
        .join(questions, and_(questions.c.site == site, questions.c.id == vectors.c.question_id))
        .where(_of(site, encoder), vectors.c.revision > after_revision)
    )
    for rows in connection.execute(
        found.execution_options(yield_per=_CHANGES_AT_ONCE)
    ).partitions():
        ids, dates, blobs = zip(*rows, strict=True)
        present = np.array([blob is not None for blob in blobs])
        matrix = _matrix(list(filter(None, blobs)))
        yield Changes(np.array(ids, np.int64), np.array(dates, np.int64), present, matrix)


def sample(connection: Connection, site: str, encoder: str, share: float) -> Vectors:
    """About that share of the whole vectors, from all over the site, and the same each time."""
    scattered = cast(vectors.c.question_id, BigInteger) * 2_654_435_761 % 2**32
    found = select(vectors.c.vector).where(
        _of(site, encoder), scattered < int(share * 2**32), vectors.c.vector.is_not(None)
    )
    return _matrix(connection.scalars(found.order_by(vectors.c.question_id)).all())


def count(connection: Connection, site: str, encoder: str) -> int:
    return count_rows(connection, _of(site, encoder), vectors.c.text_hash != "")


def count_lacking(connection: Connection, site: str, encoder: str) -> int:
    return count_rows(connection, _lacking(site, encoder))


def embedded_through(connection: Connection, site: str, encoder: str) -> int:
    """A revision up to which every question is known to have a current vector."""
    return key_values.get(connection, _through_key(site, encoder)) or 0


def is_any_lacking(connection: Connection, site: str, encoder: str, up_to_revision: int) -> bool:
    after = embedded_through(connection, site, encoder)
    since = questions.c.revision.between(after + 1, up_to_revision)
    found = select(questions.c.id).where(_lacking(site, encoder), since)
    return connection.scalar(found.limit(1)) is not None


def note_embedded_through(connection: Connection, site: str, encoder: str, revision: int) -> None:
    key_values.put(connection, _through_key(site, encoder), revision)


def lacking_among(
    connection: Connection, site: str, encoder: str, ids: Collection[int]
) -> list[Question]:
    found = select(*posts.QUESTION_COLUMNS).where(_lacking(site, encoder))
    return [posts.to_question(row) for row in rows_among(connection, found, questions.c.id, ids)]


def lacking_live(connection: Connection, site: str, encoder: str, limit: int) -> list[Question]:
    """The newest of those that await the daemon's matching."""
    found = select(*posts.QUESTION_COLUMNS).where(AWAITS_MATCHING, _lacking(site, encoder))
    newest = found.order_by(questions.c.created_at.desc()).limit(limit)
    return [posts.to_question(row) for row in connection.execute(newest)]


def lacking(
    connection: Connection,
    site: str,
    encoder: str,
    *,
    only_originals: bool,
    after_revision: int,
    below: tuple[int, int] | None,
    limit: int,
) -> tuple[list[Question], tuple[int, int] | None]:
    """The next questions without a current vector, and the `below` that continues from them."""
    order = (questions.c.revision, questions.c.id)
    found = select(*posts.QUESTION_COLUMNS, questions.c.revision).where(
        _lacking(site, encoder), questions.c.revision > after_revision
    )
    if only_originals:
        listed = list_entries.c
        found = found.where(
            exists().where(links.c.site == site, links.c.target_id == questions.c.id, IS_CLOSURE)
            | exists().where(listed.site == site, listed.question_id == questions.c.id)
        )
    if below:
        found = found.where(tuple_(*order) < below)
    rows = connection.execute(found.order_by(*(key.desc() for key in order)).limit(limit)).all()
    last = (rows[-1].revision, rows[-1].id) if rows else None
    return [posts.to_question(row) for row in rows], last


def _through_key(site: str, encoder: str) -> Key[int]:
    return Key(f"embedded through {site} {encoder}")


def _of(site: str, encoder: str) -> ColumnElement[bool]:
    return and_(vectors.c.site == site, vectors.c.encoder == encoder)


def _lacking(site: str, encoder: str) -> ColumnElement[bool]:
    current = exists().where(
        _of(site, encoder),
        vectors.c.question_id == questions.c.id,
        vectors.c.text_hash == questions.c.text_hash,
    )
    return and_(questions.c.site == site, questions.c.deleted_at.is_(None), ~current)


def _matrix(blobs: Sequence[bytes]) -> Vectors:
    return _read(b"".join(blobs)).reshape(len(blobs), -1 if blobs else 0)


def _read(blob: bytes) -> Vectors:
    """What `astype` gives for finite numbers, in a quarter of its time."""
    bits = np.frombuffer(blob, "<i2").astype(np.int32)
    bits <<= 13
    bits &= ~0x70000000  # The sign has spread into the exponent's three new bits.
    numbers = bits.view(np.float32)
    numbers *= 2.0**112  # The two exponents have different biases.
    return numbers
