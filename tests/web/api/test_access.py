"""Who may use the JSON API, on every route that its description has."""

import json
import re
import time
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import pytest
import requests
import time_machine

from bot.domain import DAY
from bot.sandbox import CURATOR, GOLD_HOLDER, MODERATOR, Fault, Person, PlayedSite
from bot.web.app import create_app
from tests.helpers.api_client import ApiClient, new_token
from tests.helpers.sites import LOCK_AGAIN, NEW, SITE, asked_again, everything, question
from tests.helpers.visitor import Visitor, sign_in_settings, store_match

# What each route needs to succeed. A new route that needs more fails until it is given that here.
VALUES = {"site": SITE, "question_id": NEW, "target_id": 1, "q": "lock", "name": "apt"}
BODIES = {
    "Draft": {"title": LOCK_AGAIN},
    "NewVerdict": {"verdict": "wrong"},
    "NewEntry": {"note": "A note"},
    "NewRule": {"rule": "blocked"},
    "NewLists": {"content": "1", "name": "apt"},
    "Restoring": {"former_id": 1},
}


def every_request(description):
    """In an order in which each can succeed."""
    for method in ("POST", "PUT", "PATCH", "GET", "DELETE"):
        for path, operations in description["paths"].items():
            if operation := operations.get(method.lower()):
                needed = (
                    p for p in operation["parameters"] if p["required"] and p["in"] == "query"
                )
                shape = re.search(r"schemas/(\w+)", json.dumps(operation.get("requestBody")))
                query = {one["name"]: VALUES[one["name"]] for one in needed}
                yield method, path.format(**VALUES), shape and BODIES[shape[1]], query


def test_the_description_has_every_route(app, api):
    served = {
        (method, re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule).removeprefix("/v1"))
        for rule in create_app(app).extensions["api"].url_map.iter_rules()
        for method in rule.methods - {"HEAD"}
    }
    paths = api.description["paths"]
    described = {(method.upper(), path) for path in paths for method in paths[path]}
    assert served - described == {("GET", "/openapi.json")}
    assert len(list(every_request(api.description))) == len(described) == len(served) - 1


def test_only_a_sites_own_reviewer_reads_or_changes_anything(
    live, indexed_history, database, signed_in
):
    store_match(database, replace(asked_again(), title="A private matter"), (1,))
    live.sandbox.sites["superuser"] = PlayedSite("superuser", [])
    store_match(database, question(20), (), site="superuser")
    outsider = Person(9, "outsider", 1)
    live.sandbox.people.everyone.append(outsider)
    sites = [SITE, {"name": "superuser", "sign_in": {"accounts": [outsider.account_id]}}]
    curator = signed_in(CURATOR, sites=sites)
    address = curator.address
    revoked = ApiClient(address, new_token(curator))
    revoked.ok("GET", "/me")
    curator.press(curator.get("/tokens"), "Revoke")
    rightful = ApiClient(address, new_token(curator))
    elsewhere = ApiClient(address, new_token(signed_in(outsider, address)))
    assert [site["name"] for site in elsewhere.ok("GET", "/me")["sites"]] == ["superuser"]
    rightful.ok("POST", f"/sites/{SITE}/lists", {"content": "2", "name": "apt"})  # To be restored.
    nobody, guessing = ApiClient(address, None), ApiClient(address, "askedbefore_guess")

    for method, path, body, query in every_request(rightful.description):
        before, calls = everything(database), len(live.sandbox.requests)
        for client in (nobody, guessing, revoked):
            assert client.refusal(method, path, body, **query)[:2] == (401, "bad_token"), path
        by_cookie = curator.session.request(method, rightful.root + path, params=query, json=body)
        assert by_cookie.status_code == 401
        reply = elsewhere.send(method, path, body, **query)
        assert SITE not in reply.text
        assert reply.status_code == (404 if SITE in path else 200), path
        assert ("unknown_site" in reply.text) == (SITE in path), path
        assert (everything(database), len(live.sandbox.requests)) == (before, calls), path
        # So those refusals were not for anything else. This also checks each real reply's shape.
        rightful.ok(method, path, body, **query)


@pytest.mark.usefixtures("database_url")
def test_a_token_is_shown_once_stored_hashed_and_revoked_only_by_its_owner(
    originals, database, signed_in
):
    curator = signed_in(CURATOR)
    moderator = signed_in(MODERATOR, curator.address)
    shown = curator.press(curator.get("/tokens"), "Make a token", name=" <b>Mine</b>\r\n")
    (token,) = shown.all("//*[@id='new-token']/text()")
    api = ApiClient(curator.address, token)
    again = curator.get(shown.url)
    assert (token in again.text, "<b>Mine</b>" in again.text) == (False, True)
    assert token not in repr(everything(database))
    assert (api.ok("GET", "/me")["name"], "never used" in again.text) == (CURATOR.name, True)
    assert "last used on" in curator.get("/tokens").text
    assert "1 to 60" in curator.press(again, "Make a token", name="a\0").alert

    new_token(moderator)
    theirs, (mine,) = moderator.get("/tokens"), again.all("//button[@name='token']/@value")
    assert "Mine" not in theirs.text
    assert "no such token" in moderator.press(theirs, "Revoke", token=mine).alert
    api.ok("GET", "/me")
    curator.press(again, "Revoke")
    assert api.refusal("GET", "/me")[0] == 401


def test_a_token_loses_what_its_owner_loses(live, originals, serve, signed_in):
    def status(token, address):
        return ApiClient(address, token).send("GET", f"/sites/{SITE}/queue").status_code

    def set_reputation(reputation):
        live.sandbox.people.everyone[1] = replace(CURATOR, reputation=reputation)
        live.sandbox.clock.advance(60)

    open_address, curator = serve(), signed_in(CURATOR)
    operators, token, address = (
        new_token(Visitor(open_address)),
        new_token(curator),
        curator.address,
    )
    assert (status(operators, open_address), status(token, address)) == (200, 200)
    assert (status(operators, address), status(token, open_address)) == (401, 401)
    assert status(token, serve(sign_in=sign_in_settings(live, reputation=5001))) == 401

    set_reputation(10)
    assert "may not review" in Visitor(address).sign_in(CURATOR).alert
    assert status(token, address) == 401
    set_reputation(5000)
    with time_machine.travel(time.time() + DAY):
        assert status(token, address) == 200
    set_reputation(10)
    with time_machine.travel(time.time() + 3 * DAY):
        assert status(token, address) == 401
    with time_machine.travel(time.time() + 5 * DAY):
        live.sandbox.fail_next(Fault.IP_BLOCKED)
        assert status(token, address) == 503


def test_a_token_follows_the_gold_badge_that_admitted_its_owner(live, ask, signed_in):
    ask(10, tags=("apt",))
    ask(11, tags=("boot",))
    holder = signed_in(GOLD_HOLDER, sign_in={"gold_badges": True})
    api = ApiClient(holder.address, new_token(holder))
    (closable,) = api.ok("GET", f"/sites/{SITE}/queue", alone="true")["items"]
    assert closable["question"]["id"] == 10
    live.sandbox.people.everyone[-1] = replace(GOLD_HOLDER, gold_tags=())
    live.sandbox.clock.advance(60)
    with time_machine.travel(time.time() + DAY):
        assert api.refusal("GET", "/me")[0] == 401


def test_another_website_gets_nothing_through_a_browser_even_on_loopback(ask, api):
    foreign = {"Origin": "https://stranger.example", "Access-Control-Request-Method": "PUT"}
    bearer = {"Authorization": f"Bearer {api.token}"}
    replies = [
        requests.get(f"{api.root}/me", headers=foreign, timeout=60),
        requests.options(f"{api.root}/sites/{SITE}/rules/1", headers=foreign, timeout=60),
        requests.get(f"{api.root}/me", headers=bearer | {"Host": "rebound.example"}, timeout=60),
    ]
    assert [api.refusal_in(reply)[0] for reply in replies] == [401, 405, 400]
    assert replies[0].headers["WWW-Authenticate"].startswith("Bearer")
    assert set(replies[1].headers["Allow"].split(", ")) == {"PUT", "DELETE"}
    replies.append(requests.get(f"{api.root}/me", headers=foreign | bearer, timeout=60))
    assert not any("Access-Control" in name for reply in replies for name in reply.headers)


def test_the_rate_is_limited_for_each_person(originals, signed_in):
    curator = signed_in(CURATOR, web={"api_requests_per_minute": 2})
    people = curator, curator, signed_in(MODERATOR, curator.address)
    first, second, other = (ApiClient(curator.address, new_token(one)) for one in people)
    for client in (first, second, other):
        client.ok("GET", "/me")
    refused = first.send("GET", "/me")
    assert first.refusal_in(refused)[:2] == (429, "too_many_requests")
    assert 0 < int(refused.headers["Retry-After"]) <= 60


def test_an_oversized_body_is_refused_unread_in_the_same_shape(api):
    with closing(HTTPConnection(api.root.split("/")[2], timeout=60)) as connection:
        headers = {"Content-Length": str(10**9)}
        connection.request("POST", f"/api/v1/sites/{SITE}/check", headers=headers)
        raw, reply = connection.getresponse(), requests.Response()
        reply.status_code, reply.headers, reply.raw = raw.status, raw.headers, raw
        status, code, message = api.refusal_in(reply)
    assert (status, code, "1,000,000 bytes" in message) == (413, "too_large", True)
