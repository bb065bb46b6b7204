"""Questions seen as originals: what was closed against them, and what could be."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, Executable, and_, exists, select

from bot.domain import Verdict
from bot.store.content import closure_counts
from bot.store.content.links import IS_CLOSURE
from bot.store.engine.statements import IS_OPEN
from bot.store.review import entries
from bot.store.review.entry_summaries import EVERY_TAG
from bot.store.review.queue import View
from bot.store.tables import answers, links, questions, verdicts
from bot.store.tables import cleanup_groups as groups
from bot.store.tables import closure_counts as counts


def most_duplicated(connection: Connection, site: str, limit: int, offset: int) -> dict[int, int]:
    """How many closures each has received."""
    stored = select(questions.c.id).filter_by(site=site, id=counts.c.question_id, deleted_at=None)
    most = (
        select(counts.c.question_id, counts.c.closures)
        .where(counts.c.site == site, stored.exists())
        .order_by(counts.c.closures.desc(), counts.c.question_id)
    )
    return _counts(connection, most.limit(limit).offset(offset))


def count_closures(connection: Connection, site: str, ids: Collection[int]) -> dict[int, int]:
    return closure_counts.of(connection, site, ids)


def latest_duplicates(connection: Connection, site: str, target_id: int, limit: int) -> list[int]:
    sources = select(links.c.source_id).filter_by(site=site, target_id=target_id).where(IS_CLOSURE)
    return list(connection.scalars(sources.order_by(links.c.created_at.desc()).limit(limit)))


def most_suggested(connection: Connection, view: View, limit: int, offset: int) -> dict[int, int]:
    """How many of a clean-up view's questions have each `fit` original as their target."""
    (site,) = view.sites
    largest = (
        select(groups.c.target_id, groups.c.size)
        .filter_by(site=site, tag=view.tag or EVERY_TAG)
        .where(_is_fit(site, groups.c.target_id))
        .order_by(groups.c.size.desc(), groups.c.chances.desc(), groups.c.target_id)
    )
    return _counts(connection, largest.limit(limit).offset(offset))


def group_size(connection: Connection, view: View, target_id: int) -> int:
    """The same for one original."""
    (site,) = view.sites
    group = {"site": site, "tag": view.tag or EVERY_TAG, "target_id": target_id}
    return connection.scalar(select(groups.c.size).filter_by(**group)) or 0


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


def _counts(connection: Connection, query: Executable) -> dict[int, int]:
    return {row[0]: row[1] for row in connection.execute(query)}
