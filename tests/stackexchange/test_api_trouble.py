"""Replies that never end, break off, or are not what was asked for."""

import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.domain import DAY
from bot.jobs.attempts import Retrying
from bot.jobs.fetching.poll import poll
from bot.sandbox import Fault
from bot.stackexchange.api import throttle, transport
from bot.stackexchange.api.site_api import Api
from bot.stackexchange.api.throttle import ApiUnavailable, OutcomeUnknown, Throttle
from bot.stackexchange.posting import PostingError
from bot.store.content import progress
from bot.store.operating.key_values import KeyValueStore
from tests.helpers.sites import NOW, SITE, question, rows, wait_until


@pytest.fixture
def connect(live, database):
    def connect_(patience=0, memory=None, **settings):
        api, store = live.settings(api=settings).api, memory or KeyValueStore(database)
        return Api(api, Throttle(store, api.url, True, patience))

    connect_().by_id(SITE, [1])  # The filter is made before any trouble.
    live.sandbox.requests.clear()
    return connect_


@pytest.fixture
def no_waits(monkeypatch):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0)
    monkeypatch.setattr(transport, "UNSEEN_BACKOFF_SECONDS", 0)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Fault.BROKEN_OFF, "ChunkedEncodingError"),
        (Fault.HTML, "HTTP 200 and no JSON"),
        (Fault.BAD_GATEWAY, "HTTP 502 and no JSON"),
        (Fault.OVERSIZED, "limit of 100 MB"),
    ],
)
def test_an_unreadable_reply_is_treated_as_if_it_held_a_backoff(live, connect, fault, reason):
    live.sandbox.rules.backoff_every = 1
    live.sandbox.fail_next(fault)
    for _ in range(2):
        with pytest.raises(ApiUnavailable, match=f"must wait until.*{reason}"):
            connect().by_id(SITE, [1])
    assert len(live.sandbox.requests) == 1


def test_a_dripping_reply_ends_at_a_deadline_and_leaves_no_thread(live, connect, no_waits):
    before = set(threading.enumerate())
    live.sandbox.fail_next(Fault.DRIP, times=3)
    with pytest.raises(OutcomeUnknown, match=r"unfinished after 0\.9 s|ReadTimeout"):
        connect(timeout_seconds=0.3).by_id(SITE, [1])
    wait_until(lambda: set(threading.enumerate()) <= before)


def test_a_compressed_gigabyte_is_never_unpacked(live, connect, monkeypatch):
    monkeypatch.setattr(transport, "LARGEST_REPLY", 10**6)
    live.sandbox.fail_next(Fault.OVERSIZED)
    tracemalloc.start()
    try:
        with pytest.raises(ApiUnavailable, match="limit of 1 MB"):
            connect().by_id(SITE, [1])
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_a_page_that_repeats_for_ever_ends_the_poll_and_loses_nothing(live, connect, database):
    live.add(*(question(id_, 3 - id_ / 100) for id_ in range(1, 251)))
    polling = live.settings().polling
    live.sandbox.faults.choose = lambda _: Fault.REPEATED_PAGE
    with pytest.raises(ApiUnavailable, match="keeps repeating"):
        poll(database, connect(), polling, SITE, ())
    assert len(live.sandbox.requests) < 10
    with database.read() as connection:
        assert progress.polled_until(connection, SITE, "") == NOW - 2 * DAY
    live.sandbox.faults.choose = lambda _: None
    poll(database, connect(), polling, SITE, ())
    assert rows(database, "SELECT count(*) FROM questions WHERE live") == [(250,)]


def test_a_backoff_is_kept_even_if_it_cannot_be_stored(live, connect, database):
    class FullDisk(KeyValueStore):
        def put(self, key, value):
            if live.sandbox.requests:
                raise OSError(28, "No space left on device")
            super().put(key, value)

    api = connect(memory=FullDisk(database))
    live.sandbox.fail_next(Fault.BACKOFF)
    for _ in range(2):
        with pytest.raises((OSError, ApiUnavailable)):
            api.by_id(SITE, [1])
    assert len(live.sandbox.requests) == 1


def test_two_clients_in_one_process_break_no_backoff_of_each_others(live, connect, monkeypatch):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0.1)
    live.sandbox.rules.backoff_every, live.sandbox.rules.backoff_seconds = 1, 1
    live.sandbox.faults.choose = lambda _: time.sleep(0.2)  # Both would be in flight at once.
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda api: api.by_id(SITE, [1]), [connect(60), connect(60)]))
    assert [request.broke_backoff for request in live.sandbox.requests] == [False, False]


def test_a_failing_step_pauses_alone_and_for_longer_each_time(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    attempt, tried = Retrying(60, threading.Event()), []

    def post():
        tried.append(now[0] / 60)
        raise PostingError("No.")

    for now[0] in range(0, 190 * 60, 60):
        assert (attempt("post", post), attempt("other", max, 1, 2)) == (None, 2)
    assert tried == [0, 1, 3, 7, 15, 31, 63, 123, 183]


ANOTHER_PROCESS = """
import sys
from bot.config import ApiSettings
from bot.jobs.fetching.fetch import connect
from bot.store.engine.database import Database

api = connect(Database(sys.argv[1]), ApiSettings(url=sys.argv[2]))
api.by_id("askubuntu", [1])
"""


def test_nor_do_two_processes(database_url, live, connect, monkeypatch):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0.1)
    live.sandbox.rules.backoff_every, live.sandbox.rules.backoff_seconds = 1, 1
    in_flight, api = threading.Event(), connect(60)

    def delay(_):
        in_flight.set()
        time.sleep(1)

    live.sandbox.faults.choose = delay
    command = [sys.executable, "-c", ANOTHER_PROCESS, database_url, live.settings().api.url]
    with subprocess.Popen(command):
        assert in_flight.wait(300)
        api.by_id(SITE, [1])
    assert [request.broke_backoff for request in live.sandbox.requests] == [False, False]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_command_that_ends_mid_request_leaves_a_wait(live, connect, start, number):
    live.sandbox.rules.backoff_every = 1
    live.sandbox.faults.choose = lambda _: Fault.DRIP
    process = start("backfill", "--site", SITE)
    wait_until(lambda: live.sandbox.requests)
    assert process.end(number) != 0
    with pytest.raises(ApiUnavailable, match=r"must wait until.*cut short"):
        connect().count(SITE)
    assert len(live.sandbox.requests) == 1


def test_a_wait_does_not_grow_when_the_clock_is_set_back(live, connect, monkeypatch):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0.1)
    live.sandbox.rules.backoff_seconds = 1
    live.sandbox.fail_next(Fault.BACKOFF)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() + 30 * DAY)
        connect().by_id(SITE, [1])
    connect(patience=60).by_id(SITE, [1])
    assert [request.broke_backoff for request in live.sandbox.requests] == [False, False]


def test_an_empty_page_that_promises_more_is_not_the_end(live, connect, database):
    polling = live.settings().polling
    poll(database, connect(), polling, SITE, ())
    live.add(*(question(id_, -id_) for id_ in range(1, 7)))
    live.sandbox.clock.advance(7 * DAY)
    live.sandbox.fail_next(Fault.REPEATED_PAGE)
    with pytest.raises(ApiUnavailable, match="empty page"):
        poll(database, connect(), polling, SITE, ())
    poll(database, connect(), polling, SITE, ())
    assert rows(database, "SELECT count(*) FROM questions WHERE live") == [(6,)]


def test_the_sandbox_notices_a_request_during_a_block(live, connect, monkeypatch, no_waits):
    monkeypatch.setattr(Throttle, "hold", lambda *_: None)
    live.sandbox.fail_next(Fault.IP_BLOCKED)
    connect(patience=60).by_id(SITE, [1])
    assert [request.broke_backoff for request in live.sandbox.requests] == [False, True]
