"""The client against replies that the real API once gave, served over HTTP."""

import pytest
from flask import Flask

from bot.config import ApiSettings
from bot.serving import serve_on_loopback
from bot.stackexchange.api.site_api import Api
from bot.stackexchange.api.throttle import ApiError, ApiUnavailable, Quota, Throttle
from bot.stackexchange.api.transport import Transport
from bot.store.operating.key_values import KeyValueStore
from tests.helpers.recordings import needs_recordings, recording

pytestmark = needs_recordings


@pytest.fixture
def replay(database):
    app, playing = Flask(__name__), []

    @app.get("/<path:route>")
    def reply(route):
        body = recording("16" if route == "filters/create" else playing[-1])
        return body, 400 if "error_id" in body else 200

    with serve_on_loopback(app) as url:

        def client(prefix, kind=Api):
            playing.append(prefix)
            settings, store = ApiSettings(url=url), KeyValueStore(database)
            throttle = Throttle(store, url, has_key=False, patience_seconds=0)
            return kind(settings, throttle)

        yield client


def first_unit(api):
    return api.by_id("stackoverflow", [1]).units[0]


@pytest.mark.parametrize("prefix", ["01", "02", "03", "04", "05", "06", "07", "10", "11", "19"])
def test_every_recorded_question_is_read(replay, prefix):
    units = replay(prefix).by_id("stackoverflow", [1]).units
    assert [(u.question.id, u.question.created_at, u.question.closed_at) for u in units] == [
        (item["question_id"], item["creation_date"], item.get("closed_date"))
        for item in recording(prefix)["items"]
    ]


def test_a_title_is_unescaped_and_a_quota_below_zero_is_spent(replay):
    api = replay("02")
    assert "the 'favored' rating" in first_unit(api).question.title
    assert api.throttle.quota() == Quota(300, 0)


def test_an_author_who_has_left_keeps_a_name(replay):
    question = first_unit(replay("03")).question
    assert (question.author, question.author_id) == ("user1005", None)


def test_nested_answers_are_read(replay):
    (answer,) = first_unit(replay("04")).answers
    assert (answer.id, answer.question_id, answer.body[:3]) == (2936, 2919, "<p>")


def test_each_original_of_a_closure_is_a_link(replay):
    links = replay("constructed/closed").by_id("askubuntu", [900]).links
    assert [(link.source_id, link.target_id) for link in links] == [(900, 101), (900, 102)]


def test_a_recorded_backoff_keeps_its_data_and_holds_the_method(replay):
    transport = replay("12", Transport)
    assert len(transport.get("/comments", {}).body["items"]) == 2
    with pytest.raises(ApiUnavailable, match="asked for a pause"):
        transport.get("/comments", {})


@pytest.mark.parametrize(
    ("prefix", "kind", "name"),
    [
        ("13", ApiError, "no_method"),
        ("14", ApiError, "key_required"),
        ("15", ApiUnavailable, "throttle_violation"),
    ],
)
def test_recorded_errors_are_told_apart(replay, prefix, kind, name):
    with pytest.raises(ApiError, match=name) as failure:
        first_unit(replay(prefix))
    assert type(failure.value) is kind


def test_a_page_that_repeats_for_ever_ends_the_walk(replay):
    with pytest.raises(ApiUnavailable, match="keeps repeating"):
        list(replay("01").oldest_first("stackoverflow", "", 0))
