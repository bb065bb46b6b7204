"""Announcements, from flagged to posted. A question has at most one for each destination."""

import time
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, func, select, update

from bot.store.statements import insert
from bot.store.tables import outbox


class State(StrEnum):
    WAITING = "waiting"
    # Committed before the request, so that after a crash the room is checked first.
    SENDING = "sending"
    SENT = "sent"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Announcement:
    id: int
    site: str
    question_id: int
    state: State


_UNFINISHED = outbox.c.state.in_([State.WAITING, State.SENDING])


def add(connection: Connection, site: str, question_id: int, destination: str) -> None:
    """One that was dropped unsent waits again; any other is left as it is."""
    waiting = {"state": State.WAITING, "changed_at": time.time(), "note": None}
    row = insert(outbox).values(site=site, question_id=question_id, destination=destination)
    connection.execute(
        row.values(waiting).on_conflict_do_update(
            index_elements=["site", "question_id", "destination"],
            set_=waiting,
            where=outbox.c.state == State.DROPPED,
        )
    )


def next_unfinished(connection: Connection, destination: str) -> Announcement | None:
    oldest = select(outbox).where(_UNFINISHED, outbox.c.destination == destination).order_by("id")
    row = connection.execute(oldest.limit(1)).first()
    return Announcement(row.id, row.site, row.question_id, State(row.state)) if row else None


def move(
    connection: Connection,
    announcement: Announcement,
    state: State,
    message_id: int | None = None,
    note: str | None = None,
) -> None:
    changes = {"state": state, "changed_at": time.time(), "message_id": message_id, "note": note}
    connection.execute(update(outbox).where(outbox.c.id == announcement.id).values(changes))


def count_unfinished(connection: Connection, site: str) -> int:
    counted = select(func.count()).where(outbox.c.site == site, _UNFINISHED)
    return connection.execute(counted).scalar_one()


def count_sent(connection: Connection, site: str) -> int:
    counted = select(func.count()).where(outbox.c.site == site, outbox.c.state == State.SENT)
    return connection.execute(counted).scalar_one()
