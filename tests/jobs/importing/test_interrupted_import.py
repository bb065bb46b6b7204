"""An import that is killed, or loses its disk or its database, loses nothing."""

import resource
import subprocess
import sys

import pytest

from bot.jobs.importing import dump_import as ingest_module
from bot.jobs.importing.dump_import import ingest
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump
from bot.store.content import sites
from bot.store.engine import database as database_module
from bot.store.engine.database import open_database
from bot.store.operating.key_values import KeyValueStore
from tests.helpers.databases import fresh_database
from tests.helpers.sites import SITE, answer, closure, everything, question, rows, write_dump
from tests.helpers.stored_rows import Meanwhile

# Imports again and again, each time in a process that is killed one commit later than the last.
# Forking saves their start-up. A kill between commits leaves what one just before a commit does.
KILLED = """
import itertools, os, signal, sys
from pathlib import Path
from sqlalchemy import Engine, event
from bot.jobs.importing import dump_import
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump
from bot.store.engine.database import Database

dump_import._BATCH_CHARACTERS = int(sys.argv[3])
for kills in itertools.count():
    if not os.fork():
        commits = itertools.count()
        @event.listens_for(Engine, "commit")
        def die(connection):
            if next(commits) == kills:
                os.kill(os.getpid(), signal.SIGKILL)
        dump = Dump.open(Path(sys.argv[2]))
        dump_import.ingest(Database(sys.argv[1]), "askubuntu", dump, Reporter())
        os._exit(0)
    if (code := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
        print(kills)
        sys.exit(code)
"""
SMALL_BATCH = 150_000


def dump_of(folder, ids):
    posts = [question(id_, 900 - id_, body="<p>Words.</p>" * 500) for id_ in ids]
    answers = [answer(1000 + id_, id_, 900 - id_) for id_ in ids]
    return write_dump(folder, answers + posts, [closure(id_, id_ - 1, 900 - id_) for id_ in ids])


@pytest.fixture
def dump(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest_module, "_BATCH_CHARACTERS", SMALL_BATCH)
    return dump_of(tmp_path / "dump", range(5, 80))


def import_into(url, dump, reporter=None):
    with open_database(url) as database:
        ingest(database, SITE, Dump.open(dump), reporter or Reporter())
        with database.write() as connection:
            sites.change(connection, SITE, uid="the same")
        return everything(database)


@pytest.fixture
def unbroken(dump, tmp_path):
    return import_into(f"sqlite:///{tmp_path}/unbroken.db", dump)


def assert_one_line(code, err, cause):
    assert code == 1
    assert "Traceback" not in err
    assert err.splitlines()[-1].startswith("Error: ")
    assert cause in err.splitlines()[-1]


@pytest.mark.slow
def test_kills_at_every_commit_end_in_the_rows_of_an_unbroken_import(database_url, dump, tmp_path):
    older, unbroken_url = dump_of(tmp_path / "older", range(1, 20)), f"sqlite:///{tmp_path}/u.db"
    for url in (database_url, unbroken_url):
        import_into(url, older)
    command = [sys.executable, "-c", KILLED, database_url, dump, str(SMALL_BATCH)]
    assert int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) >= 7
    with open_database(database_url) as database:
        assert everything(database) == import_into(unbroken_url, dump)
        assert rows(database, "SELECT count(deleted_at) FROM questions") == [(4,)]


def test_a_full_disk_is_one_line_and_the_next_import_finishes(dump, unbroken, data):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    command = [sys.executable, "-m", "bot", "--data", data, "import", dump, "--site", SITE]
    failed = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert_one_line(failed.returncode, failed.stderr, "disk")
    stored = import_into(f"sqlite:///{data}/askedbefore.db", dump)
    # The command stores in larger batches, which shows only in the revisions.
    for table in ("answers", "links", "spans", "cursors"):
        assert stored[table] == unbroken[table]
    assert len(stored["questions"]) == len(unbroken["questions"])


def test_a_locked_database_is_one_line(database_url, database, bot, dump, unbroken, monkeypatch):
    monkeypatch.setattr(database_module, "_LOCK_WAIT_SECONDS", 0.05)
    with database.write():
        failed = bot("import", dump, "--site", SITE)
    assert_one_line(failed.code, failed.err, "lock")
    assert import_into(database_url, dump) == unbroken


def test_another_process_writes_while_an_import_is_under_way(database_url, dump, monkeypatch):
    monkeypatch.setattr(database_module, "_LOCK_WAIT_SECONDS", 0.05)
    seen = set()
    with open_database(database_url) as other:

        def write():
            KeyValueStore(other).put("key", 1)
            seen.update(rows(other, "SELECT count(*) FROM questions")[0])

        import_into(database_url, dump, Meanwhile(write))
    assert any(0 < count < 75 for count in seen)


def test_an_import_outlasts_a_restart_and_says_so_if_the_server_stays_down(
    own_postgresql, bot, dump, unbroken, monkeypatch
):
    with fresh_database(own_postgresql.url) as url:
        crash = Meanwhile(lambda: own_postgresql.stop("immediate"))
        monkeypatch.setattr("bot.cli.import_.TerminalReporter", lambda: crash)
        try:
            failed = bot("import", dump, "--site", SITE, database_url=url)
        finally:
            own_postgresql.start()
        assert_one_line(failed.code, failed.err, "connection")
        steps = iter([lambda: (own_postgresql.stop(), own_postgresql.start())])
        assert import_into(url, dump, Meanwhile(lambda: next(steps, bool)())) == unbroken
