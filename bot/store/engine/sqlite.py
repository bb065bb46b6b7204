"""Transactions and locks on SQLite."""

import sqlite3
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.engine import ExceptionContext

from bot.errors import UserError
from models.files import MAKE_ROOM, failure_to_grow

_MAY_MEAN_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")

# For each None that it is given, the driver would otherwise search at length for an adapter.
sqlite3.register_adapter(type(None), {None: None}.get)
sqlite3.register_adapter(bool, int)


class SQLite:
    def __init__(self, url: URL, lock_wait_seconds: float) -> None:
        waiting = {"timeout": lock_wait_seconds}
        _keep_private(Path(str(url.database)))
        self.engine = create_engine(
            url, connect_args=waiting, max_overflow=-1, hide_parameters=True
        )
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        event.listen(self.engine, "handle_error", self._add_cause)
        # A writer that began as a reader would fail at once, without waiting for the lock.
        self._writer = self.engine.execution_options(begin_with="BEGIN IMMEDIATE")

    def __str__(self) -> str:
        return str(self.engine.url.database)

    def prepare(self) -> None:
        """Lets readers work beside a writer. The file remembers it."""
        with self.engine.connect().execution_options(begin_with="") as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def read(self) -> Connection:
        return self.engine.connect()

    def write(self) -> AbstractContextManager[Connection]:
        return self._writer.begin()

    @contextmanager
    def exclusive(self, name: str, refusal: str) -> Iterator[None]:
        try:
            held = FileLock(f"{self}.{name}").acquire(timeout=0)
        except Timeout:
            raise UserError(refusal) from None
        with held:
            yield

    def _add_cause(self, context: ExceptionContext) -> None:
        """For lack of room SQLite may say only "disk I/O error", and it never says where."""
        error, folder = context.original_exception, Path(str(self)).parent
        if not getattr(error, "sqlite_errorname", "").startswith(_MAY_MEAN_NO_ROOM):
            return
        if cause := failure_to_grow(folder):
            error.__cause__ = cause
            error.args = (f"there is no room for it in {folder} ({cause.strerror}). {MAKE_ROOM}",)


def _keep_private(file: Path) -> None:
    """It holds the key of the pages' cookies. SQLite gives a new log the database's own mode."""
    with suppress(OSError):  # It exists, or else SQLite will say what is wrong.
        file.touch(0o600, exist_ok=False)
    for one in (file, Path(f"{file}-wal"), Path(f"{file}-shm")):
        with suppress(OSError):
            # One that is open only to a group was shared on purpose.
            if one.is_file() and one.stat().st_mode & stat.S_IRWXO:
                one.chmod(0o600)


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions, not the driver.
    # Only a new file heeds it. Five rows of vectors fill such a page; two leave a fifth of 4 kB.
    connection.execute("PRAGMA page_size = 8192")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin_with", "BEGIN"))
