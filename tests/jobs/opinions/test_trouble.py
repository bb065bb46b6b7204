"""Servers that differ, fail or talk nonsense."""

import json
import logging
import socket
import time

import pytest
from hypothesis import given as for_any
from hypothesis import settings
from hypothesis import strategies as st

from bot.announcing import timing
from bot.daemon.daemon import Daemon
from bot.daemon.health import problems
from bot.domain import Relation
from bot.jobs.opinions import usage
from bot.jobs.opinions.prompt import LONGEST_REASON, read_answer
from tests.helpers.sites import NEW, asked_again, demo_history, everything, rows, wait_until
from tests.jobs.opinions.language_model import (
    HANGS,
    TRICKLES,
    LanguageModel,
    completion,
    error,
    says,
)

KEY = "sk-hunter2hunter2"
ENTRY = '{"reason": "A {brace}.", "relation": "direct"}'
ANSWER = f'{{"a": {ENTRY}, "b": {ENTRY}, "c": {ENTRY}}}'
OTHER = ANSWER.replace("direct", "isolated")


def used(database):
    with database.read() as connection:
        return usage.today(connection)


@pytest.mark.parametrize(
    "content",
    [
        ANSWER.replace("direct", " Direct"),
        f"```json\n{ANSWER}\n```",
        f"Here it is: {ANSWER} I hope that helps.",
        f"<think>Perhaps {OTHER}</think>\n{ANSWER}",
        f"Perhaps {OTHER}</think>\n```\n{ANSWER}```",
        ANSWER.replace("A ", "A\n\x00"),
    ],
)
def test_an_answer_is_found_in_its_wrappings(content):
    assert read_answer(content, 3) == [(Relation.DIRECT, "A {brace}.")] * 3


@pytest.mark.parametrize(
    "content",
    [
        "duplicate",
        ANSWER[:-5],
        ANSWER + OTHER,
        f"<think>Perhaps {ANSWER}",
        ANSWER.replace("direct", "not a duplicate"),
        ENTRY,
        ANSWER.replace('"c"', '"d"'),
        ANSWER.replace(ENTRY, '"direct"'),
        ANSWER.replace('"A {brace}."', '["x"]'),
        ANSWER.replace("A {brace}.", " "),
        pytest.param('{"a":' * 50_000, id="deep"),
    ],
)
def test_a_doubtful_answer_is_no_opinion(content):
    assert read_answer(content, 3) is None


@settings(derandomize=True, deadline=None, max_examples=50)
@for_any(st.text(st.characters()), st.integers(1, 60), st.sampled_from(Relation))
def test_any_reason_becomes_one_short_printable_line(text, repeats, relation):
    said = {"a": {"reason": f"x{text * repeats}", "relation": relation}}
    ((found, reason),) = read_answer(json.dumps(said), 1)
    assert found is relation
    assert reason.isprintable() and len(reason) <= LONGEST_REASON


def test_refused_options_are_learned_once(database, match, asker, model, given):
    def strict(body):
        if "max_tokens" in body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        if "temperature" in body:
            return error(400, "Unsupported value: 'temperature' does not support 0.")
        if "response_format" in body:
            return 400, {"error": "'response_format.type' must be 'json_object' or 'text'"}
        if "reasoning_effort" in body:
            return 400, [{"error": {"message": "Request contains an invalid argument."}}]
        return completion([{"type": "text", "text": ANSWER}])

    model.reply = strict
    for id_ in (10, 11):
        match(id_)
        asker().ask()
    assert model.asked() == [10, 10, 10, 10, 10, 11]
    assert model.requests[-1]["max_completion_tokens"] == model.requests[0]["max_tokens"]
    assert (len(given()), used(database).asked, used(database).last_failure) == (2, 6, None)


def test_a_thinking_model_with_a_small_context_still_answers(match, asker, model, given):
    def small(body):
        if body.keys() & {"max_tokens", "max_completion_tokens"}:
            return error(
                400,
                "'max_tokens' or 'max_completion_tokens' is too large: 1500. This model's maximum "
                "context length is 2048 tokens and your request has 900 input tokens.",
            )
        return says() if body.get("reasoning_effort") == "none" else completion("", "length")

    model.reply = small
    match(10)
    asker().ask()
    assert (model.asked(), list(given())) == ([10, 10], [(10, 1)])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((400, [{"error": {"code": 400, "message": "API key not valid."}}]), "second_opinion.key"),
        (error(529, "Overloaded"), "Overloaded"),
    ],
)
def test_a_bad_key_or_an_overload_costs_no_try(database, match, asker, model, given, reply, cause):
    match(10)
    for model.reply in [reply] * 3:
        asker().ask()
    assert cause in used(database).last_failure
    model.reply = says()
    asker().ask()
    assert list(given()) == [(10, 1)]
    assert model.requests[-1] == model.requests[0]


@pytest.mark.parametrize(
    ("key", "query", "said"),
    [
        (KEY, "", KEY.replace("s", r"\u0073")),
        (KEY, "", KEY[:-3]),
        ("hunter", "", "hunter"),
        (None, f"?key={KEY}", KEY),
    ],
)
def test_no_form_of_the_key_is_kept_in_a_reason(match, asker, model, given, key, query, said):
    match(10)
    model.reply = completion(ANSWER.replace("{brace}", said))
    asker(key=key, url=f"{model.url}/v1{query}").ask()
    assert given()[10, 1].reason == "A [key]."


def test_each_failure_is_named_and_pauses_the_asking(database, match, asker, model, given):
    failures = [
        (HANGS, "no whole reply"),
        (TRICKLES, "unfinished after"),
        ((200, b" " * 1_100_000), "limit of 1 MB"),
        ((200, b"<html>Welcome</html>"), "not a chat completion"),
        ((200, {"choices": [{"message": "x"}]}), "not a chat completion"),
        ((200, {"error": "Model is loading"}), "Model is loading"),
        (completion(None), "did not give one relation"),
        (completion(None, "length"), "ran out of tokens"),
        ((500, {"object": "error", "message": "Too \x1b[2J\nlong"}), 'said: "Too [2J long"'),
        ((429, [{"error": {"message": "Quota exceeded"}}]), "Quota exceeded"),
        (error(404, "model 'x' not found"), "second_opinion.model"),
    ]
    for number, (model.reply, complaint) in enumerate(failures, 1):
        match(10 + number)
        running = asker(timeout_seconds=0.3 if model.reply in (HANGS, TRICKLES) else 60)
        running.ask()
        running.ask()
        assert used(database).asked == number
        assert complaint in used(database).last_failure
    assert given() == {}


def test_the_pause_doubles_until_an_opinion_arrives(match, asker, model, monkeypatch):
    match(10)
    running, real, later = asker(), time.monotonic, 0
    monkeypatch.setattr(time, "monotonic", lambda: real() + later)
    counts = []
    for seconds, model.reply in [(0, error(503)), (31, error(503)), (31, says()), (31, says())]:
        later += seconds
        running.ask()
        counts.append(len(model.requests))
    assert counts == [1, 2, 2, 3]


def test_a_wait_that_the_server_names_outlasts_a_restart(match, asker, model):
    match(10)
    model.reply = error(429, **{"Retry-After": "600"})
    asker().ask()
    asker().ask()
    assert len(model.requests) == 1


@pytest.mark.parametrize(("status", "tries"), [(500, 3), (502, 4)])
def test_a_poisonous_pair_holds_up_no_other_and_is_given_up(
    match, asker, model, given, monkeypatch, status, tries
):
    model.reply = lambda body: error(status) if "Question 10" in str(body) else says()
    match(10, days_ago=0.001)
    running, real, later = asker(), time.monotonic, 0
    monkeypatch.setattr(time, "monotonic", lambda: real() + later)
    for id_ in range(11, 17):
        match(id_, 0.6)
        running.ask()
        later += 31
    assert model.asked().count(10) == tries
    assert given().keys() == {(id_, 1) for id_ in range(11, 17)}


def test_an_outage_costs_a_pair_none_of_its_tries(database, match, asker, model, given):
    match(10)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for _ in range(3):
            asker(url=f"http://127.0.0.1:{deaf.getsockname()[1]}").ask()
    assert "can't be reached" in used(database).last_failure
    for model.reply in [error(503)] * 3 + [says()]:
        asker().ask()
    assert list(given()) == [(10, 1)]
    assert not used(database).failing


def test_the_key_goes_to_the_server_and_nowhere_else(
    database, match, asker, model, caplog, tmp_path, monkeypatch
):
    (tmp_path / "netrc").write_text("default login someone password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    caplog.set_level(logging.DEBUG)
    match(10)
    with LanguageModel().serve() as elsewhere:
        for model.reply in (
            error(307, Location=f"{elsewhere.url}/v1/chat/completions"),
            error(401, "Incorrect API key provided: sk-hunter2***"),
            error(500, f"Bad header: Bearer {KEY}"),
            says(reason=f"Your key is {KEY}."),
        ):
            asker(key=f"{KEY}\r\n").ask()
    assert [headers["Authorization"] for headers in model.headers] == [f"Bearer {KEY}"] * 4
    assert set(model.paths) == {"/v1/chat/completions"}
    assert elsewhere.requests == []
    assert "follows no redirect" in caplog.text
    assert "hunter2" not in caplog.text + str(everything(database))


def test_a_hanging_server_holds_up_neither_matching_announcing_nor_stopping(
    live, app_for, indexed_history, database, model, monkeypatch
):
    monkeypatch.setattr(timing, "JUDGE_SECONDS", 1)
    model.reply = HANGS
    live.add(*demo_history()[0], asked_again())
    app = app_for(second_opinion=model.settings(timeout_seconds=3600), history={"fill": False})
    with Daemon(app).running():
        wait_until(lambda: model.requests)
        live.add(asked_again(NEW + 1, 0))
        live.sandbox.clock.advance(60)
        wait_until(lambda: len(live.room()) == 2)
        assert problems(database, app.settings) == []
    assert all("so this is the bot's own judgement" in text for text in live.room())
    assert len(model.requests) == 1
    assert rows(database, "SELECT * FROM opinions") == []
    assert used(database).last_failure is None


def test_a_single_cycle_asks_only_if_told_to_and_survives_a_failure(match, bot, model, given):
    match(10, days_ago=40)
    quiet = {"history": {"fill": False}, "tags": ["other"]}  # No re-read finds the pair missing.
    assert bot("run", "--once", **quiet).code == 0
    assert model.requests == []
    for model.reply in (error(500), says()):
        assert bot("run", "--once", second_opinion=model.settings(), **quiet).code == 0
    assert list(given()) == [(10, 1)]
