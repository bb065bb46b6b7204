"""The day's requests for second opinions, over all sites, and the last failure."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection

from bot.domain import Key, date_text
from bot.store.operating import key_values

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


def today(connection: Connection) -> Usage:
    stored, day = Usage(**key_values.get(connection, _KEY) or {}), date_text(time.time())
    return stored if stored.day == day else replace(stored, day=day, asked=0)


def change(connection: Connection, **fields: Any) -> None:
    key_values.put(connection, _KEY, asdict(replace(today(connection), **fields)))
