"""The API's waits last as long as was asked, whatever happens to the machine's clock."""

import time
from types import SimpleNamespace

import pytest

from bot.domain import DAY, HOUR
from bot.stackexchange import deadlines
from bot.stackexchange.api.throttle import ApiUnavailable, Quota, Throttle
from bot.store.operating.key_values import KeyValueStore

YEARS = 1000 * DAY


@pytest.fixture
def machine(monkeypatch, database):
    start, it = time.time(), SimpleNamespace(passed=0, error=0)
    monkeypatch.setattr(time, "time", lambda: start + it.passed + it.error)
    monkeypatch.setattr(deadlines, "_uptime", lambda: it.passed)
    it.reboot = lambda: monkeypatch.setattr(deadlines, "_BOOT", "another")
    it.throttle = lambda: Throttle(KeyValueStore(database), "api", True, patience_seconds=0)
    return it


def is_held(machine):
    try:
        with machine.throttle().turn("/questions"):
            return False
    except ApiUnavailable:
        return True


@pytest.mark.parametrize("error", [-YEARS, -2 * HOUR, 2 * HOUR, YEARS])
def test_a_wait_ends_on_time_when_the_clock_is_set(machine, error):
    machine.throttle().back_off("/questions", 5 * HOUR, "why")
    machine.passed, machine.error = 4 * HOUR, error
    assert is_held(machine)
    machine.passed = 5 * HOUR + 10
    assert not is_held(machine)


@pytest.mark.parametrize(("error", "held"), [(0, True), (-YEARS, False)])
def test_a_wait_outlasts_a_reboot_but_does_not_start_again(machine, error, held):
    machine.throttle().hold(5 * HOUR, "why")
    machine.passed, machine.error = 4 * HOUR, error
    machine.reboot()
    assert is_held(machine) is held


def test_a_wait_that_has_ended_stays_ended(machine):
    machine.throttle().hold(5 * HOUR, "why")
    machine.passed = 6 * HOUR
    assert not is_held(machine)
    machine.error = -3 * HOUR
    machine.reboot()
    assert not is_held(machine)


def test_a_wait_that_the_first_release_stored_is_kept(machine, database):
    hold = {"until": time.time() + 60, "seconds": 600, "reason": "why"}
    KeyValueStore(database).put("hold quota api keyed", hold)
    assert is_held(machine)
    machine.passed = 61
    assert not is_held(machine)


def test_a_spent_quota_is_not_believed_for_years(machine):
    machine.throttle().note_quota(300, 5)
    machine.passed, machine.error = DAY, -YEARS
    assert machine.throttle().quota() == Quota(300, 300)
