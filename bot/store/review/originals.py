"""Questions seen as originals: what was closed against them, and what could be."""

from collections.abc import Callable, Collection
from enum import StrEnum
from functools import partial
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Result,
    Select,
    and_,
    exists,
    func,
    literal_column,
    select,
)

from bot.domain import Verdict
from bot.store.content import posts
from bot.store.content.links import IS_CLOSURE
from bot.store.content.tables import IS_OPEN, answers, links, questions
from bot.store.engine.statements import rows_among
from bot.store.review import entries, queue
from bot.store.review.queue import View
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


def most_suggested(connection: Connection, view: View, limit: int, offset: int) -> dict[int, int]:
    """How many of a clean-up view's questions have each `fit` original as their target."""
    (site,), waiting = view.sites, View(view.sites, live=False, tag=view.tag)
    # `+ 0` keeps SQLite from reading the whole site in order of target.
    target_id = (queue_entries.c.target_id + literal_column("0")).label("original")
    groups = select(target_id, func.count()).where(queue.is_in(waiting)).group_by(target_id)
    chances = func.sum(queue_entries.c.chance)
    largest = groups.order_by(func.count().desc(), chances.desc(), target_id)
    return _page(connection.execute(largest), partial(fit, connection, site), limit, offset)


def group_size(connection: Connection, view: View, target_id: int) -> int:
    """The same for one original."""
    return queue.count(connection, View(view.sites, live=False, tag=view.tag, target_id=target_id))


def fit(connection: Connection, site: str, ids: Collection[int]) -> set[int]:
    """Those that are open and answered, and are neither blocked nor confirmed as duplicates."""
    one = questions.alias()
    found = select(one.c.id).where(one.c.site == site, one.c.id.in_(ids), _is_fit(site, one.c.id))
    return set(connection.scalars(found))


def stale(connection: Connection, site: str, ids: Collection[int], before: int) -> list[int]:
    """Those that were last read from the site before a time."""
    found = select(questions.c.id).where(questions.c.site == site, questions.c.id.in_(ids))
    return list(connection.scalars(found.where(questions.c.seen_at < before).order_by("id")))


def _is_fit(site: str, id_: ColumnElement[int]) -> ColumnElement[bool]:
    is_confirmed = (verdicts.c.question_id == id_) & (verdicts.c.verdict == Verdict.DUPLICATE)
    return and_(
        exists().where(questions.c.site == site, questions.c.id == id_, IS_OPEN),
        exists().where(answers.c.site == site, answers.c.question_id == id_),
        ~exists().where(verdicts.c.site == site, is_confirmed),
        # A large group takes a while to break up after its original is blocked.
        entries.is_usable(site, id_),
    )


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
