"""Questions that a list or a CSV names, and that the API is still to be asked for."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, delete, exists, select

from bot.store.content.tables import list_entries
from bot.store.content.tables import wanted_questions as wanted
from bot.store.engine.statements import count_rows, id_list, insert, is_among_ids

# The highest priority goes first. An original's is `LACKS_TEXT` plus its number of closures.
LACKS_ANSWERS, LACKS_TEXT, LISTED = 0, 1, 2**30


def add(connection: Connection, site: str, priorities: Mapping[int, int]) -> None:
    """A question that is wanted twice keeps its higher priority."""
    if not priorities:
        return
    statement = insert(wanted)
    priority = statement.excluded.priority
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=wanted.primary_key.columns,
            set_={"priority": priority},
            where=priority > wanted.c.priority,
        ),
        [{"site": site, "question_id": id_, "priority": one} for id_, one in priorities.items()],
    )


def first(connection: Connection, site: str, limit: int, at_least: int = 0) -> list[int]:
    """In order of priority, and then the newest first."""
    found = select(wanted.c.question_id).where(wanted.c.site == site, wanted.c.priority >= at_least)
    order = wanted.c.priority.desc(), wanted.c.question_id.desc()
    return list(connection.scalars(found.order_by(*order).limit(limit)))


def count(connection: Connection, site: str, at_least: int = 0) -> int:
    return count_rows(connection, wanted.c.site == site, wanted.c.priority >= at_least)


def clear(connection: Connection, site: str, ids: Collection[int]) -> None:
    named = delete(wanted).where(wanted.c.site == site, is_among_ids(wanted.c.question_id))
    connection.execute(named, id_list(ids))


def clear_unlisted(connection: Connection, site: str) -> None:
    """Those that were wanted for a list that no longer has them."""
    is_listed = exists().where(
        list_entries.c.site == site, list_entries.c.question_id == wanted.c.question_id
    )
    connection.execute(delete(wanted).filter_by(site=site, priority=LISTED).where(~is_listed))
