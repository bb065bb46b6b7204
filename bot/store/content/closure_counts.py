"""How many questions were closed against each original, and which originals are missing."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, and_, bindparam, delete, exists, false, select, update

from bot.store.engine.id_lists import id_list, is_among_ids
from bot.store.engine.statements import adding_upsert
from bot.store.tables import closure_counts as counts
from bot.store.tables import questions, rechecks

_IS_KNOWN = exists().where(
    questions.c.site == counts.c.site, questions.c.id == counts.c.question_id
) | exists().where(rechecks.c.site == counts.c.site, rechecks.c.question_id == counts.c.question_id)
_THESE = and_(counts.c.site == bindparam("of_site"), is_among_ids(counts.c.question_id))
_ADD = adding_upsert(counts, "closures")
# `!=` and `+ 0` keep SQLite to the ids, and off the indexes of these columns.
_NOTE_KNOWN = update(counts).where(_THESE, counts.c.missing != false(), _IS_KNOWN)
_DROP_EMPTY = delete(counts).where(_THESE, counts.c.closures + 0 == 0)


def add(connection: Connection, site: str, changes: Mapping[int, int]) -> None:
    """By original, the closures that it has gained or lost."""
    rows = [
        {"site": site, "question_id": id_, "closures": change, "missing": True}
        for id_, change in changes.items()
        if change
    ]
    if rows:
        connection.execute(_ADD, rows)
        connection.execute(_DROP_EMPTY, {"of_site": site} | id_list(changes))
        note_known(connection, site, changes)


def note_known(connection: Connection, site: str, ids: Collection[int]) -> None:
    """Call it once these questions have been stored, or asked for in vain."""
    connection.execute(_NOTE_KNOWN.values(missing=False), {"of_site": site} | id_list(ids))


def of(connection: Connection, site: str, ids: Collection[int]) -> dict[int, int]:
    found = select(counts.c.question_id, counts.c.closures).where(_THESE)
    rows = connection.execute(found, {"of_site": site} | id_list(ids))
    return dict.fromkeys(ids, 0) | {row.question_id: row.closures for row in rows}


def missing(connection: Connection, site: str, limit: int) -> list[int]:
    found = select(counts.c.question_id).where(counts.c.site == site, counts.c.missing, ~_IS_KNOWN)
    return list(connection.scalars(found.order_by(counts.c.closures.desc()).limit(limit)))
