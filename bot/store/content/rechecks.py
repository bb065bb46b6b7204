"""Questions to ask the API for again, because it left them out, or a part of them."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, exists, select

from bot.domain import DAY
from bot.store.content.tables import links, questions, rechecks
from bot.store.engine.statements import insert, upsert

FIRST_PAUSE = 600
# Makes four checks: after 10 minutes, 4 hours, 4 days and 3 months.
_GROWTH, _GIVE_UP_AFTER = 24, 30 * DAY


def due(connection: Connection, site: str, now: int, limit: int) -> list[int]:
    found = select(rechecks.c.question_id).where(rechecks.c.site == site, rechecks.c.due_at <= now)
    return list(connection.scalars(found.order_by(rechecks.c.due_at).limit(limit)))


def add(connection: Connection, site: str, ids: Collection[int], due_at: int) -> None:
    if rows := [{"site": site, "question_id": id_, "due_at": due_at} for id_ in ids]:
        connection.execute(insert(rechecks).on_conflict_do_nothing(), rows)


def clear(connection: Connection, site: str, ids: Collection[int]) -> None:
    connection.execute(delete(rechecks).filter_by(site=site).where(rechecks.c.question_id.in_(ids)))


def missing_since(connection: Connection, site: str, ids: Collection[int]) -> dict[int, int]:
    found = select(rechecks.c.question_id, rechecks.c.missing_since).where(
        rechecks.c.site == site,
        rechecks.c.question_id.in_(ids),
        rechecks.c.missing_since.is_not(None),
    )
    return {row.question_id: row.missing_since for row in connection.execute(found)}


def note_missing(
    connection: Connection, site: str, ids: Collection[int], now: int, confirmed: bool
) -> None:
    """One that is in doubt stays due. An id that nothing stored refers to is not kept."""
    earlier = missing_since(connection, site, ids)
    rows = []
    for id_ in ids:
        stored = exists().where(questions.c.site == site, questions.c.id == id_)
        linked = exists().where(links.c.site == site, links.c.target_id == id_)
        if id_ in earlier or connection.scalar(select(stored | linked)):
            since = earlier.get(id_, now)
            due_at = _next_check(since, now) if confirmed else 0
            rows.append(
                {"site": site, "question_id": id_, "missing_since": since, "due_at": due_at}
            )
    upsert(connection, rechecks, rows)


def _next_check(since: int, now: int) -> int | None:
    absence = now - since
    return None if absence > _GIVE_UP_AFTER else now + max(FIRST_PAUSE, _GROWTH * absence)
