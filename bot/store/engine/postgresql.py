"""Transactions and locks on PostgreSQL, made to behave as SQLite's do."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Integer, create_engine, event, func, select, true
from sqlalchemy.exc import OperationalError

from bot.errors import UserError

_ROWS_WORTH_IT = 250


class PlannerStatistics:
    """Keeps the planner told of a site whose rows are arriving in bulk.

    Its own upkeep comes a minute late, and only once a whole table has grown by a tenth. Until then
    it takes the site for a single row, and reads all of the site's rows to find each one.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._inserted: Counter[tuple[str, str | None]] = Counter()
        self._stale: set[str] = set()
        event.listen(engine, "after_cursor_execute", self._count, named=True)

    def refresh(self) -> None:
        """For each table where this process has doubled what it had stored of a site."""
        with self._lock:
            stale, self._stale = self._stale, set()
        if stale:
            # The caller's rows are committed, so it must not be told that they failed.
            with suppress(OperationalError), self._engine.begin() as connection:
                connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(stale)}")

    def _count(self, context: Any, **_: object) -> None:
        if context.isinsert:
            table, rows = context.compiled.statement.table.name, context.compiled_parameters
            key = (table, rows[0].get("site"))
            with self._lock:
                before = self._inserted[key] // _ROWS_WORTH_IT
                self._inserted[key] += len(rows)
                if (self._inserted[key] // _ROWS_WORTH_IT).bit_length() > before.bit_length():
                    self._stale.add(table)


# Defaults for what the URL doesn't say. They notice a server that vanished without a word.
_CONNECTION = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "120000"}
_SESSION = {
    # So the server frees the locks of a machine that vanished.
    "tcp_keepalives_idle": 30,
    "tcp_keepalives_interval": 10,
    # Every frequent query reads a few rows by index, and compiling one takes longer than that.
    "jit": "off",
}


class PostgreSQL:
    def __init__(self, url: URL, lock_wait_seconds: float) -> None:
        self._name = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        self._session = _SESSION | {"lock_timeout": int(lock_wait_seconds * 1000)}
        query = {**_CONNECTION, **_client_certificate(), **url.query}
        try:
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg", query=query),
                client_encoding="utf8",
                pool_pre_ping=True,
                max_overflow=-1,
                hide_parameters=True,
            )
        except ImportError:
            raise UserError(
                "PostgreSQL needs its driver. In askedbefore's folder, run "
                "`pip install '.[postgresql]'`."
            ) from None
        # Without its cast to 32 bits, a larger number matches no row, where it would be an error.
        dialect = self.engine.dialect
        dialect.colspecs = {**dialect.colspecs, Integer: Integer}
        event.listen(self.engine, "connect", self._configure)
        self._statistics = PlannerStatistics(self.engine)
        self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        # A writer's view must begin after its wait for the lock, whatever the server's default.
        self._writer = self.engine.execution_options(isolation_level="READ COMMITTED")
        self._held: list[_Lock] = []

    def __str__(self) -> str:
        return str(self._name)

    def prepare(self) -> None:
        with self.read() as connection:
            encoding = connection.scalar(select(func.current_setting("server_encoding")))
        if encoding != "UTF8":
            raise UserError(
                f"The database {self} is in {encoding}, which can't hold every post. "
                "Make one with `createdb --encoding UTF8 --template template0`."
            )

    def read(self) -> Connection:
        return self._reader.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writer.begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(_key("write"))))
            for lock in tuple(self._held):
                lock.hold()
            yield connection
        self._statistics.refresh()

    @contextmanager
    def exclusive(self, name: str, refusal: str) -> Iterator[None]:
        lock = _Lock(self.engine, _key(f"exclusive {name}"), refusal)
        lock.hold()
        self._held.append(lock)
        try:
            yield
        finally:
            self._held.remove(lock)
            lock.release()

    def _configure(self, connection: Any, _: object) -> None:
        from psycopg.types.string import StrDumperUnknown

        class WithoutNul(StrDumperUnknown):
            def dump(self, obj: str) -> Any:
                return super().dump(obj.replace("\0", "\ufffd"))

        connection.adapters.register_dumper(str, WithoutNul)
        for name, value in self._session.items():
            connection.execute("SELECT set_config(%s, %s, false)", (name, str(value)))
        connection.commit()


class _Lock:
    """Lasts as long as its own connection, so a restart of the server frees it.

    Each write therefore takes it again, and is refused while another process has it.
    """

    def __init__(self, engine: Engine, key: int, refusal: str) -> None:
        self._engine = engine.execution_options(isolation_level="AUTOCOMMIT")
        self._key, self._refusal = key, refusal
        self._connection: Connection | None = None
        self._guard = threading.Lock()
        self._released = False

    def hold(self) -> None:
        with self._guard:
            if self._released or self._ask(select(true())):
                return
            self._disconnect()
            self._connection = self._engine.connect()
            if not self._connection.scalar(select(func.pg_try_advisory_lock(self._key))):
                self._disconnect(is_sound=True)
                raise UserError(self._refusal)

    def release(self) -> None:
        with self._guard:
            self._released = True
            self._disconnect(is_sound=self._ask(select(func.pg_advisory_unlock(self._key))))

    def _ask(self, query: Any) -> bool:
        if self._connection and not self._connection.invalidated:
            with suppress(OperationalError):
                return bool(self._connection.scalar(query))
        return False

    def _disconnect(self, is_sound: bool = False) -> None:
        if self._connection:
            if not is_sound:  # It may still hold the lock, so it must not go back to the pool.
                self._connection.invalidate()
            self._connection.close()
            self._connection = None


def _client_certificate() -> dict[str, str]:
    """libpq gives up on TLS if it may not even look for one, as under systemd's ProtectHome.

    By default it then connects unencrypted. So it is sent to look where there can be none.
    """
    try:
        (Path.home() / ".postgresql" / "postgresql.crt").stat()
    except (FileNotFoundError, RuntimeError):  # The second is for a user who has no home.
        return {}
    except OSError:
        return {} if "PGSSLCERT" in os.environ else {"sslcert": f"{os.devnull}/none"}
    return {}


def _key(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)
