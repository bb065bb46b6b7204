"""Who judged or skipped what, and when."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, func, insert, select, update

from bot.domain import Verdict
from bot.store.review.tables import decisions
from bot.store.review.verdicts import GivenVerdict


@dataclass(frozen=True)
class Decision:
    """A skip has no target and no verdict."""

    id: int
    site: str
    question_id: int
    target_id: int | None
    verdict: Verdict | None
    replaced: GivenVerdict | None
    reviewer: str
    reviewer_name: str
    made_at: float
    undone_at: float | None
    # The originals that this one took the place of. JSON makes text of their ids.
    withdrawn: dict[str, GivenVerdict | None] | None


_NEWEST = select(decisions).order_by(decisions.c.id.desc())


def add(connection: Connection, **columns: object) -> None:
    connection.execute(insert(decisions), columns | {"made_at": time.time()})


def last_by(connection: Connection, reviewer: str, site: str | None = None) -> Decision | None:
    """Their last one that is not undone."""
    standing = _NEWEST.filter_by(reviewer=reviewer, undone_at=None)
    # The empty suffix has it found among the reviewer's, and not among all of the site's.
    return _first(
        connection, standing.where(decisions.c.site.concat("") == site) if site else standing
    )


def last_on_pair(
    connection: Connection, reviewer: str, site: str, question_id: int, target_id: int | None
) -> Decision | None:
    pair = {"site": site, "question_id": question_id, "target_id": target_id}
    return _first(connection, _NEWEST.filter_by(reviewer=reviewer, undone_at=None, **pair))


def _first(connection: Connection, found: Select[Any]) -> Decision | None:
    row = connection.execute(found.limit(1)).mappings().first()
    return Decision(**row) if row else None


def next_on_pair(connection: Connection, decision: Decision, target_id: int) -> Decision | None:
    """The first that came after it, stands, and changed its question's verdict on that target."""
    standing = select(decisions).filter_by(
        site=decision.site, question_id=decision.question_id, undone_at=None
    )
    later = standing.where(decisions.c.id > decision.id).order_by(decisions.c.id)
    for one in [Decision(**row) for row in connection.execute(later).mappings()]:
        if one.target_id == target_id or str(target_id) in (one.withdrawn or ()):
            return one
    return None


def made_or_undone_since(
    connection: Connection, site: str, question_id: int, since: float
) -> list[Decision]:
    last_touched = func.coalesce(decisions.c.undone_at, decisions.c.made_at)
    found = _NEWEST.filter_by(site=site, question_id=question_id).where(last_touched > since)
    return [Decision(**row) for row in connection.execute(found).mappings()]


def skipped(connection: Connection, reviewer: str, site: str, ids: Collection[int]) -> set[int]:
    skips = select(decisions.c.question_id).filter_by(site=site, verdict=None, undone_at=None)
    # The empty suffix has them found by question, and not among all that the reviewer has done.
    theirs = skips.where(
        decisions.c.question_id.in_(ids), decisions.c.reviewer.concat("") == reviewer
    )
    return set(connection.scalars(theirs))


def change(connection: Connection, decision: Decision, **columns: object) -> None:
    connection.execute(update(decisions).filter_by(id=decision.id).values(columns))


def latest(connection: Connection, sites: Sequence[str], limit: int, offset: int) -> list[Decision]:
    # For several sites, the empty suffix has them read in the order of their ids, and not sorted.
    site = decisions.c.site if len(sites) == 1 else decisions.c.site.concat("")
    found = _NEWEST.where(site.in_(sites)).limit(limit).offset(offset)
    return [Decision(**row) for row in connection.execute(found).mappings()]
