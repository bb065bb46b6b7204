import logging
import socket
import time
import traceback

import pytest

from bot.domain import DAY, LinkKind, Span
from bot.sandbox import KEY, Fault
from bot.stackexchange.api import throttle
from bot.stackexchange.api.site_api import Api
from bot.stackexchange.api.throttle import ApiError, ApiUnavailable, Quota, Throttle
from bot.store.operating.key_values import KeyValueStore
from tests.helpers.sites import NOW, SITE, answer, everything, question


@pytest.fixture
def connect(live, database):
    """Each call is a restart: it shares only the database with the clients before it."""

    def connect_(patience=0, **settings):
        api, store = live.settings(api=settings).api, KeyValueStore(database)
        return Api(api, Throttle(store, api.url, bool(api.key), patience))

    return connect_


def ids(pages):
    return {unit.question.id for page in pages for unit in page.units}


def test_the_filter_brings_bodies_answers_and_originals_and_is_made_once(live, connect):
    body = '<p>See <a href="https://askubuntu.com/questions/4/x">this</a> &amp; that</p>'
    live.add(question(1, 9), question(2, 5, "A &amp; B <c>", body=body, views=70), answer(3, 2, 4))
    live.site.close(2, NOW - DAY, [1])
    connect().by_id(SITE, [1])
    page = connect().by_id(SITE, [2, 77])
    (unit,) = page.units
    assert (unit.question.title, unit.question.body) == ("A &amp; B <c>", body)
    assert unit.question.views == 70
    assert [one.body for one in unit.answers] == ["<p>Try this.</p>"]
    assert [(link.kind, link.target_id, link.created_at) for link in page.links] == [
        (LinkKind.DUPLICATE, 1, NOW - DAY),
        (LinkKind.LINKED, 4, NOW - 5 * DAY),
    ]
    assert page.site_time == NOW
    assert len(live.requests("/filters/create")) == 1


def test_a_keyless_walk_goes_past_the_25th_page(live, connect):
    live.add(*(question(id_, id_ / 100) for id_ in range(1, 2701)))
    assert ids(connect(key=None).newest_first(SITE, "", Span())) == set(range(1, 2701))
    assert not any(request.error_id for request in live.sandbox.requests)


@pytest.mark.parametrize(
    "walk",
    [
        lambda api: api.oldest_first(SITE, "", 0),
        lambda api: api.newest_first(SITE, "", Span()),
        lambda api: api.best_first(SITE, "", None),
    ],
)
def test_no_question_is_missed_where_hundreds_share_a_second_or_a_score(live, connect, walk):
    live.add(*(question(id_, 1 + id_ // 250, score=id_ // 250) for id_ in range(1, 600)))
    assert ids(walk(connect())) == set(range(1, 600))


def test_a_backoff_holds_its_own_method_across_a_restart(live, connect):
    connect().by_id(SITE, [1])
    live.sandbox.fail_next(Fault.BACKOFF)
    connect().by_id(SITE, [2])
    with pytest.raises(ApiUnavailable, match="asked for a pause"):
        connect().by_id(SITE, [3])
    assert len(live.requests("/questions/{ids}")) == 2
    assert connect().count(SITE) == (0, NOW)


def test_a_short_backoff_is_waited_out(live, connect, monkeypatch):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0.1)
    live.sandbox.rules.backoff_every, live.sandbox.rules.backoff_seconds = 1, 1
    api = connect(patience=60)
    api.by_id(SITE, [1])
    api.by_id(SITE, [2])
    assert [request.error_id for request in live.requests("/questions/{ids}")] == [None, None]


def test_a_spent_quota_is_remembered_until_a_key_is_added(live, connect):
    live.sandbox.rules.keyless_quota = 2
    connect(key=None).by_id(SITE, [1])
    assert connect(key=None).throttle.quota() == Quota(2, 0)
    with pytest.raises(ApiUnavailable, match=r"used up .*api\.key"):
        connect(key=None).by_id(SITE, [2])
    assert len(live.sandbox.requests) == 2
    assert connect().by_id(SITE, [2]).units == []


def test_a_quota_seen_a_day_ago_counts_as_renewed(connect, monkeypatch):
    api = connect(key=None)
    api.by_id(SITE, [1])
    assert api.throttle.quota() == Quota(300, 298)
    tomorrow = time.time() + DAY
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert api.throttle.quota() == Quota(300, 300)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Fault.RATE_LIMITED, "HTTP 429 and no JSON"),
        (Fault.CHALLENGE, "HTTP 403 and no JSON"),
        (Fault.IP_BLOCKED, "available in 600 seconds"),
    ],
)
def test_a_block_holds_every_method(live, connect, fault, reason):
    live.sandbox.fail_next(fault)
    for ask in (lambda api: api.by_id(SITE, [1]), lambda api: api.count(SITE)):
        with pytest.raises(ApiUnavailable, match=reason):
            ask(connect(patience=60))
    assert len(live.sandbox.requests) == 1


def test_an_outage_is_tried_three_times(live, connect, monkeypatch):
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0)
    live.sandbox.fail_next(Fault.UNAVAILABLE, times=5)
    with pytest.raises(ApiUnavailable, match="temporarily_unavailable"):
        connect().count(SITE)
    assert connect().count(SITE) == (0, NOW)


def test_a_refusal_is_not_repeated(live, connect):
    with pytest.raises(ApiError, match=r"bad_parameter \(400\)"):
        connect(patience=60).count("nosuchsite")
    assert len(live.requests("/questions")) == 1


def test_the_key_can_travel_in_a_header(live, connect):
    api = connect(key_in_header=True)
    api.count(SITE)
    assert api.throttle.quota().maximum == live.sandbox.rules.key_quota
    assert not any("key" in request.params for request in live.sandbox.requests)


def test_the_key_is_in_no_error_and_no_log(live, connect, caplog, database):
    caplog.set_level(logging.DEBUG)
    live.sandbox.fail_next(Fault.HANG)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for api, kind in [
            (connect(timeout_seconds=0.2), "ReadTimeout"),
            (connect(url=url), "ConnectionError"),
        ]:
            with pytest.raises(ApiUnavailable, match=kind) as failure:
                api.count(SITE)
            assert KEY not in "".join(traceback.format_exception(failure.value))
    assert KEY not in caplog.text + str(everything(database))
