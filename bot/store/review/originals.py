"""Questions seen as originals: what was closed against them, and what could be."""

from collections.abc import Callable, Collection
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    Connection,
    Result,
    Select,
    func,
    select,
)

from bot.domain import Verdict
from bot.store.content import posts
from bot.store.content.links import IS_CLOSURE
from bot.store.content.tables import links, questions
from bot.store.engine.statements import rows_among
from bot.store.review.tables import queue_entries, verdicts


class Ranking(StrEnum):
    """What is counted of each original."""

    CLOSURES = "closures"  # The questions that were closed against it.
    SUGGESTED = "suggested"  # Those whose best target it is.
    REJECTED = "rejected"  # Those for which it was judged related or wrong.


# An index of each table begins with the site and the target.
_COUNTED = {
    Ranking.CLOSURES: (links, IS_CLOSURE),
    Ranking.SUGGESTED: (queue_entries, queue_entries.c.target_id.is_not(None)),
    Ranking.REJECTED: (verdicts, verdicts.c.verdict != Verdict.DUPLICATE),
}


def ranked(connection: Connection, site: str, by: Ranking, limit: int, offset: int) -> list[int]:
    """The most first, of those that are stored and not deleted."""

    def stored(ids: Collection[int]) -> set[int]:
        return {one.id for one in posts.by_id(connection, site, ids).values() if not one.deleted_at}

    most = _counts(site, by).order_by(func.count().desc(), "target_id")
    return list(_page(connection.execute(most), stored, limit, offset))


def counts(connection: Connection, site: str, by: Ranking, ids: Collection[int]) -> dict[int, int]:
    found = rows_among(connection, _counts(site, by), _COUNTED[by][0].c.target_id, ids)
    return dict.fromkeys(ids, 0) | {row[0]: row[1] for row in found}


def count_closures(connection: Connection, site: str, ids: Collection[int]) -> dict[int, int]:
    return counts(connection, site, Ranking.CLOSURES, ids)


def latest_duplicates(connection: Connection, site: str, target_id: int, limit: int) -> list[int]:
    sources = select(links.c.source_id).filter_by(site=site, target_id=target_id).where(IS_CLOSURE)
    return list(connection.scalars(sources.order_by(links.c.created_at.desc()).limit(limit)))


def stale(connection: Connection, site: str, ids: Collection[int], before: int) -> list[int]:
    """Those that were last read from the site before a time."""
    found = select(questions.c.id).where(questions.c.site == site, questions.c.id.in_(ids))
    return list(connection.scalars(found.where(questions.c.seen_at < before).order_by("id")))


def _counts(site: str, by: Ranking) -> Select[int, int]:
    table, counts = _COUNTED[by]
    found = select(table.c.target_id, func.count()).where(table.c.site == site, counts)
    return found.group_by(table.c.site, table.c.target_id)


def _page(
    counts: Result[*tuple[Any, ...]], keep: Callable[[list[int]], set[int]], limit: int, offset: int
) -> dict[int, int]:
    """Only the head of the list is given to `keep`. In the SQL, every original would be tested."""
    found: list[tuple[int, int]] = []
    with counts:
        while len(found) < offset + limit and (some := counts.fetchmany(offset + limit)):
            kept = keep([id_ for id_, _ in some])
            found += [(id_, count) for id_, count in some if id_ in kept]
    return dict(found[offset : offset + limit])
