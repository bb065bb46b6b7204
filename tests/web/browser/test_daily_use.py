"""In a real browser, with two sites: Back, reload and a repeated key on each form of the queue,
a review, Activity and signing in. Both sites have a question 10, so no form may mix them up."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from bot.sandbox import CURATOR
from bot.store.operating.tables import sign_ins
from tests.helpers.browser import press, reload_and_return, sign_in, twice, watched_page
from tests.helpers.sites import OTHER, SITE, question, rows
from tests.helpers.visitor import sign_in_settings

pytestmark = pytest.mark.slow

DECIDED = "SELECT site, question_id, target_id, verdict FROM decisions WHERE undone_at IS NULL"
LONG = r"<p>Why is $\frac{1}{n}$ small?</p>" + "<p>More words.</p>" * 40
WORDS = "My own careful words, at some length."


@pytest.fixture
def page(browser, live, ask, ask_on_other_site, serve):
    """A curator of both sites, at the queue."""
    ask(10, 0.9)
    ask(11, 0.6)
    asked = [question(10, 0.01, "First", body=LONG), question(11, 0.01, "Second")]
    for one, confidence in zip(asked, (0.8, 0.7), strict=True):
        ask_on_other_site(one, confidence)
    with watched_page(browser, serve(sign_in=sign_in_settings(live, reputation=3000))) as tab:
        sign_in(tab, "/")
        yield tab


def listed(page):
    return page.locator("article h2").all_inner_texts()


def test_the_queues_filters_and_activitys(page, database):
    everything = ["Question 10", "First", "Second", "Question 11"]
    assert listed(page) == everything
    page.get_by_label("Site").focus()
    page.evaluate("window.isSamePage = true")
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    expect(page.get_by_label("Site")).to_have_value(OTHER)
    assert page.evaluate("window.isSamePage") and "site=" not in page.url
    press(page, "Enter")
    assert listed(page) == ["First", "Second"]
    with page.expect_navigation():
        page.get_by_label("State").select_option("judged")  # As a mouse does.
    assert listed(page) == []
    page.go_back()
    expect(page.get_by_label("State")).to_have_value("")
    reload_and_return(page)
    assert listed(page) == ["First", "Second"]

    assert press(page, "n") == ["First"]
    assert twice(page, "s") == ["Second"]
    press(page, "w")
    expect(page.locator("article")).to_contain_text("you skipped it")
    with page.expect_navigation():
        page.get_by_role("link", name="Activity").click()
    reload_and_return(page)
    expect(page.locator("#decisions li")).to_have_count(2)
    page.get_by_label("Site").focus()
    page.keyboard.press("ArrowUp")
    press(page, "Enter")
    expect(page.locator("#decisions li")).to_have_count(0)
    page.go_back()
    expect(page.get_by_label("Site")).to_have_value(OTHER)

    page.go_back()
    assert twice(page, "u") == ["Second"]
    reload_and_return(page)
    assert rows(database, DECIDED) == [(OTHER, 10, None, None)]


def test_a_reviews_forms(page, live, database):
    assert press(page, "n") == ["Question 10"]
    assert twice(page, "r") == ["First"]
    reload_and_return(page)
    expect(page.locator("#asked mfrac")).to_be_visible()
    for width, height in ((375, 667), (1280, 600)):
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator("#why")).not_to_be_in_viewport(ratio=0.99)
        page.get_by_role("button", name="Why").click()
        expect(page.locator("#why")).to_be_in_viewport(ratio=0.99)
    is_cut_off = "post => post.scrollHeight > post.clientHeight"
    assert page.locator("#asked .post").evaluate(is_cut_off)
    page.keyboard.press("e")
    assert not page.locator("#asked .post").evaluate(is_cut_off)
    page.keyboard.press("a")
    expect(page.locator("#targets")).to_be_in_viewport(ratio=0.99)

    page.keyboard.press("o")
    page.keyboard.type("https://askubuntu.com/q/3")
    twice(page, "Enter")
    expect(page.locator("dialog:modal [role=alert]")).to_contain_text("URL on physics")
    page.keyboard.press("Escape")
    expect(page.locator("#other-original")).to_be_hidden()
    page.keyboard.press("o")
    page.get_by_label("The original's address").fill("3")
    twice(page, "Enter")
    expect(page.locator("#target h1")).to_have_text("Older 3")
    reload_and_return(page)

    page.keyboard.press("c")
    twice(page, "Control+Enter")
    reload_and_return(page)
    assert twice(page, "Shift+F") == ["Second"]
    reload_and_return(page)
    page.go_back()
    press(page, "Shift+F")
    expect(page.get_by_role("alert")).to_contain_text("not sent again")
    assert [(one.site, one.post_id) for one in live.sandbox.comments] == [(OTHER, 10)]
    assert [(one.site, one.target_id) for one in live.sandbox.flags] == [(OTHER, 3)]
    assert sorted(rows(database, DECIDED)) == [
        (SITE, 10, 1, "related"),
        (OTHER, 10, 3, "duplicate"),
    ]


def test_signing_in_again_brings_back_the_place_and_the_comment(page, live, database):
    def expire():
        with database.write() as connection:
            connection.execute(update(sign_ins).values(expires_at=0))

    page.goto(f"/review/{OTHER}/11?target=2&on={OTHER}")
    place = page.url
    for end_the_sign_in in (expire, lambda: live.sandbox.people.revoke(CURATOR)):
        page.keyboard.press("c")
        page.locator("textarea").fill(WORDS)
        end_the_sign_in()
        page.get_by_role("button", name="Post the comment").focus()
        press(page, "Enter")
        page.reload()
        page.get_by_role("link", name="Sign in again").click()
        page.get_by_role("button", name=CURATOR.name).click()
        expect(page.locator("dialog:modal textarea")).to_have_value(WORDS)
        assert page.url.startswith(f"{place}&outcome=")
        page.keyboard.press("Escape")
    assert live.sandbox.comments == []

    page.go_back()  # To the site's own form, whose approval has been used.
    page.get_by_role("button", name=CURATOR.name).click()
    expect(page.locator("article")).to_have_count(4)
    page.locator(".who summary").press("Enter")
    page.get_by_role("button", name="Sign out").focus()
    twice(page, "Enter")
    for move in (page.reload, page.go_back):
        move()
        expect(page.get_by_role("link", name="Sign in with Stack Exchange")).to_be_visible()
    assert rows(database, "SELECT * FROM queue_entries WHERE claimed_by IS NOT NULL") == []
