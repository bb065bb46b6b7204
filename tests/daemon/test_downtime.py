"""The daemon through downtime, a kill, and one site's trouble."""

import time

import pytest

from bot.daemon import daemon
from bot.daemon.daemon import Daemon
from bot.domain import DAY, HOUR
from bot.errors import UserError
from bot.sandbox import Fault, PlayedSite
from bot.stackexchange import deadlines
from bot.stackexchange.api import throttle, transport
from bot.store.content import sites
from bot.store.operating.key_values import KeyValueStore
from tests.helpers.sites import NEW, SITE, asked_again, demo_history, question, rows, wait_until

LIVE = "SELECT id FROM questions WHERE live"


def test_after_a_week_down_all_is_matched_and_only_the_last_day_announced(
    live, app, indexed_history, database
):
    live.add(*demo_history()[0], asked_again())
    live.sandbox.chat.challenge_logins = True
    with pytest.raises(UserError, match="CAPTCHA"):
        Daemon(app).run_once()
    live.sandbox.chat.challenge_logins = False
    live.add(asked_again(NEW + 1, -2), asked_again(NEW + 2, -6.5))
    live.sandbox.clock.advance(7 * DAY)
    Daemon(app).run_once()
    assert rows(database, "SELECT count(*) FROM matches") == [(3,)]
    announced = "SELECT question_id, state, note FROM outbox ORDER BY id"
    assert rows(database, announced) == [
        (NEW, "dropped", "over a day old"),
        (NEW + 2, "sent", None),
    ]


def test_a_first_start_matches_nothing_until_its_history_has_come(live, app, database, monkeypatch):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0)
    live.add(question(1, 400), question(2, 1))
    searches = iter([Fault.UNAVAILABLE] * 12)
    live.sandbox.faults.choose = lambda asked: next(searches, None) if "closed" in asked else None
    with Daemon(app).running():
        wait_until(lambda: rows(database, "SELECT id FROM matches"))
    assert rows(database, "SELECT target_id FROM suggestions") == [(1,)]


def test_a_question_that_shows_up_days_late_is_caught_by_the_sweep(live, app, database):
    Daemon(app).run_once()
    live.add(question(1, 2))
    for hours, caught in [(11, []), (12, [(1,)])]:
        KeyValueStore(database).put(f"last sweep {SITE}", time.time() - hours * HOUR)
        live.sandbox.clock.advance(60)
        Daemon(app).run_once()
        assert rows(database, LIVE) == caught


@pytest.mark.parametrize("trouble", ["its requests hang", "its model is gone"])
def test_one_sites_trouble_does_not_stall_another(
    live, app_for, indexed_history, database, monkeypatch, trouble
):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0.1)
    monkeypatch.setattr(transport, "UNSEEN_BACKOFF_SECONDS", 0)
    live.add(*demo_history()[0])
    troubled = live.sandbox.sites["crypto"] = PlayedSite("crypto", [question(1, 400)])
    app = app_for(sites=["crypto", SITE], api={"timeout_seconds": 0.5})
    with Daemon(app).running():
        wait_until(lambda: rows(database, "SELECT 1 FROM vectors WHERE site = 'crypto'"))
        if trouble == "its requests hang":
            live.sandbox.faults.choose = lambda asked: (
                Fault.DRIP if asked.get("site") == "crypto" else None
            )
        else:
            with database.write() as connection:
                sites.change(connection, "crypto", model="gone")
        troubled.add(question(2, 0.001))
        live.sandbox.clock.advance(60)
        wait_until(
            lambda: (
                any("crypto" in step for step in KeyValueStore(database).get("pulse")["failing"])
                or live.sandbox.requests[-1].fault
            )
        )
        live.add(asked_again())
        live.sandbox.clock.advance(60)
        wait_until(live.room)
    assert rows(database, "SELECT site, question_id FROM matches") == [(SITE, NEW)]


def test_it_waits_out_an_exhausted_quota(live, app_for, database, monkeypatch):
    monkeypatch.setattr(throttle, "HOUR", 1)
    monkeypatch.setattr(daemon.Pace, "poll_seconds", 0.05)
    live.sandbox.rules.key_quota = 6
    with Daemon(app_for(history={"fill": False})).running():
        wait_until(lambda: any(one.error_id == 502 for one in live.sandbox.requests))
        live.add(question(1, 0))
        live.sandbox.clock.advance(60)
        wait_until(
            lambda: "requests available in" in str(KeyValueStore(database).get("pulse")["failing"])
        )
        assert rows(database, LIVE) == []
        live.sandbox.rules.key_quota = 10**8
        monkeypatch.setattr(deadlines, "_uptime", lambda now=deadlines._uptime: now() + DAY + HOUR)
        wait_until(lambda: rows(database, "SELECT question_id FROM matches") == [(1,)])
