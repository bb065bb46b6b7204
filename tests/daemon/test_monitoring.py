"""Health and metrics, as another process sees them."""

import subprocess
import sys
import time

import pytest
from flask import Flask
from prometheus_client.parser import text_string_to_metric_families

from bot.app import App
from bot.config import Settings
from bot.daemon import steps
from bot.daemon.daemon import Daemon
from bot.daemon.health import problems
from bot.daemon.heartbeat import last_heartbeat
from bot.domain import HOUR
from bot.errors import UserError
from bot.store.content import sites
from bot.store.operating.key_values import KeyValueStore
from bot.web.monitoring import monitoring
from tests.helpers.sites import NEW, SITE, asked_again, demo_history, question, wait_until


@pytest.fixture
def get(database, data):
    """From a server that was told of no site."""
    app = Flask(__name__)
    app.register_blueprint(monitoring(App(database, Settings(), data)))
    return app.test_client().get


@pytest.fixture
def pass_time(monkeypatch):
    def pass_time_(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return pass_time_


def wait_for_pulse(database):
    now = time.time()
    wait_until(lambda: last_heartbeat(database).at > now)


def test_before_any_daemon_only_a_configured_site_is_missed(database, get):
    assert (get("/healthz").status_code, get("/healthz").text) == (200, "ok\n")
    (problem,) = problems(database, Settings(sites=[SITE]))
    assert "Start `bot run`" in problem


@pytest.mark.parametrize(("key", "patience_minutes"), [({}, 15), ({"key": None}, 36)])
def test_polling_stalls_by_the_pace_that_the_quota_sets(
    app_for, database, get, pass_time, key, patience_minutes
):
    Daemon(app_for(api=key, history={"fill": False})).run_once()
    pass_time((patience_minutes - 3) * 60)
    assert get("/healthz").status_code == 200
    pass_time(4 * 60)
    health = get("/healthz")
    assert health.status_code == 503
    assert f"{SITE} has not been polled for" in health.text
    assert "The daemon was stopped" in health.text
    KeyValueStore(database).put("pulse", KeyValueStore(database).get("pulse") | {"running": True})
    assert "it has died" in get("/healthz").text


def test_a_live_daemon_that_cannot_poll_says_why_and_a_restart_hides_nothing(
    live, app, database, get, pass_time
):
    site = live.sandbox.sites.pop(SITE)
    with pytest.raises(UserError):
        Daemon(app).run_once()
    pass_time(HOUR)
    with Daemon(app).running():
        wait_until(lambda: "bad_parameter" in get("/healthz").text)
        assert "Polling has stalled" in get("/healthz").text
        live.sandbox.sites[SITE] = site
        wait_until(lambda: get("/healthz").status_code == 200)


def test_matching_stalls_only_when_a_question_waits_on_it(live, app, database, get, pass_time):
    with Daemon(app).running():
        wait_until(lambda: live.requests("/search/advanced"))
        with database.write() as connection:
            sites.change(connection, SITE, model="gone")
        pass_time(HOUR)
        wait_until(lambda: get("/healthz").status_code == 200)
        live.add(question(1, 0))
        live.sandbox.clock.advance(60)
        wait_until(lambda: f"match {SITE}" in last_heartbeat(database).failing)
        pass_time(HOUR)
        wait_until(lambda: get("/healthz").text.startswith("Matching has stalled"))
        wait_until(lambda: "has 1 waiting" in (text := get("/healthz").text) and "damaged" in text)


def test_a_long_first_embedding_is_no_stall(live, app, database, get, pass_time, monkeypatch):
    answers = []

    def slow_embedding(*_):
        for _ in range(0 if answers else 3):
            pass_time(600)
            yield
            wait_for_pulse(database)
            answers.append(get("/healthz").text)

    monkeypatch.setattr(steps, "embed_history", slow_embedding)
    live.add(question(1, 0.1))
    with Daemon(app).running():
        wait_until(lambda: len(answers) == 3)
    assert "Matching" not in "".join(answers)


def test_a_destination_that_fails_for_an_hour_is_a_problem(
    live, app, indexed_history, database, get, pass_time
):
    live.add(*demo_history()[0], asked_again())
    live.sandbox.chat.challenge_logins = True
    with Daemon(app).running():
        wait_until(lambda: f"announce {live.url}/rooms/1" in last_heartbeat(database).failing)
        assert get("/healthz").status_code == 200
        pass_time(HOUR)
        wait_until(
            lambda: "/rooms/1 has failed for 60 minutes. The chat login" in get("/healthz").text
        )
    restarted = time.time()
    with Daemon(app).running():
        wait_for_pulse(database)
        assert (
            last_heartbeat(database).failing[f"announce {live.url}/rooms/1"][0] < restarted - HOUR
        )


def test_metrics_count_what_the_database_holds(live, app, indexed_history, get, pass_time):
    live.add(*demo_history()[0], asked_again(), question(NEW + 1, 0.01, " "))
    Daemon(app).run_once()

    def read():
        families = text_string_to_metric_families(get("/metrics").text)
        return {
            (sample.name.removeprefix("askedbefore_"), *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
        }

    assert (
        read().items()
        >= {
            ("healthy",): 1,
            ("unmatched_questions", SITE): 0,
            ("set_aside_questions", SITE): 1,
            ("queued_questions", SITE): 1,
            ("announcements", f"{live.url}/rooms/1", "sent"): 1,
            ("quota_remaining",): 10**8 - len(live.sandbox.requests),
        }.items()
    )
    pass_time(HOUR)
    assert read()["healthy",] == 0


def test_judging_health_loads_no_torch():
    code = "import sys, bot.web.monitoring; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
