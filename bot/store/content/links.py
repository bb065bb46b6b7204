"""Dated links between questions."""

from collections.abc import Collection, Sequence

from sqlalchemy import (
    Connection,
    Select,
    and_,
    case,
    delete,
    exists,
    func,
    select,
    tuple_,
)

from bot.domain import Link, LinkKind
from bot.store.content.tables import links, questions, rechecks
from bot.store.engine.statements import AnyRow, count_rows, insert, rows_among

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
    is_missing = ~_TARGET_IS_STORED & ~_TARGET_WAS_ASKED_FOR
    return list(connection.scalars(closure_counts(site).having(is_missing).limit(limit)))


def closure_counts(site: str) -> Select[int, int]:
    """Each original, and how many questions were closed against it: the most first."""
    counted = select(links.c.target_id, func.count()).where(links.c.site == site, IS_CLOSURE)
    each = counted.group_by(links.c.site, links.c.target_id)
    return each.order_by(func.count().desc(), links.c.target_id)


def count(connection: Connection, site: str) -> int:
    return count_rows(connection, links.c.site == site)


def to_link(row: AnyRow) -> Link:
    return Link(row[0], row[1], LinkKind(row[2]), row[3])
