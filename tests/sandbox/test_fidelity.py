"""Checks against evidence from outside the project: another client, and recorded replies."""

import json
from pathlib import Path

import pytest
from stackapi import StackAPI, StackAPIError

from bot.sandbox import ACCESS_TOKEN, KEY, Fault

RECORDINGS = Path(__file__).parents[3] / "shared" / "api-samples"
needs_recordings = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="no recorded API replies")


@pytest.fixture
def client(url):
    return StackAPI("travel", base_url=url, key=KEY, access_token=ACCESS_TOKEN, page_size=2)


def test_stackapi_pages_through_questions(client, sandbox):
    items = client.fetch("questions", sort="creation", order="asc")["items"]
    assert [item["question_id"] for item in items] == [1, 2, 3]
    assert [request.route for request in sandbox.requests] == ["/sites", "/questions", "/questions"]


def test_stackapi_reads_answers_by_id(client):
    [answer] = client.fetch("questions/{ids}/answers", ids=[1, 2], filter="withbody")["items"]
    assert (answer["body"], answer["is_accepted"]) == ("<p>A permit.</p>", True)


def test_stackapi_comments(client):
    [comment] = client.send_data("posts/2/comments/add", body="This was asked before.")["items"]
    assert comment["post_id"] == 2


def test_stackapi_understands_errors(client, sandbox):
    sandbox.fail_next(Fault.UNAVAILABLE)
    with pytest.raises(StackAPIError) as raised:
        client.fetch("questions")
    assert (raised.value.error, raised.value.code) == (503, "temporarily_unavailable")


def shape(value, path=""):
    """Each field's path, with its type."""
    fields = {(path.replace(".sub_options[]", ""), type(value).__name__)}
    if isinstance(value, dict):
        return fields.union(*(shape(each, f"{path}.{name}") for name, each in value.items()))
    if isinstance(value, list):
        return fields.union(*(shape(each, f"{path}[]") for each in value))
    return fields


def recorded_shapes(*patterns):
    files = [file for pattern in patterns for file in RECORDINGS.glob(f"{pattern}-*.json")]
    replies = {file.name: json.loads(file.read_text(encoding="utf-8")) for file in files}
    return [
        shape({"items": [reply]} if "-item-" in name else reply) for name, reply in replies.items()
    ]


@needs_recordings
def test_questions_have_the_recorded_fields(api):
    chosen = api.filter(base="withbody", include="question.answers;question.closed_details")
    played = shape(api.get("/questions", filter=chosen))
    recorded = recorded_shapes("0[1-8]")
    # No recording has a duplicate's originals.
    unrecorded = played - set.union(*recorded)
    assert [path for path, _ in unrecorded if "original_questions" not in path] == []
    assert set.intersection(*recorded) <= played


@needs_recordings
@pytest.mark.parametrize(
    ("patterns", "ask"),
    [
        (["09"], lambda api: api.get("/questions/1/answers")),
        (["11"], lambda api: api.get("/questions/999/linked")),
        (["1[345]"], lambda api: api.get("/nothing")),
        (["16"], lambda api: api.get("/filters/create")),
        (["18"], lambda api: api.flag_options(2)),
        (["12", "20"], lambda api: api.post("/posts/2/comments/add", body="x" * 15)),
    ],
)
def test_other_replies_have_the_recorded_fields(api, patterns, ask):
    recorded, played = recorded_shapes(*patterns), shape(ask(api))
    assert played <= set.union(*recorded)
    # A dump has nothing to fill these with.
    unplayed = {"profile_image", "accept_rate", "description", "count"}
    missing = {path.rpartition(".")[2] for path, _ in set.intersection(*recorded) - played}
    assert missing <= unplayed


@needs_recordings
def test_optional_wrapper_fields_are_as_recorded(api, sandbox):
    chosen = api.filter(include=".total;.page;.page_size;.type")
    sandbox.fail_next(Fault.BACKOFF)
    recorded = set.union(*recorded_shapes("12", "17"))
    wrapper = {(path, kind) for path, kind in recorded if "[]" not in path}
    assert shape(api.get("/questions/999", filter=chosen)) == wrapper
