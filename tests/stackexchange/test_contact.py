"""Each way in which the real services might differ from the sandbox is named."""

import json
from dataclasses import replace

import pytest

from bot.announcing.destinations import destinations
from bot.domain import DAY
from bot.jobs.fetching.fetch import connect
from bot.stackexchange.contact import try_api, try_chat
from bot.stackexchange.http import Client
from tests.helpers.sites import NOW, SITE, answer, question


@pytest.fixture
def spoil(monkeypatch):
    """Changes the JSON of each reply whose address and parameters hold `mark`."""

    def spoil_(mark, change):
        real = Client.request

        def request(self, verb, url, *more, **options):
            reply = real(self, verb, url, *more, **options)
            if mark in f"{url} {options.get('params')}" and (body := reply.json()):
                change(body)
                return replace(reply, content=json.dumps(body).encode())
            return reply

        monkeypatch.setattr(Client, "request", request)

    return spoil_


@pytest.fixture
def contact(live, database, data):
    asked = (question(id_, 10 - id_, tags=("apt",), score=id_) for id_ in range(1, 7))
    live.add(*asked, answer(101, 1, 8))
    for id_ in (4, 5):
        live.site.close(id_, NOW - DAY, [1])

    def contact_():
        settings = live.settings()
        (room,) = destinations(settings, data)
        return [*try_api(connect(database, settings.api), SITE, True), *try_chat(room.chat)]

    return contact_


def each(change):
    return lambda body: [change(item) for item in body["items"]]


def test_the_sandbox_is_as_assumed_and_is_only_read(live, contact):
    findings = contact()
    assert [one for one in findings if one.differences] == []
    assert (len(findings), len(live.sandbox.requests)) == (16, 13)
    assert (live.room(), live.sandbox.flags, live.sandbox.comments) == ([], [], [])


@pytest.mark.parametrize(
    ("mark", "change", "request_", "difference"),
    [
        ("'asc'", each(lambda one: one.pop("body")), "a poll", "items.body is missing"),
        ("'asc'", lambda body: body["items"].pop(0), "a poll", "at fromdate itself"),
        ("'votes'", each(lambda one: one.update(owner=None)), "the best", "owner has another"),
        ("'votes'", each(lambda one: one.pop("answers", 0)), "the best", "without their answers"),
        ("/search", lambda body: body["items"].reverse(), "closed", "not in the order"),
        ("/search", each(lambda one: one.pop("closed_details")), "closed", "original_questions"),
        ("/questions/", lambda body: body.update(items=[]), "questions by id", "as if they were"),
        ("/user/info", lambda body: body["users"][0].pop("is_owner"), "a user's", "is_owner is"),
        ("/1/events", lambda body: body.pop("time"), "the recent", "time is missing"),
    ],
)
def test_a_difference_is_named(contact, spoil, mark, change, request_, difference):
    spoil(mark, change)
    (found,) = (one for one in contact() if one.differences)
    assert found.request.startswith(request_)
    assert difference in " ".join(found.differences)
