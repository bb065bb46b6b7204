"""Who judged, skipped or moved what, and when."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypedDict

from sqlalchemy import Connection, Select, func, insert, select, update

from bot.domain import Verdict
from bot.store.review.tables import IS_A_SKIP, decisions
from bot.store.review.verdicts import GivenVerdict


class EditKind(StrEnum):
    CANONICAL = "canonical"
    OUT = "out"
    JOIN = "join"


class Edit(TypedDict):
    """Of a topic. The decision's question became its canonical, left it, or joined it."""

    kind: EditKind
    # Its canonical until then.
    topic_id: int
    # Where each question that moved had been, by id.
    before: dict[str, Any]


@dataclass(frozen=True)
class Decision:
    """A skip has no target and no verdict. Nor has an edit."""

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
    edit: Edit | None

    @property
    def name(self) -> str:
        """As in "Undid ... for question 7"."""
        return _EDIT_NAMES[self.edit["kind"]] if self.edit else self.verdict or "skip"


_EDIT_NAMES = {
    EditKind.CANONICAL: "the promotion",
    EditKind.OUT: "the taking out",
    EditKind.JOIN: "the joining",
}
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


def find(connection: Connection, id_: int) -> Decision | None:
    return _first(connection, _NEWEST.filter_by(id=id_))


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


def edits_after(connection: Connection, decision: Decision) -> list[Decision]:
    """Those that stand on its site, the earliest first."""
    standing = select(decisions).filter_by(site=decision.site, undone_at=None)
    later = standing.where(decisions.c.id > decision.id, decisions.c.edit.is_not(None))
    return [Decision(**row) for row in connection.execute(later.order_by("id")).mappings()]


def made_or_undone_since(
    connection: Connection, site: str, question_id: int, since: float
) -> list[Decision]:
    last_touched = func.coalesce(decisions.c.undone_at, decisions.c.made_at)
    found = _NEWEST.filter_by(site=site, question_id=question_id).where(last_touched > since)
    return [Decision(**row) for row in connection.execute(found).mappings()]


def skipped(connection: Connection, reviewer: str, site: str, ids: Collection[int]) -> set[int]:
    skips = select(decisions.c.question_id).filter_by(site=site).where(IS_A_SKIP)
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
