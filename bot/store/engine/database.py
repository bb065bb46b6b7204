"""Opens the database, brings its schema up to date, and hands out transactions."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from typing import TYPE_CHECKING

from sqlalchemy import URL, Connection, inspect, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError

from bot.errors import UserError
from bot.store.engine.integrity import database_failure
from bot.store.engine.postgresql import PostgreSQL
from bot.store.engine.sqlite import SQLite
from bot.wording import sentence

if TYPE_CHECKING:
    from alembic.config import Config

_LOCK_WAIT_SECONDS = 120


class NewerRelease(UserError):
    pass


class Database:
    def __init__(self, url: str | URL) -> None:
        url = _parse(url)
        kind = SQLite if url.get_backend_name() == "sqlite" else PostgreSQL
        self._backend = kind(url, _LOCK_WAIT_SECONDS)
        try:
            self._upgrade()
        except DatabaseError as error:
            self.close()
            cause = database_failure(error) or sentence(error.orig)
            raise UserError(f"Can't open the database {self}: {cause}") from None
        except UserError:
            self.close()
            raise

    def __str__(self) -> str:
        """Never with a password."""
        return str(self._backend)

    def read(self) -> Connection:
        """One consistent view, for use in a `with`."""
        return self._backend.read()

    def write(self) -> AbstractContextManager[Connection]:
        """One writer at a time, across processes."""
        return self._backend.write()

    def exclusive(self, name: str, refusal: str) -> AbstractContextManager[None]:
        """Held by one process at a time, and freed if that process is killed."""
        return self._backend.exclusive(name, refusal)

    def close(self) -> None:
        self._backend.engine.dispose()

    def _upgrade(self) -> None:
        known = revisions()
        with self.read() as connection:
            current = _stored_revisions(connection)
        if current - {*known}:
            raise NewerRelease(f"The database {self} is from a newer release. Upgrade askedbefore.")
        self._backend.prepare()
        if current == (latest := {known[-1]}):
            return
        from alembic import command  # Slow to import, and seldom needed.

        refusal = f"A daemon of an earlier release is using {self}. Stop it, and try again."
        with self.write() as connection:
            if _stored_revisions(connection) != latest:  # Another command may have come first.
                with self.exclusive("daemon", refusal):
                    config = alembic_config()
                    config.attributes["connection"] = connection
                    command.upgrade(config, "head")


@contextmanager
def open_database(url: str | URL) -> Iterator[Database]:
    database = Database(url)
    try:
        yield database
    finally:
        database.close()


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def revisions() -> list[str]:
    """Oldest first. A migration's file begins with its number."""
    names = (file.name for file in (files("migrations") / "versions").iterdir())
    return sorted(name[:4] for name in names if name[:4].isdecimal() and name.endswith(".py"))


def _stored_revisions(connection: Connection) -> set[str]:
    if not inspect(connection).has_table("alembic_version"):
        return set()
    return set(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalars())


def _parse(given: str | URL) -> URL:
    # The parser's own complaint, or an attempt to connect, would show part of the password.
    unreadable = UserError(
        "database_url can't be read. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
        "with %40 for an @ in the password."
    )
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        raise unreadable from None
    if url.password and "@" in f"{url.host}{url.database}":
        raise unreadable
    return url
