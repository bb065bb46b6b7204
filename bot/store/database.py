"""Opens the database, brings its schema up to date, and hands out transactions."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError

from bot.errors import UserError

_LOCK_WAIT_SECONDS = 120


class Database:
    def __init__(self, url: str | URL) -> None:
        self._engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_SECONDS})
        event.listen(self._engine, "connect", _configure_sqlite)
        event.listen(self._engine, "begin", _begin)
        self._writer = self._engine.execution_options(writing=True)
        try:
            self._upgrade()
        except DatabaseError as error:
            raise UserError(f"Can't open the database {self}: {error.orig}.") from None

    def __str__(self) -> str:
        return str(self._engine.url.database)

    def read(self) -> Connection:
        """One consistent view, for use in a `with`."""
        return self._engine.connect()

    def write(self) -> AbstractContextManager[Connection]:
        return self._writer.begin()

    def close(self) -> None:
        self._engine.dispose()

    def _upgrade(self) -> None:
        config = alembic_config()
        scripts = ScriptDirectory.from_config(config)
        with self.read() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
        if current == scripts.get_current_head():
            return
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise UserError(f"The database {self} is from a newer release. Upgrade askedbefore.")
        with self.write() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


@contextmanager
def open_database(url: str | URL) -> Iterator[Database]:
    database = Database(url)
    try:
        yield database
    finally:
        database.close()


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions, not the driver.
    connection.execute("PRAGMA journal_mode = WAL")


def _begin(connection: Connection) -> None:
    # A writer that began as a reader would fail at once, without waiting for the lock.
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
