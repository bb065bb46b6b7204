"""Runs a test on both SQLite and PostgreSQL.

A test that names the fixture `database_url` runs twice, and `app_for`, `database`, `bot`
and `live.values()` follow it. For a whole module:

    pytestmark = pytest.mark.usefixtures("database_url")

Each database is a copy of one that the migrations made, as migrating takes longer than most tests.
The tests start a server of their own, unless TEST_POSTGRESQL_URL names one to make databases on.
"""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from bot.store.engine.database import Database
from tests.helpers.programs import missing

PASSWORD = "hunter2-secret"


class Server:
    """On loopback, with its files in `folder`."""

    def __init__(self, folder):
        found = shutil.which("pg_ctl") or max(
            Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
        )
        if not found:
            missing("PostgreSQL")
        self._programs, self._folder = Path(found).parent, folder
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
        self._run(
            *("initdb", "--no-sync", "--encoding=UTF8", "--no-locale", "--username=bot"),
            *("--auth=password", "--pwfile=password"),
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"postgresql://bot:{PASSWORD}@127.0.0.1:{self._port}/postgres"

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off -c full_page_writes=off"
        self._run("pg_ctl", "start", "--log=log", "--timeout=300", "-o", options)

    def offer_tls(self):
        certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt"
        cluster = self._folder / "cluster"
        subprocess.run(
            [*certify.split(), "-subj", "/CN=127.0.0.1"], cwd=cluster, user=self._user, check=True
        )
        (cluster / "postgresql.auto.conf").write_text("ssl = on\n")
        self.stop()
        self.start()

    def stop(self, mode="fast"):
        if (self._folder / "cluster" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", f"--mode={mode}", "--timeout=300")

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=cluster", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )


@contextmanager
def fresh_database(server_url, options=""):
    if not find_spec("psycopg"):
        missing("psycopg")
    name, url = f"test_{secrets.token_hex(8)}", make_url(server_url)
    admin = create_engine(
        url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT", poolclass=NullPool
    )
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} {options}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        with admin.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def own_postgresql():
    """A server that a test may stop, if it starts it again."""
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="askedbefore-postgresql-") as folder:
        server = Server(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop("immediate")


@pytest.fixture(scope="session")
def postgresql_server_url(request):
    return os.environ.get("TEST_POSTGRESQL_URL") or request.getfixturevalue("own_postgresql").url


@pytest.fixture(scope="session")
def _postgresql_template(postgresql_server_url):
    with fresh_database(postgresql_server_url) as url:
        Database(url).close()
        yield make_url(url).database


@pytest.fixture
def postgresql_url(postgresql_server_url, _postgresql_template):
    with fresh_database(postgresql_server_url, f"TEMPLATE {_postgresql_template}") as url:
        yield url


@pytest.fixture(scope="session")
def _sqlite_template(tmp_path_factory):
    file = tmp_path_factory.mktemp("template") / "askedbefore.db"
    Database(f"sqlite:///{file}").close()
    return file


@pytest.fixture
def make_sqlite(_sqlite_template, data):
    """Gives the data folder a database, unless it has one."""

    def make():
        if not (file := data / _sqlite_template.name).exists():
            data.mkdir(exist_ok=True)
            shutil.copy(_sqlite_template, file)
        return f"sqlite:///{file}"

    return make


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, make_sqlite):
    return make_sqlite() if request.param == "sqlite" else request.getfixturevalue("postgresql_url")


@pytest.fixture(params=["sqlite", "postgresql"])
def unmigrated_url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/askedbefore.db"
    else:
        with fresh_database(request.getfixturevalue("postgresql_server_url")) as url:
            yield url
