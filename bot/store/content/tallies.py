"""Running counts of a site's rows, since counting them afresh would read them all."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, literal, select

from bot.store.engine.statements import IS_NOT_DELETED, adding_upsert
from bot.store.tables import answers, outbox, questions, tallies, vectors


class Tally(StrEnum):
    QUESTIONS = "questions"  # Not the deleted ones.
    ANSWERS = "answers"
    LINKS = "links"
    VECTORS = "vectors"  # The key is the encoder.
    MATCHED = "matched"
    WAITING = "waiting"  # Live questions that are flagged and await a verdict.
    ANNOUNCEMENTS = "announcements"  # The key is the state, a space and the destination.


# The site and the key of each row that counts.
_ROWS: dict[Tally, Select[*tuple[Any, ...]]] = {
    Tally.QUESTIONS: select(questions.c.site, literal("")).where(IS_NOT_DELETED),
    Tally.ANSWERS: select(answers.c.site, literal("")),
    Tally.VECTORS: select(vectors.c.site, vectors.c.encoder).where(vectors.c.text_hash != ""),
    Tally.ANNOUNCEMENTS: select(outbox.c.site, outbox.c.state + " " + outbox.c.destination),
}
_ADD = adding_upsert(tallies, "count")
_COUNT = select(tallies.c["count"]).where(
    *(column == bindparam(column.name) for column in tallies.primary_key)
)


def get(connection: Connection, site: str, tally: Tally, key: str = "") -> int:
    return connection.scalar(_COUNT, {"site": site, "name": tally, "key": key}) or 0


def every(connection: Connection, tally: Tally) -> list[tuple[str, str, int]]:
    """The site, key and count of those that are not zero."""
    found = select(*tallies.c["site", "key", "count"]).filter_by(name=tally)
    return [(site, key, count) for site, key, count in connection.execute(found) if count]


def add(connection: Connection, site: str, tally: Tally, amount: int, key: str = "") -> None:
    if amount:
        connection.execute(_ADD, {"site": site, "name": tally, "key": key, "count": amount})


@contextmanager
def following(
    connection: Connection,
    tally: Tally,
    rows: ColumnElement[bool],
    values: Mapping[str, Any] | None = None,
) -> Iterator[None]:
    """Counts what the block does. `rows` must pick out all that it changes, before and after."""
    counted = _ROWS[tally].where(rows)
    before = connection.execute(counted, values).all()
    yield
    changes = Counter(map(tuple, connection.execute(counted, values).all()))
    changes.subtract(map(tuple, before))
    for (site, key), amount in changes.items():
        add(connection, site, tally, amount, key)
