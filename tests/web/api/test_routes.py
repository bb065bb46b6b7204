"""What the routes answer. The client checks each reply against the description."""

import pytest
import requests

from bot.domain import Verdict
from bot.services.accounts.reviewers import operator
from bot.services.questions import reread
from bot.services.reviewing import verdicts
from bot.services.reviewing.seen import SeenPair
from bot.store.content import links, sites
from tests.helpers.sites import (
    LOCK_AGAIN,
    LOCK_BODY,
    NEW,
    NOW,
    SITE,
    asked_again,
    closure,
    demo_history,
    rows,
)
from tests.helpers.visitor import HOSTILE_TITLE

HERE = f"/sites/{SITE}"


def test_an_unknown_question_is_fetched_and_matched_once_asked_for(live, indexed_history, app, api):
    def suggestions(id_):
        return f"{HERE}/questions/{id_}/suggestions"

    live.add(*demo_history()[0], asked_again())
    with app.database.write() as connection:
        sites.change(connection, SITE, polled_at=2e10, polled_site_time=NOW)  # Its clock stands.
    found = api.ok("GET", suggestions(NEW))
    best, calls = found["targets"][0], len(live.sandbox.requests)
    assert (found["question"]["title"], "lock" in best["title"]) == (LOCK_AGAIN, True)
    assert best["chance"] == max(best["probabilities"].values())
    assert (best["judged_by"], found["targets"][-1]["judged_by"]) == ("classifier", "screen")
    assert "closed against it" in best["reasons"][-1] and best["reasons_against"] == []
    assert best["answer"]["url"] in ("https://askubuntu.com/a/2", "https://askubuntu.com/a/3")
    assert (api.ok("GET", suggestions(NEW)), len(live.sandbox.requests)) == (found, calls)

    draft = api.ok("POST", f"{HERE}/check", {"title": LOCK_AGAIN, "body": LOCK_BODY})
    assert (draft["question"], draft["targets"][0]["id"]) == (None, best["id"])
    results = api.ok("GET", f"{HERE}/search", q=LOCK_AGAIN)
    later = api.ok("GET", f"{HERE}/search", q=LOCK_AGAIN, page=2)
    assert (results["items"][0]["target_url"], results["has_more"]) == (best["url"], True)
    assert later["items"][0] not in results["items"]

    assert api.refusal("GET", suggestions(777_777))[:2] == (404, "not_found")
    app.api.throttle.note_quota(10_000, 2000)
    assert "kept for polling" in api.refusal("GET", suggestions(777_778))[2]
    api.ok("GET", suggestions(NEW))


@pytest.mark.usefixtures("database_url")
def test_the_queue_is_paged_and_verdicts_are_given_and_undone(ask, app, api):
    def queued(**query):
        page = api.ok("GET", f"{HERE}/queue", **query)
        return [one["question"]["id"] for one in page["items"]], page["has_more"]

    for id_ in range(10, 36):
        ask(id_, 0.5 + id_ / 100, title=HOSTILE_TITLE, tags=(f"t{id_}",))
    ask(40, 0.1)
    assert (queued(), queued(page=2)) == ((list(range(35, 10, -1)), True), ([10], False))
    assert (queued(tag="[T12]")[0], queued(flagged="false")[0]) == ([12], [40])

    found = api.ok("GET", f"{HERE}/questions/10/suggestions")
    assert found["question"]["title"] == HOSTILE_TITLE
    assert [one["label"] for one in found["targets"]] == ["duplicate", "related", "loosely related"]
    pair, wrong = f"{HERE}/questions/10/verdicts/1", {"verdict": "wrong", "seen": found["seen"]}
    verdicts.decide(app, operator(app, name="Ann"), SeenPair(SITE, 10, 1), Verdict.DUPLICATE)
    assert api.refusal("PUT", pair, wrong)[:2] == (409, "changed")
    assert api.refusal("DELETE", pair)[0] == 404
    assert api.ok("PUT", pair, {"verdict": "wrong"}) == {"verdict": "wrong", "still_waits": False}
    assert queued(state="judged")[0] == [10]
    assert api.ok("DELETE", pair) == {"undone": "wrong", "warning": None}
    assert rows(app.database, "SELECT verdict, given_by FROM verdicts") == [("duplicate", "Ann")]


def test_originals_and_lists_are_managed(database, ask, api):
    with database.write() as connection:
        links.save(connection, SITE, [closure(5, 2, 49)], NOW)
    ask(10)
    assert api.ok("PUT", f"{HERE}/rules/2", {"rule": "blocked"})["rule"] == "blocked"
    (most,) = api.ok("GET", f"{HERE}/originals")["items"]
    assert (most["id"], most["closures"], most["rule"]) == (2, 1, "blocked")
    assert [one["id"] for one in api.ok("GET", f"{HERE}/rules")["items"]] == [2]

    text = "\ufefflist: apt/dpkg\r\n1\r\ntrigger: question 10\r\n\r\n888\r\n"
    (made,) = api.ok("POST", f"{HERE}/lists", {"content": text})["lists"]
    assert (made["name"], made["waiting"]) == ("apt/dpkg", 1)
    assert api.ok("GET", f"{HERE}/lists")["items"] == [made]
    entries = api.ok("GET", f"{HERE}/lists/entries", name="apt/dpkg")["items"]
    assert [(one["id"], bool(one["question"])) for one in entries] == [(1, True), (888, False)]
    assert '"qid": "888"' in api.ok("GET", f"{HERE}/lists/export")["content"]
    first, second = api.ok("GET", f"{HERE}/questions/10/suggestions")["targets"]
    assert (first["lists"], second["lists"], second["id"]) == (["apt/dpkg"], [], 3)
    assert "“question 10”" in " ".join(first["reasons"])

    said = {"triggers": [], "not_for": ["question 10"], "note": "Only <b>apt</b>."}
    for _ in range(2):
        api.ok("PUT", f"{HERE}/lists/entries/1", said, name="apt/dpkg")
    assert (
        said.items() < api.ok("GET", f"{HERE}/lists/entries", name="apt/dpkg")["items"][0].items()
    )
    first, _ = api.ok("GET", f"{HERE}/questions/10/suggestions")["targets"]
    assert (first["flagged"], first["not_for"]) == (False, said["not_for"])
    assert first["notes"] == [said["note"]]
    assert api.ok("GET", f"{HERE}/originals", by="suggested")["items"][0]["suggested"] == 1
    assert "was not on" in api.ok("DELETE", f"{HERE}/lists/entries/2", name="pinned")["done"]
    assert "is off the" in api.ok("DELETE", f"{HERE}/lists/entries/1", name="apt/dpkg")["done"]

    # This one is named after its source, which is also the other's. A repeat must not remove that.
    api.ok("POST", f"{HERE}/lists", {"content": "2"})
    gone = api.ok("DELETE", f"{HERE}/lists", name="canonical")
    (former,) = api.ok("GET", f"{HERE}/lists/former")["items"]
    assert gone == {"removed": ["canonical"], "former_id": former["former_id"]}
    for method, path in (("DELETE", "lists"), ("GET", "lists/entries")):
        assert api.refusal(method, f"{HERE}/{path}", name="canonical")[0] == 404
    assert api.ok("DELETE", f"{HERE}/lists", name="apt/dpkg")["removed"] == ["apt/dpkg"]
    api.ok("DELETE", f"{HERE}/rules/2")
    assert api.ok("GET", f"{HERE}/rules")["items"] == api.ok("GET", f"{HERE}/lists")["items"] == []
    (status,) = api.ok("GET", "/status")["items"]
    assert (status["site"], status["queue"]) == (SITE, 1)


@pytest.mark.usefixtures("database_url")
def test_a_mistake_is_named_in_the_one_shape(ask, api):
    ask(10)
    pair = f"{HERE}/questions/10/verdicts"
    for status, named, method, path, body, query in [
        (400, "page", "GET", f"{HERE}/queue", None, {"page": 10**30}),
        (400, "tag", "GET", f"{HERE}/queue", None, {"tag": "\0"}),
        (400, "stat:", "GET", f"{HERE}/queue", None, {"stat": "all"}),
        (400, "q: Field required", "GET", f"{HERE}/search", None, {}),
        (400, "The body", "PUT", f"{pair}/1", None, {}),
        (400, "'duplicate', 'related' or 'wrong'", "PUT", f"{pair}/1", {"verdict": "tp"}, {}),
        (400, "its own original", "PUT", f"{pair}/10", {"verdict": "duplicate"}, {}),
        (400, "title", "POST", f"{HERE}/check", {"title": " "}, {}),
        (400, "The body", "POST", f"{HERE}/check", {"title": "\ud800"}, {}),
        (400, "over 300,000", "POST", f"{HERE}/check", {"title": "x" * 300_001}, {}),
        (400, "line 2", "POST", f"{HERE}/lists", {"content": "1\nnonsense"}, {}),
        (404, "no list named", "DELETE", f"{HERE}/lists", None, {"name": "a\0"}),
        (404, "No such site", "GET", "/sites/%00/queue", None, {}),
        (404, "no such route", "GET", f"{HERE}/questions/{10**30}/suggestions", None, {}),
    ]:
        got, _, message = api.refusal(method, path, body, **query)
        assert (got, named in message) == (status, True), message
    for path in ("/nowhere", "//me", ""):
        assert api.refusal_in(requests.get(api.root + path, timeout=60))[0] == 404


def test_a_repeated_verdict_is_deleted_and_a_deleted_question_is_no_original(live, ask, app, api):
    ask(10)
    pair = f"{HERE}/questions/10/verdicts"
    for target in (1, 2, 1):
        api.ok("PUT", f"{pair}/{target}", {"verdict": "wrong"})
    assert api.refusal("DELETE", f"{pair}/1", verdict="duplicate")[0] == 404
    api.ok("DELETE", f"{pair}/1")
    live.site.delete(3, NOW)
    reread(app, SITE, [3, 10])
    assert "deleted" in api.refusal("PUT", f"{pair}/3", {"verdict": "duplicate"})[2]
    assert rows(app.database, "SELECT target_id FROM verdicts") == [(2,)]


@pytest.mark.usefixtures("database_url")
def test_the_queues_next_page_follows_on_from_one_that_was_judged(ask, api, monkeypatch):
    monkeypatch.setattr("bot.web.api.questions.PAGE_SIZE", 2)
    for id_ in range(10, 15):
        ask(id_)
    given = []
    for page in (1, 2, 2, 3):
        reply = api.ok("GET", f"{HERE}/queue", page=page)
        ids = [one["question"]["id"] for one in reply["items"]]
        given.append((ids, reply["has_more"]))
        for id_ in ids if len(given) != 2 else ():  # That reply is lost, and asked for again.
            api.ok("PUT", f"{HERE}/questions/{id_}/verdicts/1", {"verdict": "wrong"})
    assert given == [([14, 13], True), ([12, 11], True), ([12, 11], True), ([10], False)]
