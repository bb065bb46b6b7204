"""Brings the queue's entries in line with a target that was blocked, deleted or brought back.

A famous original is the target of more entries the larger its site is. So one transaction refreshes
only some of them, and notes the target as stale until later ones have done the rest.
"""

from collections.abc import Collection

from sqlalchemy import Connection, delete, exists, func, select

from bot.store.engine.statements import insert
from bot.store.review import entries
from bot.store.review.tables import IS_DISPLACED, queue_entries, stale_targets, suggestions

AT_ONCE = 50


def refresh(connection: Connection, site: str, ids: Collection[int]) -> None:
    """These questions' own entries, and the first few that are wrong about one of them."""
    entries.refresh(connection, site, list(ids))
    room = AT_ONCE
    for id_ in ids:
        wrong = _wrong_about(connection, site, id_, room)
        entries.refresh(connection, site, wrong)
        room -= len(wrong)
        target = {"site": site, "target_id": id_}
        if room:
            connection.execute(delete(stale_targets).filter_by(**target))
        else:
            connection.execute(insert(stale_targets).on_conflict_do_nothing(), target)


def next_stale(connection: Connection) -> tuple[str, int] | None:
    """The site and id of a target whose entries may not all be refreshed yet."""
    row = connection.execute(select(stale_targets).limit(1)).first()
    return (row.site, row.target_id) if row else None


def _wrong_about(connection: Connection, site: str, target_id: int, limit: int) -> list[int]:
    entry = queue_entries.c
    found = select(entry.question_id).filter_by(site=site).limit(limit)
    if connection.scalar(select(entries.is_usable(site, target_id))):
        was_passed_over = exists().where(
            suggestions.c.site == site,
            suggestions.c.question_id == entry.question_id,
            suggestions.c.target_id == target_id,
            suggestions.c.rank < func.coalesce(entry.rank, suggestions.c.rank + 1),
        )
        found = found.where(IS_DISPLACED, was_passed_over).order_by(entry.question_id.desc())
    else:
        # Those that a reviewer may meet, or a room be told of, come first. `waiting` sorts last.
        order = (one.desc() for one in entry["live", "state", "flagged", "chance"])
        found = found.filter_by(target_id=target_id).order_by(*order)
    return list(connection.scalars(found))
