"""The audit log of flags and comments."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, func, insert, select, update

from bot.domain import DAY
from bot.store.engine.statements import count_rows
from bot.store.operating.tables import site_writes as writes


class Kind(StrEnum):
    FLAG = "flag"
    COMMENT = "comment"


class State(StrEnum):
    # Committed before the request, so it is also what a crash leaves.
    UNKNOWN = "unknown"
    SENT = "sent"
    REFUSED = "refused"


@dataclass(frozen=True)
class SiteWrite:
    id: int
    site: str
    question_id: int
    target_id: int | None
    kind: Kind
    comment: str | None
    reviewer: str
    reviewer_name: str
    made_at: float
    state: State
    note: str | None


_NEWEST = select(writes).order_by(writes.c.id.desc())
_MAY_HAVE_ARRIVED = writes.c.state != State.REFUSED


def begin(connection: Connection, **columns: object) -> int:
    row = columns | {"made_at": time.time(), "state": State.UNKNOWN}
    connection.execute(insert(writes), row)
    return int(connection.execute(select(func.max(writes.c.id))).scalar_one())


def end(connection: Connection, id_: int, state: State, note: str | None = None) -> None:
    connection.execute(update(writes).filter_by(id=id_).values(state=state, note=note))


def on_question(connection: Connection, site: str, question_id: int) -> list[SiteWrite]:
    """Those that arrived, or may have."""
    found = _NEWEST.filter_by(site=site, question_id=question_id).where(_MAY_HAVE_ARRIVED)
    return [SiteWrite(**row) for row in connection.execute(found).mappings()]


def count_today(connection: Connection, reviewer: str) -> int:
    start = time.time() // DAY * DAY
    # Later ones are from before the clock was set back.
    today = writes.c.made_at.between(start, start + DAY)
    return count_rows(connection, writes.c.reviewer == reviewer, today, _MAY_HAVE_ARRIVED)


def latest(
    connection: Connection, sites: Sequence[str], limit: int, offset: int
) -> list[SiteWrite]:
    site = writes.c.site if len(sites) == 1 else writes.c.site.concat("")  # As for decisions.
    found = _NEWEST.where(site.in_(sites)).limit(limit).offset(offset)
    return [SiteWrite(**row) for row in connection.execute(found).mappings()]
