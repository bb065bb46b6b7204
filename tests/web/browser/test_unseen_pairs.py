"""In a real browser: no key, click, reload or Back acts on a pair that the person has not seen."""

import pytest
from playwright.sync_api import expect

from bot.sandbox import CURATOR, MODERATOR
from tests.helpers.browser import press, settle, sign_in, watched_page
from tests.helpers.sites import NOW, SITE, rows
from tests.helpers.visitor import sign_in_settings

DECIDED = "SELECT question_id, verdict FROM decisions WHERE undone_at IS NULL ORDER BY id"


@pytest.fixture
def page(browser, live, ask, serve):
    """A moderator, at question 10. Question 11 is next."""
    ask(10, 0.9)
    ask(11, 0.8)
    with watched_page(browser, serve(sign_in=sign_in_settings(live, reputation=3000))) as tab:
        sign_in(tab, "/review", MODERATOR)
        yield tab


def submits(page, act):
    """Whether `act` would send a form. None is really sent."""
    page.wait_for_load_state()
    page.evaluate(
        """() => {
            window.sent = false;
            window.watching = new AbortController();
            const note = (event) => { sent ||= !event.defaultPrevented; event.preventDefault(); };
            addEventListener("submit", note, { signal: watching.signal });
        }"""
    )
    act()
    return page.evaluate("watching.abort(), sent")


def keys_submit(page, *keys):
    return submits(page, lambda: [page.keyboard.press(key) for key in keys])


def test_a_key_pressed_again_does_not_reach_the_next_question(page, live, database):
    assert press(page, "Shift+F") == ["Question 11"]
    assert not keys_submit(page, "Shift+F", "d", "r", "w", "s", "u")
    assert not submits(page, lambda: page.locator("[data-key=F]").click(force=True))
    for _ in range(5):
        page.clock.run_for(600)
        assert not keys_submit(page, "Shift+F")
    assert [flag.question_id for flag in live.sandbox.flags] == [10]
    press(page, "w")
    assert rows(database, DECIDED) == [(10, "duplicate"), (11, "wrong")]


def test_a_held_key_acts_once(page):
    settle(page)
    with page.expect_navigation():
        page.keyboard.down("d")
    settle(page)
    assert not submits(page, lambda: page.keyboard.down("d"))


def test_time_out_of_sight_does_not_count(page):
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    }"""
    page.evaluate(hide, True)
    settle(page)
    page.evaluate(hide, False)
    assert not keys_submit(page, "d")
    settle(page)
    # What a browser sends to a page that Back has brought out of its cache.
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    assert not keys_submit(page, "d")
    settle(page)
    assert keys_submit(page, "d")


def test_a_flag_yields_to_a_colleagues_verdict(page, live, signed_in, database):
    colleague = signed_in(CURATOR)
    colleague.press(colleague.get(f"/review/{SITE}/10"), "Wrong")
    assert press(page, "Shift+F") == ["Question 10"]
    expect(page.get_by_role("alert")).to_contain_text("(account 2) has judged it wrong")
    assert (live.sandbox.flags, rows(database, DECIDED)) == ([], [(10, "wrong")])


def test_a_refused_comment_is_not_posted_by_a_reload(page, live):
    live.site.edit(10, NOW, title="Edited")
    page.keyboard.press("c")
    page.locator("textarea").fill("Words that I thought better of.")
    settle(page)
    with page.expect_navigation():
        page.get_by_role("button", name="Post the comment").click()
    expect(page.locator("textarea")).to_have_value("Words that I thought better of.")
    page.get_by_role("button", name="Cancel").click()
    assert page.reload().request.method == "GET"
    expect(page.locator("#comment")).to_be_hidden()
    assert live.sandbox.comments == []


def test_back_shows_the_pair_that_was_seen_or_a_notice(page, ask):
    page.goto(f"/review/{SITE}/10")  # As chat and the list link to it.
    press(page, "w")
    page.go_back()
    expect(page.locator("#target h1")).to_have_text("Question 1")
    expect(page.locator("#target .eyebrow").first).to_contain_text("judged wrong")
    page.goto(f"/review/{SITE}/10?target=3")
    page.goto("/")
    ask(10, targets=(4, 2))
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("Question 3 is no longer suggested")
    assert page.url.endswith("target=4")


def test_undo_says_that_a_closed_question_stays_closed(page, database):
    press(page, "Shift+F")
    expect(page.get_by_role("status")).to_have_text(
        "Closed question 10 as a duplicate, in your name."
    )
    assert press(page, "u") == ["Question 10"]
    expect(page.get_by_role("alert")).to_contain_text("can't reopen")
    entry = "SELECT state, outcome FROM queue_entries WHERE question_id = 10"
    assert (rows(database, entry), rows(database, DECIDED)) == ([("closed", "right")], [])
