"""`bot run` as a real process, among signals, other commands, and a failing disk or database."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
import requests
import yaml

from bot.config import Settings
from bot.daemon.health import problems
from bot.sandbox import Fault
from bot.store.content import sites
from bot.store.engine.database import open_database
from bot.store.operating.key_values import KeyValueStore
from models.encoder.published import DEFAULT_ENCODER
from models.manifest import SHIPPED
from tests.helpers.databases import PASSWORD, fresh_database
from tests.helpers.failures import take_sigterm_in_another_thread, wait_little_for_locks
from tests.helpers.sites import (
    LOCK_AGAIN,
    LOCK_BODY,
    NEW,
    SITE,
    answer,
    asked_again,
    demo_history,
    question,
    rows,
    wait_until,
    write_dump,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits another process"),
]


@pytest.fixture
def daemon(live, start, indexed_history, request):
    live.add(*demo_history()[0])
    process = start("run", first=getattr(request, "param", None))
    wait_until(lambda: process.address and live.requests("/questions"))
    return process


def ask(live, id_):
    live.add(asked_again(id_, -0.0001))
    live.sandbox.clock.advance(60)


def test_sigterm_while_the_models_are_imported_exits_0(live, tmp_path, data):
    config = tmp_path / "run.yaml"
    config.write_text(yaml.safe_dump(live.values(web={"port": 0})))
    command = [sys.executable, "-m", "bot", "--config", config, "--data", data, "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until((data / "askedbefore.db").exists)
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=300)[1]
    assert process.returncode == 0


@pytest.mark.parametrize("hung", ["the first request", "a poll"])
def test_sigterm_does_not_wait_for_a_reply_that_never_ends(live, start, hung):
    drips = "site" if hung == "the first request" else "fromdate"
    live.sandbox.faults.choose = lambda params: Fault.DRIP if drips in params else None
    process = start("run", api={"timeout_seconds": 3600})
    wait_until(lambda: any(request.fault for request in live.sandbox.requests))
    assert process.end(signal.SIGTERM) == 0
    assert "Traceback" not in process.output


@pytest.mark.parametrize("daemon", [take_sigterm_in_another_thread], indirect=True)
def test_sigterm_ends_it_whichever_thread_takes_it(live, daemon):
    wait_until(lambda: len(live.requests("/questions")) > 10)
    assert daemon.end(signal.SIGTERM, seconds=120) == 0


def test_a_single_cycle_that_is_stopped_does_not_exit_0(live, start):
    live.sandbox.faults.choose = lambda _: Fault.DRIP
    process = start("run", "--once")
    wait_until(lambda: live.sandbox.requests)
    assert process.end(signal.SIGTERM) == 143


def test_its_training_ends_when_it_is_killed(daemon, database, tmp_path):
    # The training will wait for ever for its settings, and hold the pipe open while it lives.
    (config,) = tmp_path.glob("*.yaml")
    config.unlink()
    os.mkfifo(config)
    # The daemon notes its own start, and could write that over the date set here.
    wait_until(lambda: KeyValueStore(database).get(f"last retraining {SITE}"))
    KeyValueStore(database).put(f"last retraining {SITE}", 0)
    with config.open("wb", buffering=0) as pipe:
        daemon.end(signal.SIGKILL)
        with pytest.raises(BrokenPipeError):
            wait_until(lambda: not pipe.write(b" "))


def test_import_and_backfill_run_beside_it_and_a_second_daemon_is_refused(
    live, daemon, start, database, tmp_path
):
    live.sandbox.rules.backoff_every, live.sandbox.rules.backoff_seconds = 10, 1
    posts, links = demo_history()
    older = [question(id_, 2000) for id_ in range(5000, 5040)]
    dump = write_dump(tmp_path / "larger", [*posts, *older], links)
    beside = [
        start("import", dump, "--site", SITE),
        start(
            "backfill",
            "--site",
            SITE,
            "--since",
            "2025-04-01",
            "--until",
            "2025-05-25",
        ),
        start("run"),
    ]
    ask(live, NEW)
    assert [process.end() for process in beside] == [0, 0, 1], [one.output for one in beside]
    assert "Error: Another daemon is using" in beside[2].output
    wait_until(live.room)
    assert daemon.end(signal.SIGTERM) == 0
    assert rows(
        database, "SELECT count(*) FROM vectors WHERE question_id BETWEEN 5000 AND 5039"
    ) == [(40,)]
    assert rows(database, "SELECT count(*) > 1, count(error) FROM matches") == [(True, 0)]
    assert len(live.room()) == 1
    assert not any(request.broke_backoff for request in live.sandbox.requests)
    assert "Traceback" not in daemon.output


@pytest.mark.parametrize("daemon", [wait_little_for_locks], indirect=True)
def test_it_outlasts_a_locked_database_a_full_disk_and_a_damaged_model(
    live, daemon, database, data
):
    def recovers(number):
        wait_until(lambda: len(live.room()) == number)

    def failing_steps():
        return requests.get(f"{daemon.address}/metrics", timeout=120).text

    with closing(sqlite3.connect(str(database), timeout=120)) as other:
        other.execute("BEGIN IMMEDIATE")
        earlier = len(daemon.output)  # On a busy machine its threads also lock each other out.
        ask(live, NEW)
        wait_until(lambda: "database is locked" in daemon.output[earlier:])
        assert requests.get(f"{daemon.address}/healthz", timeout=120).text == "ok\n"
        assert live.room() == []
    recovers(1)

    # No file may grow or be written, the log included, which is how a full disk looks.
    usual = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    ask(live, NEW + 1)
    time.sleep(2)
    assert len(live.room()) == 1
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, usual)
    recovers(2)

    folder = shutil.copytree(SHIPPED, data / "models" / SITE / "copy")
    (folder / "asim.safetensors").write_bytes((SHIPPED / "asim.safetensors").read_bytes()[:999])
    with database.write() as connection:
        sites.change(connection, SITE, model="copy")
    ask(live, NEW + 2)
    wait_until(lambda: f'step="match {SITE}"' in failing_steps() and "damaged" in daemon.output)
    shutil.copy(SHIPPED / "asim.safetensors", folder)
    recovers(3)

    assert daemon.end(signal.SIGTERM) == 0
    assert rows(database, "SELECT count(*), count(error) FROM matches") == [(3, 0)]
    assert rows(database, "PRAGMA integrity_check") == [("ok",)]


def test_it_outlasts_a_restart_of_postgresql(live, start, own_postgresql):
    live.add(question(1, 400, LOCK_AGAIN, body=LOCK_BODY), answer(2, 1, 399))
    with fresh_database(own_postgresql.url) as url, open_database(url) as database:
        settings = {"database_url": url, "announce": {"all": {"room": 2, "threshold": 1e-6}}}
        daemon = start("run", **settings)
        wait_until(lambda: daemon.address and live.requests("/search/advanced"))
        own_postgresql.stop("immediate")
        try:
            ask(live, NEW)
            wait_until(lambda: "The database failed" in daemon.output)
            health = requests.get(f"{daemon.address}/healthz", timeout=120)
            (problem,) = problems(database, Settings())
        finally:
            own_postgresql.start()
        assert (health.status_code, "database" in health.text) == (503, True)
        assert "database can't be read" in problem
        wait_until(lambda: live.sandbox.chat.messages(2))
        assert start("run", **settings).end() == 1
        assert daemon.end(signal.SIGTERM) == 0
    assert PASSWORD not in daemon.output + health.text + problem


@pytest.mark.parametrize("file", sorted(file.name for file in SHIPPED.iterdir()))
@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_a_damaged_model_is_refused_at_the_start(
    bot, indexed_history, database, data, file, damage
):
    path = shutil.copytree(SHIPPED, data / "models" / SITE / "copy") / file
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with database.write() as connection:
        sites.change(connection, SITE, model="copy")
    refusal = bot("run", web={"port": 0})
    assert (refusal.code, refusal.err.count("\n")) == (1, 1)
    assert "--rollback" in refusal.err


@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_a_damaged_index_is_rebuilt(live, start, indexed_history, app, data, damage):
    app.index(SITE).save()
    (file,) = (data / "indexes").glob("*.index")
    if damage == "truncated":
        file.write_bytes(file.read_bytes()[:5000])
    else:
        file.unlink()
    live.add(*demo_history()[0], asked_again())
    assert start("run", "--once").end() == 0
    assert "/q/1)" in live.room()[0]


def test_another_encoders_model_is_refused_at_the_start(start, indexed_history, database, data):
    path = shutil.copytree(SHIPPED, data / "models" / SITE / "copy") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"encoder": "another/one"}))
    with database.write() as connection:
        sites.change(connection, SITE, model="copy")
    process = start("run", model={"encoder": DEFAULT_ENCODER})
    assert process.end() == 1
    assert "fitted for the encoder another/one" in process.output
