"""The daemon on a machine whose clock is set back or forward. Waking from sleep is the latter."""

import sys
import threading
import time

import pytest
import time_machine

from bot.announcing.destinations import destinations
from bot.config import Settings
from bot.daemon.ages import LastRuns
from bot.daemon.daemon import Daemon
from bot.daemon.health import problems
from bot.daemon.heartbeat import last_heartbeat
from bot.daemon.retrain import Retrainer
from bot.daemon.scheduling import Job, repeating
from bot.daemon.steps import Steps
from bot.domain import DAY, HOUR
from bot.jobs.attempts import NoRetry
from bot.jobs.fetching.fetch import connect
from bot.sandbox import ChatUser
from tests.helpers.announcer import Announcer
from tests.helpers.sites import SITE, asked_again, demo_history, question, rows, wait_until

YEAR = 365 * DAY


@pytest.fixture
def set_clock():
    """By so many seconds, for this process alone."""
    with time_machine.travel(time.time()) as clock:
        yield clock.shift


@pytest.fixture
def pass_time(set_clock, monkeypatch):
    def pass_time_(seconds):
        set_clock(seconds)
        monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + seconds)

    return pass_time_


@pytest.fixture
def health(database):
    return lambda: "\n".join(problems(database, Settings()))


def wait_for_pulse(database):
    for _ in range(2):  # The first may have been under way.
        before = last_heartbeat(database).at
        wait_until(lambda before=before: last_heartbeat(database).at != before)


def test_it_carries_on_through_each_jump(live, app, database, set_clock, health):
    with Daemon(app).running():
        wait_until(lambda: live.requests("/search/advanced"))
        for id_, jump in enumerate([-2 * HOUR, 20 * YEAR, -30 * YEAR], 1):
            set_clock(jump)
            live.add(question(id_, 0))
            live.sandbox.clock.advance(60)
            wait_until(lambda id_=id_: len(rows(database, "SELECT id FROM matches")) == id_)
            wait_until(lambda: not health())


@pytest.mark.parametrize("jump", [-YEAR, YEAR])
def test_it_carries_on_after_a_jump_between_runs(
    live, app_for, indexed_history, set_clock, health, jump
):
    live.add(*demo_history()[0])
    app = app_for(api={"key": None}, history={"fill": False})
    with Daemon(app).running():
        wait_until(lambda: rows(app.database, "SELECT 1 FROM sites WHERE polled_at"))
    set_clock(jump)
    live.add(asked_again())
    live.sandbox.clock.advance(60)
    with Daemon(app).running():
        wait_until(live.room)
        wait_until(lambda: not health())


def test_a_daemon_that_stopped_before_the_clock_was_set_back_is_missed(
    app, set_clock, pass_time, health
):
    Daemon(app).run_once()
    set_clock(-3 * HOUR)
    assert "dated 3 hours ahead" in health()
    pass_time(3 * HOUR)
    assert "has not been polled for 3 hours" in health()


@pytest.mark.parametrize("restarted", [False, True])
def test_setting_the_clock_back_hides_no_stall(live, app, database, set_clock, health, restarted):
    daemon = Daemon(app)
    daemon.run_once()
    del live.sandbox.sites[SITE]
    set_clock(10 * 60)
    if restarted:
        set_clock(-YEAR)
        daemon = Daemon(app)
    with daemon.running():
        wait_for_pulse(database)
        if not restarted:
            set_clock(-YEAR)
        wait_for_pulse(database)
        assert not health()
        set_clock(20 * 60)
        assert "Polling has stalled" in health()


def test_an_interval_keeps_its_length_when_the_clock_is_set_back(database, set_clock, pass_time):
    runs = LastRuns(database)
    runs.note("job")
    for jump in (-HOUR, -YEAR):
        pass_time(11 * HOUR)
        set_clock(jump)
        assert not runs.is_due("job", DAY)
    pass_time(2 * HOUR)
    assert runs.is_due("job", DAY)


def test_retraining_is_not_put_off_by_a_clock_that_was_ahead(app_for, set_clock, caplog):
    app = app_for()
    caplog.set_level("INFO")
    for jump in (YEAR, -YEAR):
        set_clock(jump)
        retrainer = Retrainer(app.database, app.settings, [sys.executable, "-V"])
        retrainer.tend()
        retrainer.stop()
    assert caplog.messages.count(f"Retraining {SITE}.") == 1


def test_the_hours_cap_lasts_an_hour_when_the_clock_is_set_back(live, app_for, set_clock):
    announcer = Announcer(live, app_for).to(hourly_cap=1)
    for id_ in (10, 11):
        announcer.flag(id_)
    announcer.deliver()
    for jump, sent in [(-YEAR, 1), (HOUR + 1, 2)]:
        set_clock(jump)
        announcer.deliver()
        assert len(announcer.received()) == sent


@pytest.mark.parametrize(("slept", "state"), [(0, "sent"), (2 * DAY, "dropped")])
def test_only_the_site_can_say_that_an_announcement_is_too_old(
    live, app_for, set_clock, slept, state
):
    announcer = Announcer(live, app_for).to()
    announcer.flag(10)
    set_clock(2 * DAY)
    live.sandbox.clock.advance(slept)
    announcer.deliver()
    assert announcer.states() == ["waiting"]
    announcer.flag(11)
    announcer.deliver()
    assert announcer.states() == [state, "sent"]


def test_a_question_polled_just_before_a_jump_forward_is_still_announced(
    live, app, indexed_history, database, set_clock
):
    live.add(asked_again())
    api, places = connect(database, app.settings.api), destinations(app.settings, app.data)
    steps = Steps(app, api, places, threading.Event())
    steps.poll(SITE)
    set_clock(YEAR)
    steps.match(NoRetry(), [SITE])
    assert rows(database, "SELECT state FROM outbox") == [("waiting",)]


@pytest.mark.parametrize(("slept", "verdicts"), [(0, [("duplicate",)]), (8 * DAY, [])])
def test_without_commands_replies_are_read_for_a_week_of_the_sites_time(
    live, app_for, database, set_clock, slept, verdicts
):
    announcer = Announcer(live, app_for).to(room=1, commands=False)
    announcer.flag(10)
    announcer.deliver()
    (message,) = live.sandbox.chat.messages(1)
    set_clock(8 * DAY)
    announcer.wait(slept)
    live.sandbox.chat.say(1, ChatUser(7, "Owner", owns_rooms=(1,)), f":{message.id} tp")
    announcer.listen()
    assert rows(database, "SELECT verdict FROM verdicts") == verdicts


def test_a_job_outlives_whatever_it_raises():
    calls = []

    def panic():
        calls.append(1)
        raise BaseException

    with repeating([Job("job", None, 0.01, panic)], threading.Event()):
        wait_until(lambda: len(calls) > 1)
