"""Questions seen as originals: what was closed against them, and what could be."""

from collections.abc import Collection

from sqlalchemy import Connection, Executable, and_, exists, func, select

from bot.store.links import IS_CLOSURE
from bot.store.queue import View
from bot.store.statements import IS_OPEN
from bot.store.tables import answers, links, questions
from bot.store.tables import queue_entries as entries


def most_duplicated(connection: Connection, site: str, limit: int, offset: int) -> dict[int, int]:
    """How many closures each has received."""
    closures = (
        select(links.c.target_id, func.count().label("closures"))
        .where(links.c.site == site, IS_CLOSURE)
        .group_by(links.c.target_id)
        .subquery()
    )
    stored = and_(questions.c.site == site, questions.c.id == closures.c.target_id)
    most = (
        select(closures)
        .where(exists().where(stored, questions.c.deleted_at.is_(None)))
        .order_by(closures.c.closures.desc(), closures.c.target_id)
    )
    return _counts(connection, most.limit(limit).offset(offset))


def count_closures(connection: Connection, site: str, ids: Collection[int]) -> dict[int, int]:
    received = select(links.c.target_id, func.count()).group_by(links.c.target_id)
    found = received.where(links.c.site == site, links.c.target_id.in_(ids), IS_CLOSURE)
    return dict.fromkeys(ids, 0) | _counts(connection, found)


def latest_duplicates(connection: Connection, site: str, target_id: int, limit: int) -> list[int]:
    sources = select(links.c.source_id).filter_by(site=site, target_id=target_id).where(IS_CLOSURE)
    return list(connection.scalars(sources.order_by(links.c.created_at.desc()).limit(limit)))


def most_suggested(connection: Connection, view: View, limit: int, offset: int) -> dict[int, int]:
    """How many of the view's questions have each open, answered original as their best target."""
    (site,) = view.sites
    groups = (
        select(entries.c.target_id, func.count().label("size"))
        .add_columns(func.max(entries.c.chance).label("best"))
        .where(view.condition())
        .group_by(entries.c.target_id)
        .subquery()
    )
    largest = (
        select(groups.c.target_id, groups.c.size)
        .where(
            exists().where(questions.c.site == site, questions.c.id == groups.c.target_id, IS_OPEN),
            exists().where(answers.c.site == site, answers.c.question_id == groups.c.target_id),
        )
        .order_by(groups.c.size.desc(), groups.c.best.desc(), groups.c.target_id)
    )
    return _counts(connection, largest.limit(limit).offset(offset))


def stale(connection: Connection, site: str, ids: Collection[int], before: int) -> list[int]:
    """Those that were last read from the site before a time."""
    found = select(questions.c.id).where(questions.c.site == site, questions.c.id.in_(ids))
    return list(connection.scalars(found.where(questions.c.seen_at < before).order_by("id")))


def _counts(connection: Connection, query: Executable) -> dict[int, int]:
    return {row[0]: row[1] for row in connection.execute(query)}
