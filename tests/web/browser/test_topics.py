"""Cleaning up topics by keyboard, in a real browser."""

import pytest
from playwright.sync_api import expect

from bot.sandbox import CURATOR, MODERATOR
from bot.services.topics.regrouping import regroup
from tests.helpers.browser import press, reload_and_return, sign_in, twice, watched_page
from tests.helpers.sites import OTHER, SITE, question, rows
from tests.helpers.stored_rows import stored_topics, two_topics
from tests.helpers.visitor import sign_in_settings

VERDICTS = "SELECT site, question_id, target_id, verdict FROM verdicts ORDER BY 1, 2, 3"


@pytest.fixture(autouse=True)
def _grouped(app, ask):
    two_topics(app, ask)


def choose(page, keys):
    page.wait_for_load_state()
    for key in keys:
        page.keyboard.press(key)


def test_back_reload_and_undo_on_two_sites_that_share_their_ids(
    browser, app, database, ask_on_other_site, serve
):
    for id_ in (10, 11):
        ask_on_other_site(question(id_, 50, f"Old {id_}"), 1 - id_ / 100, (1,), live=False)
    regroup(app, OTHER)
    with watched_page(browser, serve()) as page:
        canonical, status = page.locator("#canonical h1"), page.get_by_role("status")
        page.goto(f"/topics?site={SITE}")
        choose(page, "/")
        page.keyboard.type("apt")
        press(page, "Enter")
        choose(page, "j")
        press(page, "Enter")
        choose(page, "jjjk")
        twice(page, "x")
        expect(page.locator("#q12")).to_be_focused()
        reload_and_return(page)
        assert stored_topics(database) == {1: [10, 12], 2: [20]}

        assert press(page, "n") == ["Question 10"]
        twice(page, "p")
        expect(canonical).to_have_text("Question 10")
        page.go_back()  # To the review of what is now the canonical.
        expect(canonical).to_have_text("Question 10")
        assert press(page, "n") == ["Question 1"]
        expect(page.locator("#target h1")).to_have_text("Question 10")
        assert twice(page, "d") == ["Question 12"]
        reload_and_return(page)
        press(page, "q")
        press(page, "q")
        expect(page.get_by_label("Tag")).to_have_value("apt")
        expect(page.locator("#q10")).to_be_focused()

        page.goto(f"/topics?site={OTHER}")
        expect(page.get_by_role("button", name="Undo")).to_have_count(0)
        press(page, "n")
        assert press(page, "n") == ["Old 10"]
        assert press(page, "x") == ["Old 11"]
        press(page, "w")
        expect(page.get_by_role("heading", name="No topics yet")).to_be_visible()
        assert twice(page, "u") == ["Old 11"]
        twice(page, "u")
        expect(status).to_have_text("Undid the taking out for question 10.")
        assert stored_topics(database, OTHER) == {1: [10, 11]}
        assert rows(database, VERDICTS) == [(SITE, 1, 10, "duplicate")]

        page.goto(f"/activity?site={SITE}")
        page.get_by_role("button", name="Undo").last.focus()
        press(page, "Enter")
        reload_and_return(page)
        assert stored_topics(database) == {10: [1, 11, 12], 2: [20]}


def test_two_reviewers_act_only_on_the_topic_that_they_saw(browser, live, database, serve):
    address = serve(sign_in=sign_in_settings(live, reputation=3000))
    with watched_page(browser, address) as mine, watched_page(browser, address) as theirs:
        for page, person in ((mine, CURATOR), (theirs, MODERATOR)):
            sign_in(page, f"/topics/{SITE}/1", person)
        assert (press(mine, "n"), press(theirs, "n")) == (["Question 10"], ["Question 11"])
        press(theirs, "p")
        press(mine, "d")
        expect(mine.get_by_role("alert").first).to_contain_text("The topic has changed")
        assert not rows(database, VERDICTS)

        mine.goto(f"/topics/{SITE}/1")
        for page in (mine, theirs):
            page.locator("#q12").focus()
        press(mine, "x")
        press(theirs, "p")
        expect(theirs.get_by_role("alert")).to_contain_text("12 is no longer a member")
        press(theirs, "u")
        expect(theirs.get_by_role("alert")).to_contain_text("moved again since")
        assert stored_topics(database) == {1: [10, 11], 2: [20]}
        press(mine, "u")
        expect(mine.locator("#canonical h1")).to_have_text("Question 1")
        assert stored_topics(database) == {1: [10, 11, 12], 2: [20]}
