"""Whole cycles of the daemon, with the real encoder and the shipped model."""

import signal
import time

import pytest
import requests

from bot.daemon.daemon import Daemon
from bot.domain import DAY, HOUR
from bot.errors import UserError
from bot.sandbox import Fault, PlayedSite
from tests.helpers.sites import (
    LOCK_AGAIN,
    NEW,
    NOW,
    SITE,
    asked_again,
    demo_history,
    question,
    rows,
    wait_until,
)


@pytest.fixture
def cycle(live, app_for, indexed_history):
    """Each call is a restart, a minute later on the site."""
    live.add(*demo_history()[0])

    def run_once(**sections):
        live.sandbox.clock.advance(60)
        Daemon(app_for(**sections)).run_once()

    return run_once


def test_a_duplicate_is_matched_once_and_announced_once(live, cycle, database):
    live.add(asked_again(), question(NEW + 1, 0.01, "Which lens suits bird photography?"))
    cycle()
    cycle()
    matched = rows(database, "SELECT question_id, flagged FROM matches ORDER BY question_id")
    assert matched == [(NEW, True), (NEW + 1, False)]
    (message,) = live.room()
    (target,) = rows(database, f"SELECT target_id FROM suggestions WHERE question_id = {NEW}")[0]
    assert f"/q/{NEW})" in message
    assert f"/q/{target})" in message
    assert "lock" in live.site.questions[target].title


def test_an_edit_is_matched_again_but_not_announced_again(live, cycle, database):
    live.add(asked_again())
    cycle()
    live.site.edit(NEW, NOW + 100, title=f"{LOCK_AGAIN} again")
    cycle()
    assert rows(database, "SELECT count(DISTINCT text_hash), sum(flagged) FROM matches") == [(2, 2)]
    assert len(live.room()) == 1


@pytest.mark.parametrize("reason", ["closed", "old"])
def test_a_closed_or_day_old_question_is_flagged_but_not_announced(live, cycle, database, reason):
    live.add(asked_again(days_ago=1.1 if reason == "old" else 0.01))
    if reason == "closed":
        live.site.close(NEW, NOW)
    cycle()
    assert rows(database, "SELECT flagged FROM matches") == [(True,)]
    assert live.room() == []


@pytest.mark.parametrize("meanwhile", [None, "closed", "target deleted", "blocked", "judged"])
def test_an_announcement_waits_out_a_chat_failure_unless_it_goes_stale(
    live, cycle, database, bot, meanwhile
):
    live.add(asked_again())
    live.sandbox.chat.challenge_logins = True
    with pytest.raises(UserError, match="CAPTCHA"):
        cycle()
    live.sandbox.chat.challenge_logins = False
    ((target,),) = rows(database, "SELECT target_id FROM suggestions WHERE rank = 1")
    match meanwhile:
        case "closed":
            live.site.close(NEW, NOW + 60)
        case "target deleted":
            live.site.delete(target, NOW + 60)
        case "blocked":
            bot("targets", "--site", SITE, "--block", target)
        case "judged":
            bot("verdict", "--site", SITE, NEW, target, "wrong")
        case None:
            bot("backfill", "--site", SITE, "--since", "2025-06-30", "--offline", "--hindsight")
    live.sandbox.clock.advance(HOUR)
    cycle()
    assert len(live.room()) == (0 if meanwhile else 1)


def test_a_message_whose_reply_was_lost_is_not_sent_again(live, cycle, database):
    live.add(asked_again())
    live.sandbox.chat.lose_next_reply()
    with pytest.raises(UserError, match="HTTP 500"):
        cycle()
    cycle()
    (message,) = live.sandbox.chat.messages(1)
    assert rows(database, "SELECT state, message_id FROM outbox") == [("sent", message.id)]


def test_chats_throttle_is_waited_out(live, cycle):
    live.sandbox.rules.chat_seconds_between_messages = 1
    live.add(asked_again(), asked_again(NEW + 1, 0.005))
    cycle()
    assert len(live.room()) == 2


def test_a_daily_budget_is_never_passed(live, cycle, database):
    live.add(*(asked_again(NEW + step, 0.01 + step / 1000) for step in range(4)))
    cycle(flagging={"daily_budget": 2})
    assert rows(database, "SELECT count(*), sum(flagged) FROM matches") == [(4, 2)]
    assert len(live.room()) == 2


def test_one_sites_trouble_does_not_stop_another(live, cycle):
    live.add(asked_again())
    with pytest.raises(UserError, match="bad_parameter"):
        cycle(sites=["nosuchsite", SITE])
    assert len(live.room()) == 1


def test_a_question_without_text_is_set_aside(live, cycle, database):
    live.add(question(NEW, 0.01, " "))
    cycle()
    assert rows(database, "SELECT error FROM matches") == [("the question has no text",)]


def test_history_leaves_polling_its_share_of_a_keyless_quota(live, app_for, database):
    live.add(*(question(id_, 100 + id_, "x") for id_ in range(1, 1500)))
    live.site.close(1, NOW, [2])  # The FAQ comes first, and would be empty.
    live.sandbox.rules.keyless_quota = 20
    daemon = Daemon(app_for(api={"key": None}))
    daemon.run_once()
    assert daemon.pace().quota.remaining == 13
    assert 0 < rows(database, "SELECT count(*) FROM questions")[0][0] < 1499


def test_a_restart_does_not_poll_before_its_time(live, app_for):
    for _ in range(2):
        with Daemon(app_for(api={"key": None}, history={"fill": False})).running():
            wait_until(lambda: len(live.requests("/questions")) >= 2)
            time.sleep(0.3)
    assert len(live.requests("/questions")) == 2  # the site's size, and one poll


def test_a_site_added_later_gets_its_history_before_it_is_matched(live, cycle, app_for, database):
    cycle()
    live.sandbox.sites["superuser"] = PlayedSite("superuser", [question(1, 400), question(2, 1)])
    with Daemon(app_for(sites=[SITE, "superuser"])).running():
        wait_until(lambda: rows(database, "SELECT id FROM matches"))
    assert rows(database, "SELECT site, target_id FROM suggestions") == [("superuser", 1)]


def test_bot_run_fills_its_own_history_posts_serves_and_stops_cleanly(live, start, bot):
    posts, links = demo_history()
    live.add(*posts, asked_again())
    for link in links:
        if link.kind == "duplicate":
            live.site.close(link.source_id, link.created_at, [link.target_id])
    live.sandbox.fail_next(Fault.UNAVAILABLE)
    process = start("run")
    wait_until(lambda: process.address and live.room())
    assert LOCK_AGAIN in requests.get(process.address, timeout=30).text
    assert "Another daemon" in bot("run", "--once").err
    live.site.close(NEW, NOW + 1)
    live.sandbox.clock.advance(DAY)
    wait_until(lambda: LOCK_AGAIN not in requests.get(process.address, timeout=30).text)
    assert process.end(signal.SIGTERM) == 0
    assert len(live.room()) == 1
