"""Transactions and locks, which must mean the same on SQLite and PostgreSQL."""

import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from sqlalchemy import make_url
from sqlalchemy.exc import OperationalError

from bot.errors import UserError
from bot.store.content import links, sites
from bot.store.engine import database as database_module
from bot.store.engine.database import Database, open_database
from bot.store.operating.key_values import KeyValueStore
from tests.helpers.databases import PASSWORD, Server, fresh_database
from tests.helpers.sites import NOW, ROOT, SITE, closure, rows

HOLD = """
import sys
from bot.store.engine.database import Database
with Database(sys.argv[1]).exclusive("daemon", "taken"):
    print("held", flush=True)
    input()
"""


@pytest.fixture
def database(database_url):
    with open_database(database_url) as opened:
        with opened.write() as connection:
            sites.add(connection, SITE)
        yield opened


@pytest.fixture
def restartable_url(own_postgresql):
    with fresh_database(own_postgresql.url) as url:
        yield url


def is_free(database):
    with suppress(UserError), database.exclusive("daemon", "taken"):
        return True
    return False


def test_a_reader_keeps_its_view_while_another_writes(database):
    with database.read() as reader:
        assert sites.get(reader, SITE).revision == 0
        with database.write() as writer:
            sites.next_revision(writer, SITE)
        assert sites.get(reader, SITE).revision == 0
    with database.read() as reader:
        assert sites.get(reader, SITE).revision == 1


def test_writers_take_turns(database):
    def count(_):
        with database.write() as connection:
            sites.change(connection, SITE, size=(sites.get(connection, SITE).size or 0) + 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count, range(60)))
    with database.read() as connection:
        assert sites.get(connection, SITE).size == 60


def test_a_writer_gives_up_on_a_locked_database_and_works_afterwards(
    database, database_url, monkeypatch
):
    monkeypatch.setattr(database_module, "_LOCK_WAIT_SECONDS", 0.05)
    with open_database(database_url) as other:
        with database.write(), pytest.raises(OperationalError, match="lock"):
            KeyValueStore(other).put("key", 1)
        KeyValueStore(other).put("key", {"text": "\0"})
    assert KeyValueStore(database).get("key") == {"text": "\0"}


def test_one_process_holds_a_name_until_it_is_killed(database, database_url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLD, database_url], **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        with pytest.raises(UserError, match="taken"), database.exclusive("daemon", "taken"):
            pass
        with database.exclusive("another", "taken"):
            holder.kill()
    deadline = time.monotonic() + 120
    while not is_free(database):  # The server needs a moment to notice.
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert is_free(database)


def test_a_lock_is_taken_again_after_the_server_restarts(own_postgresql, restartable_url):
    with open_database(restartable_url) as first, open_database(restartable_url) as second:
        with first.exclusive("daemon", "taken"):
            own_postgresql.stop()
            try:
                with pytest.raises(OperationalError):
                    KeyValueStore(first).put("key", 0)
            finally:
                own_postgresql.start()
            # Whoever took it in the meantime is the only one to write.
            with second.exclusive("daemon", "taken"), pytest.raises(UserError, match="taken"):
                KeyValueStore(first).put("key", 1)
            KeyValueStore(first).put("key", 2)
            with pytest.raises(UserError, match="taken"), second.exclusive("daemon", "taken"):
                pass
        assert KeyValueStore(second).get("key") == 2


def test_the_planner_learns_of_a_new_site_beside_a_larger_one(postgresql_url):
    with open_database(postgresql_url) as database:
        for site, count in (("large", 3000), ("small", 260)):
            with database.write() as connection:
                links.save(connection, site, [closure(id_, 1) for id_ in range(count)], NOW)
        ((plan,),) = rows(
            database, "EXPLAIN (FORMAT JSON) SELECT 1 FROM links WHERE site = 'small'"
        )
    assert plan[0]["Plan"]["Plan Rows"] == 260


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg"])
def test_each_spelling_opens_and_none_shows_the_password(restartable_url, scheme):
    url = restartable_url.replace("postgresql", scheme, 1) + f"?password={PASSWORD}"
    with open_database(url) as database:
        assert str(database) == restartable_url.replace(f":{PASSWORD}", "")


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}x"), "authentication failed"),
        (lambda url: url.replace(PASSWORD, f"x@{PASSWORD}"), "%40"),
        (lambda url: url.replace(PASSWORD, f"x@y/{PASSWORD}"), "%40"),
        (lambda url: url.replace("@", "/"), "can't be read"),
        (lambda url: f"{url}_gone", "does not exist"),
        (lambda url: f"{url}?colour=red", "colour"),
    ],
)
def test_a_mistaken_url_is_explained_without_its_password(own_postgresql, mistake, complaint):
    with pytest.raises(UserError, match=complaint) as refused:
        Database(mistake(own_postgresql.url))
    assert PASSWORD not in str(refused.value)


def test_postgresql_is_encrypted_though_the_home_folder_is_shut(tmp_path, monkeypatch):
    # Root may enter any folder, but a link to itself stops libpq in the same way.
    (home := tmp_path / "home").symlink_to(home)
    with tempfile.TemporaryDirectory(prefix="askedbefore-postgresql-") as folder:
        server = Server(Path(folder))
        try:
            server.offer_tls()
            monkeypatch.setenv("HOME", str(home))
            for options in ("", "?sslmode=require"):
                with open_database(server.url + options) as database:
                    encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
                    assert rows(database, encrypted) == [(True,)]
        finally:
            server.stop("immediate")


def test_no_statement_needs_a_newer_sqlite_than_rhel_9_has():
    newer = re.compile(r"\.returning\(|\bRETURNING\b|DROP COLUMN|op\.drop_column\(")
    files = [file for name in ("bot", "migrations") for file in (ROOT / name).rglob("*.py")]
    assert [file for file in files if newer.search(file.read_text(encoding="utf-8"))] == []


def test_a_database_that_cannot_hold_every_character_is_refused(own_postgresql):
    with (
        fresh_database(own_postgresql.url, "ENCODING LATIN1 TEMPLATE template0") as url,
        pytest.raises(UserError, match="is in LATIN1"),
    ):
        Database(url)


def test_a_missing_driver_names_the_extra(own_postgresql, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(UserError, match=r"pip install '\.\[postgresql\]'"):
        Database(make_url(own_postgresql.url))
