"""Small values that must outlive a restart and be shared between processes.

One whose key ends in " secret" is left out of backups.
"""

from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import select

from bot.store.database import Database
from bot.store.statements import upsert
from bot.store.tables import memos


class KeyValueStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> Any:
        with self._database.read() as connection:
            return connection.scalar(select(memos.c.value).where(memos.c.key == key))

    def put(self, key: str, value: Any) -> None:
        with self._database.write() as connection:
            upsert(connection, memos, [{"key": key, "value": value}])

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        """Raises `UserError` while another process has it."""
        return self._database.exclusive(name, f"Another process holds the lock {name}.")
