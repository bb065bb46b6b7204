"""Dated links between questions."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, and_, bindparam, case, delete, exists, select, tuple_

from bot.domain import Link, LinkKind
from bot.store.content import closure_counts, tallies
from bot.store.content.tallies import Tally
from bot.store.engine.id_lists import id_list, is_among_ids
from bot.store.engine.statements import AnyRow, insert, rows_among
from bot.store.tables import links, questions, rechecks

LINK_COLUMNS = [links.c.source_id, links.c.target_id, links.c.kind, links.c.created_at]
IS_CLOSURE = links.c.kind == LinkKind.DUPLICATE
_TARGET_IS_STORED = exists().where(
    questions.c.site == links.c.site, questions.c.id == links.c.target_id
)
_TARGET_WAS_ASKED_FOR = exists().where(
    rechecks.c.site == links.c.site, rechecks.c.question_id == links.c.target_id
)
# Such a link is kept in case its target comes back.
TARGET_NEVER_ARRIVED = _TARGET_WAS_ASKED_FOR & ~_TARGET_IS_STORED
_SENT = select(links.c.target_id, links.c.kind).where(
    links.c.site == bindparam("site"), is_among_ids(links.c.source_id)
)


@contextmanager
def counting(connection: Connection, site: str, source_ids: Collection[int]) -> Iterator[None]:
    """Any change to these questions' links must be made inside it, so that it is counted."""
    values = {"site": site} | id_list(source_ids)
    before = connection.execute(_SENT, values).all()
    yield
    after = connection.execute(_SENT, values).all()
    tallies.add(connection, site, Tally.LINKS, len(after) - len(before))
    closures = Counter(id_ for id_, kind in after if kind == LinkKind.DUPLICATE)
    closures.subtract(id_ for id_, kind in before if kind == LinkKind.DUPLICATE)
    closure_counts.add(connection, site, closures)


def save(connection: Connection, site: str, found: Sequence[Link], seen_at: int) -> None:
    """A link that is given twice keeps its earlier date."""
    if not found:
        return
    statement = insert(links)
    new, old = statement.excluded, links.c
    changes = {
        "created_at": case((new.created_at < old.created_at, new.created_at), else_=old.created_at),
        "seen_at": case((new.seen_at > old.seen_at, new.seen_at), else_=old.seen_at),
    }
    upsert = statement.on_conflict_do_update(index_elements=links.primary_key.columns, set_=changes)
    rows = [
        {column.name: getattr(link, column.name) for column in LINK_COLUMNS}
        | {"site": site, "seen_at": seen_at}
        for link in found
    ]
    with counting(connection, site, {link.source_id for link in found}):
        connection.execute(upsert, rows)


def drop_other_closures(
    connection: Connection, site: str, source_ids: Collection[int], current: Sequence[Link]
) -> set[int]:
    """Forgets closures that were undone, or moved to another original. Returns their sources."""
    kept = [(link.source_id, link.target_id) for link in current if link.kind is LinkKind.DUPLICATE]
    others = and_(
        links.c.site == site,
        IS_CLOSURE,
        links.c.source_id.in_(source_ids),
        tuple_(links.c.source_id, links.c.target_id).not_in(kept),
    )
    with counting(connection, site, source_ids):
        if losers := set(connection.scalars(select(links.c.source_id).where(others))):
            connection.execute(delete(links).where(others))
    return losers


def originals(connection: Connection, site: str, question_id: int) -> list[int]:
    """What the site closed a question against."""
    return originals_among(connection, site, [question_id])[question_id]


def originals_among(
    connection: Connection,
    site: str,
    ids: Collection[int],
    kinds: Collection[LinkKind] = (LinkKind.DUPLICATE,),
) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {id_: [] for id_ in ids}
    # The empty suffix has them found by their source.
    sent = select(links).where(links.c.site == site, links.c.kind.concat("").in_(kinds))
    for row in rows_among(connection, sent, links.c.source_id, ids):
        found[row.source_id].append(row.target_id)
    return {id_: sorted(targets) for id_, targets in found.items()}


def missing_originals(connection: Connection, site: str, limit: int) -> list[int]:
    """Originals that are not stored and were never asked for, the most used first."""
    return closure_counts.missing(connection, site, limit)


def count(connection: Connection, site: str) -> int:
    return tallies.get(connection, site, Tally.LINKS)


def to_link(row: AnyRow) -> Link:
    return Link(row[0], row[1], LinkKind(row[2]), row[3])
