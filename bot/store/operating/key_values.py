"""Small values that must outlive a restart and be shared between processes.

One whose key ends in " secret" is left out of backups.
"""

from contextlib import AbstractContextManager
from typing import TypeVar

from sqlalchemy import Connection, bindparam, delete, select

from bot.domain import Key
from bot.store.engine.database import Database
from bot.store.engine.statements import upsert
from bot.store.operating.tables import memos

T = TypeVar("T")
# Built once, since each request to the API reads about ten values.
_VALUE = select(memos.c.value).where(memos.c.key == bindparam("key"))


def get(connection: Connection, key: Key[T]) -> T | None:
    value: T | None = connection.scalar(_VALUE, {"key": key})
    return value


def put(connection: Connection, key: Key[T], value: T | None) -> None:
    """None removes the key."""
    if value is None:
        connection.execute(delete(memos).where(memos.c.key == key))
    else:
        upsert(connection, memos, [{"key": key, "value": value}])


class KeyValueStore:
    """Each call is a transaction of its own."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: Key[T]) -> T | None:
        with self._database.read() as connection:
            return get(connection, key)

    def put(self, key: Key[T], value: T | None) -> None:
        with self._database.write() as connection:
            put(connection, key, value)

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        """Raises `UserError` while another process has it."""
        return self._database.exclusive(name, f"Another process holds the lock {name}.")
