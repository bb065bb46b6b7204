"""Delays, caps and digests, and what must not be announced."""

import threading

import pytest
import yaml

from bot.announcing.destinations import destinations
from bot.config import load_settings
from bot.domain import DAY, HOUR, TargetRule, Verdict
from bot.errors import UserError
from bot.jobs.fetching.fetch import fetch_by_id
from bot.sandbox import Fault
from bot.stackexchange.api import throttle
from bot.store.review import outbox, verdicts
from tests.helpers.sites import NOW, SITE
from tests.helpers.stored_rows import set_rule


def test_a_delay_runs_from_when_the_question_was_asked(announcer, database_url):
    announcer.to(delay_minutes=30)
    announcer.flag(10, minutes_ago=40)
    announcer.flag(11, minutes_ago=5)
    announcer.deliver()
    assert announcer.received() == [[10]]
    announcer.wait(25 * 60)
    announcer.deliver()
    assert announcer.received() == [[10], [11]]


def test_a_threshold_is_on_the_chance_that_messages_show(announcer):
    announcer.to(threshold=0.7)
    announcer.flag(10, chance=0.65)
    announcer.flag(11, chance=0.75)
    announcer.deliver()
    assert announcer.received() == [[11]]


@pytest.mark.parametrize(
    "meanwhile", ["closed", "deleted", "target deleted", "blocked", "judged", "old", "unwanted"]
)
def test_what_goes_stale_during_a_delay_is_dropped(announcer, live, meanwhile):
    announcer.to(delay_minutes=30).flag(10)
    announcer.deliver()
    with announcer.database.write() as connection:
        match meanwhile:
            case "closed":
                live.site.close(10, NOW + 99)
            case "deleted" | "target deleted":
                live.site.delete(10 if meanwhile == "deleted" else 1, NOW + 99)
            case "blocked":
                set_rule(connection, SITE, 1, TargetRule.BLOCKED)
            case "judged":
                verdicts.give_verdict(connection, SITE, 10, 1, Verdict.WRONG, "Ann", NOW)
    if meanwhile == "unwanted":
        announcer.to(threshold=0.7)
    announcer.wait(DAY if meanwhile == "old" else HOUR)
    announcer.deliver()
    assert (announcer.received(), announcer.states()) == ([], ["dropped"])


@pytest.mark.parametrize("deleted", [10, 1])
def test_what_was_dropped_for_a_deletion_is_sent_when_the_post_is_back(
    announcer, live, app, deleted
):
    announcer.to().flag(10)
    live.site.delete(deleted, NOW + 99)
    announcer.wait(HOUR)
    announcer.deliver()
    assert announcer.states() == ["dropped"]
    live.site.delete(deleted, None)
    announcer.wait(HOUR)
    fetch_by_id(app.database, app.api, SITE, [deleted])
    announcer.deliver()
    assert announcer.received() == [[10]]


def test_a_room_hears_of_ten_an_hour_unless_the_settings_say_otherwise(announcer, live):
    announcer.to(room=1)
    for id_ in range(10, 22):
        announcer.flag(id_)
    announcer.deliver()
    assert len(live.room()) == 10
    announcer.to(room=1, hourly_cap=11).deliver()
    assert len(live.room()) == 11


def test_a_settings_file_can_lift_the_cap(live, tmp_path):
    (file := tmp_path / "config.yaml").write_text(yaml.safe_dump(live.values()))
    (room,) = destinations(load_settings(file), tmp_path, threading.Event())
    assert not room.rules.hourly_cap


def test_a_further_target_is_read_before_it_is_mentioned(announcer, live):
    announcer.to(room=1).flag(10, targets=(1, 2, 3))
    live.site.delete(2, NOW + 99)
    announcer.wait(HOUR)
    announcer.deliver()
    assert "Also: [3](https://askubuntu.com/q/3) (duplicate). Stack" in live.room()[0]


def test_a_question_edited_meanwhile_waits_for_its_new_match(announcer, live):
    announcer.to(delay_minutes=30).flag(10)
    live.site.edit(10, NOW + 99, title="Something else")
    announcer.wait(HOUR)
    announcer.deliver()
    assert announcer.received() == []
    announcer.flag(10, targets=[3])
    announcer.deliver()
    (payload,) = live.sandbox.webhooks.received["team"]
    assert payload["duplicates"][0]["target"]["id"] == 3


def test_one_request_rereads_all_that_is_due_and_nothing_goes_without_it(
    announcer, live, monkeypatch
):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0)
    announcer.to()
    for id_ in (10, 11, 12):
        announcer.flag(id_)
    announcer.wait(HOUR)
    live.sandbox.fail_next(Fault.UNAVAILABLE, times=3)
    with pytest.raises(UserError, match="unavailable"):
        announcer.deliver()
    assert announcer.received() == []
    live.sandbox.requests.clear()
    announcer.deliver()
    assert announcer.received() == [[10], [11], [12]]
    assert [request.path for request in live.sandbox.requests] == ["/questions/1;2;10;11;12"]


def test_a_cap_lets_the_most_confident_through_and_outlives_a_restart(announcer, database_url):
    announcer.to(hourly_cap=2)
    for id_, chance in [(10, 0.5), (11, 0.9), (12, 0.7)]:
        announcer.flag(id_, chance)
    announcer.deliver()
    announcer.wait(HOUR - 600)
    announcer.to(hourly_cap=2).deliver()
    assert announcer.received() == [[11], [12]]
    announcer.wait(600)
    announcer.deliver()
    assert announcer.received() == [[11], [12], [10]]


def test_a_digest_gathers_for_its_period_and_keeps_its_distance(announcer):
    announcer.to(digest_hours=2).flag(10, 0.5)
    announcer.wait(HOUR)
    announcer.flag(11, 0.9)
    announcer.deliver()
    assert announcer.received() == []
    announcer.wait(HOUR)
    announcer.deliver()
    announcer.flag(12, minutes_ago=59)
    announcer.wait(1.5 * HOUR)
    announcer.deliver()
    assert announcer.received() == [[11, 10]]
    announcer.wait(HOUR / 2)
    announcer.deliver()
    assert announcer.received() == [[11, 10], [12]]


def test_a_daily_digest_leaves_before_anything_in_it_is_a_day_old(announcer):
    announcer.to(digest_hours=24, delay_minutes=120)
    for hour in range(48):
        if hour % 6 == 0:
            announcer.flag(10 + hour)
        announcer.wait(HOUR - 60)
        announcer.deliver()
    assert announcer.received() == [[10, 16, 22, 28], [34, 40, 46, 52]]


def test_a_long_digest_takes_several_messages_and_survives_a_failure_between_them(announcer, live):
    announcer.to(digest_hours=1, shape="discord")
    for id_ in range(10, 17):
        announcer.flag(id_, title="*" * 150, author="_" * 40)
    announcer.wait(HOUR)
    received = live.sandbox.webhooks.received["team"]
    live.sandbox.webhooks.faults.choose = lambda _: Fault.CHALLENGE if received else None
    with pytest.raises(UserError, match="HTTP 403"):
        announcer.deliver()
    live.sandbox.webhooks.faults.choose = lambda _: None
    announcer.deliver()
    assert [len(payload["embeds"]) for payload in received] == [5, 2]


def test_a_rejected_or_blocked_further_target_is_not_mentioned(announcer, live):
    announcer.to(room=1).flag(10, targets=(1, 2, 3))
    with announcer.database.write() as connection:
        set_rule(connection, SITE, 2, TargetRule.BLOCKED)
    announcer.deliver()
    assert "Also: [3](https://askubuntu.com/q/3) (duplicate). Stack" in live.room()[0]


def test_what_waits_for_a_removed_destination_is_dropped_after_a_day(announcer):
    announcer.to().flag(10)
    for named, before, state in [
        (["webhook team"], 2**32, "waiting"),
        ([], 0, "waiting"),
        ([], 2**32, "dropped"),
    ]:
        with announcer.database.write() as connection:
            outbox.drop_unconfigured(connection, named, before)
        assert announcer.states() == [state]
