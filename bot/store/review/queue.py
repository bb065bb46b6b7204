"""Views of the review queue, and who is looking at which question."""

import time
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    exists,
    false,
    func,
    or_,
    select,
    true,
    tuple_,
    update,
)

from bot.domain import Outcome, Relation, ReviewState
from bot.store.engine.statements import AnyRow
from bot.store.review.tables import IS_A_SKIP, decisions
from bot.store.review.tables import queue_entries as entries

# Long enough to read a hard one, and short enough that a closed tab holds nobody up.
CLAIM_SECONDS = 600
# A claim that ends later than this from now was made before the clock was set back.
_LATEST_END_SECONDS = CLAIM_SECONDS + 60
_ORDER = ("chance", "confidence", "question_id", "site")
# An entry's values of `_ORDER`.
Place = tuple[float, float, int, str]


@dataclass(frozen=True)
class Entry:
    site: str
    question_id: int
    live: bool
    state: ReviewState
    flagged: bool
    target_id: int | None
    chance: float
    confidence: float
    flagged_target_id: int | None
    outcome: Outcome | None
    claimed_by: str | None
    claimed_until: float | None

    @property
    def place(self) -> Place:
        return self.chance, self.confidence, self.question_id, self.site

    @property
    def holder(self) -> str | None:
        left = (self.claimed_until or 0) - time.time()
        return self.claimed_by if 0 < left <= _LATEST_END_SECONDS else None


_ENTRIES = select(*entries.c[tuple(field.name for field in fields(Entry))])


@dataclass(frozen=True)
class View:
    """None stands for any value."""

    sites: tuple[str, ...]
    flagged: bool = True
    state: ReviewState | None = ReviewState.WAITING
    tag: str | None = None
    relation: Relation | None = None
    asked_since: int | None = None
    # Any of these sites and tags. A tag of None stands for the whole site.
    within: tuple[tuple[str, str | None], ...] | None = None


def page(
    connection: Connection, view: View, limit: int, offset: int = 0, after: Place | None = None
) -> list[Entry]:
    """The likeliest duplicates first. What stood at `after` need not be in the view any more."""
    found = _best(connection, view, offset + limit, *_below(after))
    return [_entry(row) for row in found[offset:]]


def count(connection: Connection, view: View, at_most: int | None = None) -> int:
    """It reads each entry that it counts, so give a large view a limit."""
    ids = select(entries.c.question_id).where(is_in(view)).limit(at_most)
    return connection.execute(select(func.count()).select_from(ids.subquery())).scalar_one()


def is_in(view: View) -> ColumnElement[bool]:
    tests = [
        entries.c.site.in_(view.sites),
        entries.c.live == true(),
        entries.c.state.in_(_states(view)),
        entries.c.flagged == view.flagged,
        has_tag(view.tag),
    ]
    if view.within is not None:
        each = ((entries.c.site.concat("") == site) & has_tag(tag) for site, tag in view.within)
        tests.append(or_(false(), *each))
    if view.relation:
        tests.append(entries.c.relation == view.relation)
    if view.asked_since:
        tests.append(entries.c.asked_at >= view.asked_since)
    return and_(*tests)


def find(connection: Connection, site: str, question_id: int) -> Entry | None:
    row = connection.execute(_ENTRIES.where(_is(site, question_id))).first()
    return _entry(row) if row else None


def is_flagged(site: str, question_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Whether it is a live question that is flagged and awaits a verdict."""
    its = select(entries.c.live & entries.c.flagged & (entries.c.state == ReviewState.WAITING))
    found = its.where(entries.c.site == site, entries.c.question_id == question_id)
    return func.coalesce(found.scalar_subquery(), false())


def count_flagged(connection: Connection, site: str) -> int:
    return count(connection, View((site,)))


def claim_next(
    connection: Connection, view: View, reviewer: str, after: Place | None = None
) -> Entry | None:
    """The next question that nobody else holds.

    Of the waiting ones, that is the best that this reviewer hasn't skipped. No other list gets
    shorter as it is reviewed, so it is followed in its order, from `after`.
    """
    skipped = exists().where(
        decisions.c.site == entries.c.site,
        decisions.c.question_id == entries.c.question_id,
        decisions.c.reviewer.concat("") == reviewer,  # By question, not by reviewer.
        IS_A_SKIP,
    )
    is_left = [~skipped] if view.state is ReviewState.WAITING else _below(after)
    while found := _best(connection, view, 1, _free_for(reviewer), *is_left):
        if claim(connection, found[0].site, found[0].question_id, reviewer):
            return _entry(found[0])
    release(connection, reviewer)
    return None


def claim(connection: Connection, site: str, question_id: int, reviewer: str) -> bool:
    """A reviewer holds one question at a time. False if someone else holds this one."""
    release(connection, reviewer)
    held = {"claimed_by": reviewer, "claimed_until": time.time() + CLAIM_SECONDS}
    free = update(entries).where(_is(site, question_id), _free_for(reviewer))
    return connection.execute(free.values(held)).rowcount == 1


def held_by_others(connection: Connection, site: str, reviewer: str) -> set[int]:
    # The empty texts have them found among the few that are held, and not among the site's.
    held = select(entries.c.question_id).where(entries.c.claimed_by > "", ~_free_for(reviewer))
    return set(connection.scalars(held.where(entries.c.site.concat("") == site)))


def release(connection: Connection, reviewer: str) -> None:
    held = update(entries).where(entries.c.claimed_by == reviewer)
    connection.execute(held.values(claimed_by=None, claimed_until=None))


def has_tag(tag: str | None) -> ColumnElement[bool]:
    return entries.c.tags.contains(f"|{tag}|", autoescape=True) if tag else true()


def _is(site: str, question_id: int) -> ColumnElement[bool]:
    return and_(entries.c.site == site, entries.c.question_id == question_id)


def _free_for(reviewer: str) -> ColumnElement[bool]:
    return or_(
        entries.c.claimed_by.is_(None),
        entries.c.claimed_by == reviewer,
        ~entries.c.claimed_until.between(time.time(), time.time() + _LATEST_END_SECONDS),
    )


def _below(place: Place | None) -> list[ColumnElement[bool]]:
    return [tuple_(*entries.c[_ORDER]) < tuple_(*place)] if place else []


def _best(
    connection: Connection, view: View, limit: int, *also: ColumnElement[bool]
) -> list[AnyRow]:
    """The index is in order within a site and a state, so merging their heads beats sorting all."""
    order = (column.desc() for column in entries.c[_ORDER[:-1]])
    best = _ENTRIES.order_by(*order).limit(limit)
    parts = (replace(view, sites=(s,), state=state) for s in view.sites for state in _states(view))
    rows = [row for part in parts for row in connection.execute(best.where(is_in(part), *also))]
    return sorted(rows, key=attrgetter(*_ORDER), reverse=True)[:limit]


def _states(view: View) -> list[ReviewState]:
    return [view.state] if view.state else list(ReviewState)


def _entry(row: AnyRow) -> Entry:
    values: dict[str, Any] = row._asdict()
    values["state"] = ReviewState(values["state"])
    values["outcome"] = values["outcome"] and Outcome(values["outcome"])
    return Entry(**values)
