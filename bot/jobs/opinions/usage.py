"""The day's requests to the language model, over all sites, and the last failure."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection

from bot.domain import Key, date_text
from bot.stackexchange import deadlines
from bot.store.operating import key_values

# How much of the cap each use may spend. The rest is kept for what is more urgent.
FOR_LIKELY_DUPLICATES, FOR_NEAR_MISSES, FOR_OLD_QUESTIONS = 1, 0.75, 0.5

_KEY = Key[dict[str, Any]]("second opinions")


@dataclass(frozen=True)
class Usage:
    day: str = ""
    asked: int = 0
    last_failure: str | None = None
    failed_at: float | None = None
    # No opinion has arrived since that failure.
    failing: bool = False
    # A wait that the server asked for, as a deadline.
    hold: dict[str, Any] | None = None

    def has_room(self, requests: float) -> bool:
        return self.asked < requests and not (self.hold and deadlines.seconds_left(self.hold))

    def failed_within(self, seconds: float) -> bool:
        return self.failing and abs(time.time() - (self.failed_at or 0)) < seconds


def today(connection: Connection) -> Usage:
    stored, day = Usage(**key_values.get(connection, _KEY) or {}), date_text(time.time())
    return stored if stored.day == day else replace(stored, day=day, asked=0)


def note_failure(connection: Connection, reason: str, retry_in: float = 0) -> None:
    hold = deadlines.after(retry_in) if retry_in else None
    change(connection, last_failure=reason, failed_at=time.time(), failing=True, hold=hold)


def change(connection: Connection, **fields: Any) -> None:
    key_values.put(connection, _KEY, asdict(replace(today(connection), **fields)))
