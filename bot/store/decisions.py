"""Who judged or skipped what, and when."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from bot.domain import Verdict
from bot.store.curation import GivenVerdict
from bot.store.tables import decisions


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


_NEWEST = select(decisions).order_by(decisions.c.id.desc())


def add(connection: Connection, **columns: object) -> None:
    connection.execute(insert(decisions), columns | {"made_at": time.time()})


def last_by(connection: Connection, reviewer: str, **about: object) -> Decision | None:
    """Their last one that is not undone. `about` narrows it by other columns."""
    standing = _NEWEST.filter_by(reviewer=reviewer, undone_at=None, **about).limit(1)
    row = connection.execute(standing).mappings().first()
    return Decision(**row) if row else None


def next_on_pair(connection: Connection, decision: Decision) -> Decision | None:
    """The first verdict on the same pair that came after it, and stands."""
    later = select(decisions).filter_by(
        site=decision.site,
        question_id=decision.question_id,
        target_id=decision.target_id,
        undone_at=None,
    )
    first = later.where(decisions.c.id > decision.id).order_by(decisions.c.id).limit(1)
    row = connection.execute(first).mappings().first()
    return Decision(**row) if row else None


def change(connection: Connection, decision: Decision, **columns: object) -> None:
    connection.execute(update(decisions).filter_by(id=decision.id).values(columns))


def latest(connection: Connection, site: str, limit: int, offset: int) -> list[Decision]:
    found = _NEWEST.filter_by(site=site).limit(limit).offset(offset)
    return [Decision(**row) for row in connection.execute(found).mappings()]
