"""Sign-in, flags and comments, when the site's or the bot's reply is slow or never comes."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from bot.sandbox import CURATOR, MODERATOR, Fault, faults
from bot.stackexchange.api import oauth, throttle, transport
from tests.helpers.browser import settle, sign_in, watched_page
from tests.helpers.sites import SITE, rows
from tests.helpers.visitor import Visitor, sign_in_settings

REVIEW = f"/review/{SITE}/10"
FLAG, POST = "as duplicate", "Post the comment"
LOG = "SELECT kind, state FROM site_writes ORDER BY id"
VERDICTS = "SELECT target_id, verdict FROM verdicts"
# What tells each request from the others.
WRITES = {FLAG: "option_id", POST: "body"}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(faults, "HANG_SECONDS", 60)
    monkeypatch.setattr(transport, "UNSEEN_BACKOFF_SECONDS", 0)
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0)


@pytest.fixture
def moderator(ask, signed_in):
    ask(10)
    return signed_in(MODERATOR, api={"timeout_seconds": 3})


@contextmanager
def spoiled(live, fault, having):
    live.sandbox.faults.choose = lambda params: fault if having in params else None
    yield
    live.sandbox.faults.choose = lambda params: None


def test_a_sign_in_whose_reply_is_lost_says_so_and_can_be_tried_again(
    live, originals, database, serve, monkeypatch
):
    visitor = Visitor(serve(sign_in=sign_in_settings(live)))
    with monkeypatch.context() as patch:
        patch.setattr(oauth, "_TIMEOUT_SECONDS", 0.2)
        lost = Fault.HANG, Fault.DRIP, Fault.BROKEN_OFF, Fault.HTML, Fault.OVERSIZED
        for fault in (*lost, Fault.BAD_GATEWAY):
            live.sandbox.oauth.faults.fail_next(fault)
            assert "no usable reply" in visitor.sign_in(MODERATOR).alert, fault
    # A profile that can't be read is not one that may not review.
    with spoiled(live, Fault.BROKEN_OFF, "site"):
        assert "unavailable" in visitor.sign_in(MODERATOR).alert
    assert rows(database, "SELECT * FROM sign_ins") == []
    live.sandbox.fail_next(Fault.BROKEN_OFF)
    assert visitor.sign_in(MODERATOR).status == 200


@pytest.mark.parametrize(
    ("button", "fault", "arrived"),
    [
        (FLAG, Fault.HANG, 1),
        (FLAG, Fault.BAD_GATEWAY, 0),
        (POST, Fault.BROKEN_OFF, 1),
        (POST, Fault.HTML, 1),
    ],
)
def test_a_write_whose_outcome_is_unknown_is_never_repeated(
    live, moderator, database, button, fault, arrived
):
    page = moderator.get(REVIEW)
    with spoiled(live, fault, WRITES[button]):
        told = moderator.press(page, button)
    assert "may or may not have arrived" in told.alert
    again = moderator.press(page, button)
    assert "not sent again" in again.alert
    assert "Nothing was sent" not in told.alert + again.alert
    assert len(live.sandbox.flags + live.sandbox.comments) == arrived
    assert [state for _, state in rows(database, LOG)] == ["unknown"]


@pytest.mark.parametrize("button", [FLAG, POST])
def test_a_write_that_never_left_says_so_and_may_be_tried_again(live, moderator, database, button):
    page = moderator.get(REVIEW)
    for fault, having in ((Fault.BROKEN_OFF, "site"), (Fault.UNAVAILABLE, WRITES[button])):
        with spoiled(live, fault, having):
            alert = moderator.press(page, button).alert
        assert alert.endswith(". Nothing was sent.")
        assert ".." not in alert
    assert rows(database, VERDICTS) == []
    moderator.press(page, button)
    assert [state for _, state in rows(database, LOG)] == ["refused", "sent"]


@pytest.mark.parametrize(("slow", "flags"), [("filter", 0), ("option_id", 1)])
def test_a_slow_flag_does_not_overturn_a_verdict_given_meanwhile(
    live, ask, signed_in, database, slow, flags
):
    ask(10)
    moderator = signed_in(MODERATOR)
    page, arrived, judged = moderator.get(REVIEW), threading.Event(), threading.Event()

    def hold(params):
        if slow in params and not arrived.is_set():
            arrived.set()
            judged.wait(60)

    live.sandbox.faults.choose = hold
    with ThreadPoolExecutor(1) as pool:
        flagging = pool.submit(moderator.press, page, FLAG)
        assert arrived.wait(60)
        # The redirect is not followed, since the next page would wait for the API too.
        fields = dict(page.root.forms[1].form_values()) | {"verdict": "wrong"}
        address = f"{moderator.address}{REVIEW}/verdict?target=1"
        moderator.session.post(address, fields, allow_redirects=False, timeout=60)
        judged.set()
        assert ("Nothing was sent" in flagging.result().alert) == (not flags)
    assert (rows(database, VERDICTS), len(live.sandbox.flags)) == ([(1, "wrong")], flags)


def test_no_key_acts_until_a_flags_reply_has_come(live, ask, serve, database, browser):
    ask(10)
    sent = []

    def keep_the_reply(route):
        sent.append(route.request.url)
        route.fetch(max_redirects=0)
        route.fulfill(status=204)  # The page stays, as it does while a reply is awaited.

    address = serve(sign_in=sign_in_settings(live, reputation=3000))
    with watched_page(browser, address) as page:
        sign_in(page, "/review", CURATOR)
        settle(page)
        page.route(re.compile(rf"{REVIEW}/(flag|verdict)"), keep_the_reply)
        with page.expect_response(lambda reply: reply.status == 204):
            page.keyboard.press("Shift+F")
        page.clock.run_for(60_000)
        page.keyboard.press("w")
        page.get_by_role("button", name="w Wrong", exact=True).click()
        expect(page.get_by_role("status").filter(has_text="Sending")).to_be_visible()
        page.reload()
        expect(page.get_by_text("sandbox-curator sent a flag")).to_be_visible()
    assert (len(sent), rows(database, VERDICTS)) == (1, [(1, "duplicate")])
