"""Tokens and keys that run out, and a clock that is set back under people who are signed in."""

import time
from dataclasses import replace

import pytest

from bot.domain import DAY
from bot.errors import UserError
from bot.sandbox import CURATOR, MODERATOR, Fault
from bot.stackexchange.api.personal import PersonalApi
from bot.store.operating.key_values import KeyValueStore
from tests.helpers.sites import SITE
from tests.helpers.visitor import Visitor, sign_in_settings

REVIEW, FLAG, POST = f"/review/{SITE}/10", "as duplicate", "Post the comment"


def token_of(live, person):
    return next(t for t, grant in live.sandbox.people.grants.items() if grant.person == person)


@pytest.mark.parametrize("spent_here", [True, False])
def test_only_the_person_whose_quota_is_spent_waits(live, ask, database, signed_in, spent_here):
    ask(10)
    live.sandbox.rules.key_quota = 10
    curator = signed_in(CURATOR)
    # Under another spelling of the address, its waits are not the pages'.
    url = live.url if spent_here else live.url.replace("http", "HTTP")
    settings = live.settings(api={"url": f"{url}/2.3"}).api
    for _ in range(9):
        PersonalApi(settings, KeyValueStore(database), token_of(live, CURATOR)).profile(SITE)
    assert "must wait until" in curator.press(curator.get(REVIEW), FLAG).alert
    moderator = signed_in(MODERATOR, curator.address)
    moderator.press(moderator.get(REVIEW), FLAG)
    assert [flag.by for flag in live.sandbox.flags] == [MODERATOR]


def test_a_block_on_the_address_holds_every_person(live, database):
    live.sandbox.fail_next(Fault.RATE_LIMITED)
    for token in ("one", "another"):
        with pytest.raises(UserError, match="blocks an address"):
            PersonalApi(live.settings().api, KeyValueStore(database), token).profile(SITE)
    assert len(live.sandbox.requests) == 1


@pytest.mark.parametrize(
    ("fate", "in_header", "error_id"),
    [("revoked", False, 403), ("revoked", True, 402), ("another app's", False, 403)],
)
def test_a_dead_token_asks_for_a_new_sign_in(live, ask, signed_in, fate, in_header, error_id):
    ask(10)
    curator, people = signed_in(CURATOR, api={"key_in_header": in_header}), live.sandbox.people
    curator.press(curator.get(REVIEW), FLAG)  # The filters are made.
    ask(11)
    if fate == "revoked":
        people.revoke(CURATOR)
    else:
        token = token_of(live, CURATOR)
        people.grants[token] = replace(people.grants[token], is_another_apps=True)
    review = f"/review/{SITE}/11"
    (link,) = curator.press(curator.get(review), FLAG).all("//a[.='Sign in again']/@href")
    assert live.sandbox.requests[-1].error_id == error_id
    curator.press(curator.get(link), CURATOR.name)
    curator.press(curator.get(review), FLAG)
    assert [flag.question_id for flag in live.sandbox.flags] == [10, 11]


def test_an_expired_key_is_blamed_and_not_the_person(live, ask, serve, signed_in):
    ask(10)
    curator = signed_in(CURATOR)
    curator.address = serve(sign_in=sign_in_settings(live, reputation=3000), api={"key": "lapsed"})
    refusals = curator.press(curator.get(REVIEW), FLAG), Visitor(curator.address).sign_in(MODERATOR)
    for page in refusals:
        assert "refused api.key" in page.alert
        assert "can expire" in page.alert


def test_no_sign_in_claim_or_cap_is_stretched_by_a_clock_set_back(
    live, ask, signed_in, monkeypatch
):
    ask(10)
    ask(11, 0.5)
    moderator = signed_in(MODERATOR, web={"daily_writes": 1})
    moderator.press(moderator.get("/review"), POST)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() - 1000 * DAY)
    assert "/sign-in" in moderator.get("/").url

    curator = signed_in(CURATOR, moderator.address)
    assert "with another reviewer" not in curator.get("/").text
    assert curator.get("/review").question_id == 10
    moderator = signed_in(MODERATOR, moderator.address)
    moderator.press(moderator.get(f"/review/{SITE}/11"), POST)
    assert [comment.post_id for comment in live.sandbox.comments] == [10, 11]
