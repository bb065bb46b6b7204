import re
import threading

import pytest
import requests

from bot.sandbox import ACCESS_TOKEN, KEY, Fault, faults
from bot.sandbox.api import throttle


class RealTime:
    seconds = 0.0

    def monotonic(self):
        return self.seconds


@pytest.fixture
def real_time(monkeypatch):
    monkeypatch.setattr(throttle, "time", stand_in := RealTime())
    return stand_in


def bearer(value):
    return {"headers": {"Authorization": f"Bearer {value}"}}


@pytest.mark.parametrize(
    ("credentials", "quota"),
    [
        ({}, 300),
        ({"key": KEY}, 10_000),
        ({"key": KEY, "access_token": ACCESS_TOKEN}, 10_000),
        (bearer(KEY), 10_000),
        (bearer(ACCESS_TOKEN), 10_000),
    ],
)
def test_credentials_set_the_quota(api, credentials, quota):
    reply = api.get("/questions", **credentials)
    assert (reply["quota_max"], reply["quota_remaining"]) == (quota, quota - 1)


@pytest.mark.parametrize(
    ("path", "credentials", "error_id"),
    [
        ("/questions", {"access_token": ACCESS_TOKEN}, 405),
        ("/questions", {"key": KEY, "access_token": "old"}, 403),
        ("/questions", bearer("unknown"), 400),
        ("/questions/1/flags/options", bearer("unknown"), 402),
        ("/questions/1/flags/options", {"key": KEY}, 401),
    ],
)
def test_wrong_credentials_are_refused(api, path, credentials, error_id):
    assert api.get(path, **credentials)["error_id"] == error_id


def test_a_spent_quota_blocks_until_the_next_real_day(real_time, api, sandbox):
    sandbox.rules.keyless_quota = 1
    assert api.get("/questions")["quota_remaining"] == 0
    assert api.get("/questions")["error_message"].endswith("available in 86400 seconds")
    assert "items" in api.get("/questions", key=KEY)
    real_time.seconds += 86_400
    assert "items" in api.get("/questions")


def test_backoff_holds_one_method_in_real_time(real_time, api, sandbox, clock):
    sandbox.rules.backoff_every = 2
    assert "backoff" not in api.get("/questions/1")
    assert api.get("/questions/1")["backoff"] == 10
    clock.advance(1000)
    assert api.get("/questions/2")["error_id"] == 502
    assert "items" in api.get("/questions")
    real_time.seconds += 10
    assert "items" in api.get("/questions/2")


def test_a_flood_is_dropped_for_half_a_minute(real_time, api, sandbox):
    sandbox.rules.requests_per_second = 2
    assert [api.response("/sites").status_code for _ in range(3)] == [200, 200, 429]
    real_time.seconds += 29
    assert api.response("/sites").status_code == 429
    real_time.seconds += 1
    assert api.response("/sites").status_code == 200


@pytest.mark.parametrize(
    ("fault", "status", "pattern"),
    [
        (Fault.RATE_LIMITED, 429, "^error code: 1015$"),
        (Fault.CHALLENGE, 403, "<title>Just a moment"),
        (Fault.UNAVAILABLE, 400, '"error_id":503'),
        (Fault.IP_BLOCKED, 400, r'"error_id":502.*more requests available in \d+ seconds'),
    ],
)
def test_a_fault_strikes_as_often_as_ordered(api, sandbox, fault, status, pattern):
    sandbox.fail_next(fault, times=2)
    responses = [api.response("/questions") for _ in range(3)]
    assert [response.status_code for response in responses] == [status, status, 200]
    assert re.search(pattern, responses[0].text)


@pytest.mark.parametrize(("fault", "kept"), [(Fault.EMPTY_BY_ID, 0), (Fault.SHORT_BY_ID, 1)])
def test_only_a_read_by_id_loses_items_and_only_once(api, sandbox, fault, kept):
    sandbox.fail_next(fault, times=2)
    paths = ["/questions", "/questions/1;2;3", "/questions/1;2;3"]
    assert [len(api.ids(path)) for path in paths] == [3, kept, 3]


def test_an_ordered_backoff_comes_with_data_and_is_enforced(real_time, api, sandbox):
    sandbox.fail_next(Fault.BACKOFF)
    reply = api.get("/questions")
    assert (reply["backoff"], len(reply["items"])) == (10, 3)
    assert api.get("/questions")["error_id"] == 502
    assert [request.broke_backoff for request in sandbox.requests] == [False, True]


def test_a_hung_request_blocks_no_other_and_ends_with_the_server(sandbox, monkeypatch):
    monkeypatch.setattr(faults, "HANG_SECONDS", 600)
    threads_before = set(threading.enumerate())
    sandbox.fail_next(Fault.HANG)
    with sandbox.serve() as url:
        with pytest.raises(requests.ReadTimeout):
            requests.get(f"{url}/2.3/sites", timeout=(10, 0.5))
        assert requests.get(f"{url}/2.3/sites", timeout=10).ok
    started = set(threading.enumerate()) - threads_before
    for thread in started:
        thread.join(timeout=5)
    assert not any(thread.is_alive() for thread in started)
