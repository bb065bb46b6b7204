"""A room or a webhook in trouble gets each message at most once."""

import logging
import socket
import time
import traceback
from contextlib import suppress
from dataclasses import asdict

import pytest

from bot.config import Settings
from bot.daemon.health import problems
from bot.daemon.heartbeat import Heartbeat
from bot.domain import HOUR
from bot.sandbox import ChatUser, Fault
from bot.stackexchange.chat import room
from bot.stackexchange.posting import MaybePosted, PostingError, Throttled
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import outbox
from tests.helpers.sites import everything, wait_until

LOST_REPLIES = [Fault.HANG, Fault.DRIP, Fault.BROKEN_OFF, Fault.OVERSIZED]


@pytest.mark.parametrize("fault", LOST_REPLIES)
def test_a_webhook_whose_reply_is_lost_is_not_posted_again(announcer, live, fault):
    announcer.timeout = 0.3
    announcer.to().flag(10)
    live.sandbox.webhooks.faults.fail_next(fault)
    with pytest.raises(MaybePosted, match="won't be sent again"):
        announcer.deliver()
    wait_until(announcer.received)
    announcer.flag(10)
    announcer.deliver()
    assert (announcer.received(), announcer.states()) == ([[10]], ["unknown"])


def test_a_webhook_that_was_under_way_at_a_crash_is_not_posted_again(announcer):
    announcer.to().flag(10)
    with announcer.database.write() as connection:
        outbox.move(connection, outbox.unfinished(connection, "webhook team"), outbox.State.SENDING)
    announcer.deliver()
    assert (announcer.received(), announcer.states()) == ([], ["unknown"])


def test_a_message_that_met_a_server_error_is_sent_again(announcer, live):
    announcer.to().flag(10)
    live.sandbox.webhooks.faults.fail_next(Fault.BAD_GATEWAY)
    with pytest.raises(PostingError, match="HTTP 502"):
        announcer.deliver()
    announcer.deliver()
    assert (announcer.received(), announcer.states()) == ([[10]], ["sent"])


def test_a_webhooks_rate_limit_is_waited_out(announcer, live):
    announcer.to().flag(10)
    live.sandbox.webhooks.faults.fail_next(Fault.RATE_LIMITED)
    announcer.deliver()
    assert (announcer.received(), live.sandbox.webhooks.waits_ignored) == ([[10]], 0)


def test_a_refused_message_is_tried_again_after_the_others(announcer, live):
    announcer.to().flag(10)
    announcer.flag(11)
    live.sandbox.webhooks.faults.fail_next(Fault.CHALLENGE)
    with pytest.raises(PostingError, match=r"HTTP 403\. Check announce\.team"):
        announcer.deliver()
    announcer.deliver()
    assert announcer.received() == [[11], [10]]


@pytest.mark.parametrize("query", ["", "?wait=false&thread_id=5"])
def test_a_message_that_discord_does_not_save_is_sent_again(announcer, live, query):
    announcer.to(shape="discord", webhook=f"{live.url}/hooks/team{query}").flag(10)
    live.sandbox.webhooks.unsaved.add("team")
    with pytest.raises(PostingError, match="refused"):
        announcer.deliver()
    live.sandbox.webhooks.unsaved.clear()
    announcer.deliver()
    assert (len(live.sandbox.webhooks.received["team"]), announcer.states()) == (1, ["sent"])


def test_a_webhooks_address_is_in_no_error_log_or_row(announcer, live, caplog):
    caplog.set_level(logging.DEBUG)
    live.sandbox.webhooks.removed.add("hunter2")
    announcer.to().flag(10)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for server, words in [(live.url, "HTTP 404"), (closed, "can't be reached")]:
            with pytest.raises(PostingError, match=words) as failure:
                announcer.to(webhook=f"{server}/hooks/hunter2").deliver()
            told = "".join(traceback.format_exception(failure.value, limit=0))
            assert "hunter2" not in told + caplog.text + str(everything(announcer.database))
    assert announcer.states() == ["due"]


@pytest.mark.parametrize("fault", [*LOST_REPLIES, Fault.HTML, Fault.BAD_GATEWAY])
@pytest.mark.parametrize("digest", [{}, {"digest_hours": 1}])
def test_a_chat_message_of_unknown_fate_is_sent_again_only_if_it_is_not_in_the_room(
    announcer, live, fault, digest
):
    announcer.timeout = 0.3 if fault in (Fault.HANG, Fault.DRIP) else 30
    announcer.to(room=1, **digest)
    for id_ in (10, 11)[: 1 + len(digest)]:
        announcer.flag(id_, title="See https://askubuntu.com/q/77")
    announcer.wait(HOUR)
    wait_until(lambda: signs_in(announcer))
    live.sandbox.chat.faults.fail_next(fault)
    with pytest.raises(MaybePosted):
        announcer.deliver()
    wait_until(lambda: live.room() or fault is Fault.BAD_GATEWAY)
    live.sandbox.chat.say(1, ChatUser(7, "Ann"), "Chat hides only a repeat of the last message.")
    announcer.timeout = 30
    announcer.to(room=1, **digest).deliver()
    assert len(live.room()) == 2
    assert set(announcer.states()) == {"sent"}


def signs_in(announcer):
    with suppress(PostingError):  # The short timeout may be too short on a busy machine.
        return announcer.destination.chat.account.user_id()


def test_a_409_that_names_no_wait_is_a_pause_and_costs_no_login(announcer, live, monkeypatch):
    announcer.to(room=1).flag(10)
    announcer.destination.chat.account.user_id()
    live.sandbox.chat.faults.fail_next(Fault.CONFLICT, times=7)
    with pytest.raises(Throttled) as pause:
        announcer.destination.chat.send("One")
    assert pause.value.retry_in == 10
    assert announcer.destination.chat.account.quiet_until > time.monotonic()
    announcer.destination.chat.account.quiet_until = 0  # As if the pause were over.
    monkeypatch.setattr(room, "_UNNAMED_WAIT_SECONDS", 0)
    with pytest.raises(Throttled):  # so that `run --once` ends
        announcer.deliver()
    announcer.deliver()
    assert (len(live.room()), live.sandbox.chat.logins) == (1, 1)


def test_the_wait_that_chat_names_is_kept(announcer, live):
    live.sandbox.rules.chat_seconds_between_messages = 2
    announcer.to(room=1).flag(10)
    announcer.flag(11)
    announcer.deliver()
    assert (len(live.room()), live.sandbox.chat.waits_ignored) == (2, 0)


@pytest.mark.usefixtures("database_url")
@pytest.mark.parametrize(("hours", "since"), [(1, "61 minutes"), (25, "25 hours")])
def test_a_webhook_that_confirms_nothing_is_a_problem(announcer, live, hours, since):
    def health_after_posting(id_):
        announcer.flag(id_)
        with suppress(MaybePosted):
            announcer.deliver()
        return "".join(problems(announcer.database, Settings()))

    announcer.to()
    KeyValueStore(announcer.database).put(
        "pulse", asdict(Heartbeat(time.time(), True, 60, 0, {}, {}, {}))
    )
    live.sandbox.webhooks.faults.fail_next(Fault.BROKEN_OFF, times=2)
    assert health_after_posting(10) == ""
    announcer.wait(hours * HOUR + 60)
    assert f"webhook team has failed for {since}" in health_after_posting(11)
    assert health_after_posting(12) == ""
