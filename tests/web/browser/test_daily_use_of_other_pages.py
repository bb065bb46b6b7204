"""In a real browser, with two sites: Back, reload and a repeated key on each form of
Search, Canonicals and Tokens, and on "Read it closely". The sites share
their ids, so no form may mix them up."""

import re

import pytest
from playwright.sync_api import expect

from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.sandbox import MODERATOR
from tests.helpers.browser import press, reload_and_return, settle, sign_in, twice, watched_page
from tests.helpers.sites import OTHER, SITE, question, rows
from tests.helpers.visitor import HOSTILE_TITLE, sign_in_settings

pytestmark = pytest.mark.slow

RULES = "SELECT site, question_id, list_name FROM list_entries ORDER BY 1, 2"
DECIDED = "SELECT site, question_id, verdict FROM decisions WHERE undone_at IS NULL ORDER BY id"


@pytest.fixture
def page(browser, ask, ask_on_other_site, serve):
    ask(10, match={"live": False})
    for id_, target in {10: 1, 11: 2, 12: 3}.items():
        asked = question(id_, 50, f"Old {id_}", tags=("waves" if id_ < 12 else "heat",))
        ask_on_other_site(asked, 1 - id_ / 100, (target,), live=False)
    with watched_page(browser, serve()) as tab:
        yield tab


def choose(page, menu, option):
    """By keyboard, with arrows that go too far and so stay on the last option."""
    page.get_by_label(menu).focus()
    for _ in range(4):
        page.keyboard.press("ArrowDown")
    expect(page.get_by_label(menu)).to_have_value(option)
    press(page, "Enter")


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).click()


def test_checking_an_address_or_a_draft(page, app, live, serve):
    for site in (SITE, OTHER):
        index_site(app, site, Reporter())
    heading, named = page.locator("#targets h2"), page.get_by_label("or an address")
    page.goto(f"/search?site={SITE}")
    named.fill("physics.stackexchange.com/q/10")
    twice(page, "Enter")
    expect(heading).to_have_text("Old 10")
    expect(page.locator("#targets .title").first).to_contain_text("Older")
    first = page.url

    named.fill("https://askubuntu.com/q/10")
    press(page, "Enter")
    expect(page.get_by_label("Site").first).to_have_value(SITE)
    requests = len(live.sandbox.requests)
    reload_and_return(page)
    expect(heading).to_have_text("Question 10")
    page.go_back()
    expect(heading).to_have_text("Old 10")
    assert len(live.sandbox.requests) == requests

    page.get_by_text("Or check a draft").click()
    page.get_by_label("draft's title").fill("An older matter")
    press(page, "Enter")
    reload_and_return(page)
    expect(page.locator("#targets")).to_contain_text(f"checked against {OTHER}")

    restarted = serve()
    page.goto(f"{restarted}/search?{page.url.split('?')[1]}")
    expect(page.get_by_role("status")).to_contain_text("no longer kept")
    page.goto(f"{restarted}/search?{first.split('?')[1]}")
    expect(heading).to_have_text("Old 10")


def test_search_and_searching_for_a_target(page, app, database):
    for site in (SITE, OTHER):
        index_site(app, site, Reporter())
    box, best = page.get_by_label("Words to search for"), page.locator(".results .title").first
    page.goto("/search")
    page.get_by_label("Site").first.select_option(OTHER)
    box.fill("older 2")
    twice(page, "Enter")
    reload_and_return(page)
    expect(best).to_have_text("Older 2")
    page.get_by_label("Site").first.select_option(SITE)
    box.fill("question 3")
    press(page, "Enter")
    expect(best).to_have_text("Question 3")
    page.go_back()
    expect(best).to_have_text("Older 2")
    expect(page.get_by_label("Site").first).to_have_value(OTHER)
    expect(box).to_have_value("older 2")

    page.goto(f"/review/{OTHER}/10?target=1")
    press(page, "/")
    box.fill("older 3")
    assert twice(page, "Enter") == ["Old 10"]
    reload_and_return(page)
    expect(best).to_have_text("Older 3")
    twice(page, "1")
    reload_and_return(page)
    expect(page.locator("#target h1")).to_have_text("Older 3")
    page.go_back()
    expect(best).to_have_text("Older 3")
    assert rows(database, DECIDED) == [(OTHER, 10, "duplicate")]


def test_reading_a_pair_closely(page, app, database):
    index_site(app, OTHER, Reporter())
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE suggestions SET judged_by = 'screen'")
    button = page.get_by_role("button", name="Read it closely")
    page.goto(f"/review/{OTHER}/10?target=1")
    button.focus()
    assert twice(page, "Enter") == ["Old 10"]
    reload_and_return(page)
    expect(button).to_have_count(0)
    read = "SELECT site, question_id, target_id FROM suggestions WHERE judged_by != 'screen'"
    assert rows(database, read) == [(OTHER, 10, 1)]


def test_lists_and_one_list(page):
    names = page.locator("#lists .title")

    def paste(name):
        page.get_by_label("Addresses").fill("2")
        page.get_by_label("A name").fill(name)
        twice(page, "Enter")

    page.goto("/canonicals?tab=lists")
    paste("canon")
    choose(page, "Site", OTHER)
    expect(names).to_have_count(0)
    paste("canon")
    reload_and_return(page)
    expect(page.get_by_label("Site")).to_have_value(OTHER)

    # A download leaves the page in place, so its forms must go on working.
    with page.expect_download():
        page.get_by_role("link", name="JSON").click()
    paste("more")
    expect(names).to_have_text(["canon", "more"])

    follow(page, "canon")
    reload_and_return(page)
    expect(page.locator("#entries .title")).to_have_text("Older 2")
    page.get_by_role("button", name="Remove this list").focus()
    twice(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("Removed “canon”.")
    page.reload()
    expect(names).to_have_text(["more"])
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("has no list named")
    page.goto(f"/canonicals?tab=lists&site={SITE}")
    expect(names).to_have_text(["canon"])


def test_tokens(page):
    tokens, secret = page.locator(".tokens li"), page.locator("#new-token")
    page.goto("/")
    page.locator(".who summary").click()
    follow(page, "Tokens and the userscript")
    for name in ("One", "Two"):
        page.get_by_label("What it is for").fill(name)
        twice(page, "Enter")
        expect(secret).to_be_visible()
    for move in (page.reload, page.go_back, page.go_forward):
        assert move().request.method == "GET"
        expect(secret).to_have_count(0)
    expect(tokens).to_have_count(2)

    page.get_by_role("button", name="Revoke One").focus()
    twice(page, "Enter")
    # The next row's button takes the place of the first, under a second click.
    page.get_by_role("button", name="Revoke Two").click(force=True)
    reload_and_return(page)
    expect(tokens).to_have_text([re.compile("Two")])


def test_pinning_blocking_and_undoing(page, database):
    named, titles = page.get_by_label("address or id"), page.locator("#entries .title")
    page.goto("/canonicals")
    named.fill("https://physics.stackexchange.com/q/2")
    twice(page, "Enter")
    expect(page.get_by_role("status")).to_have_text("Question 2 is pinned.")
    expect(page.get_by_label("Site")).to_have_value(OTHER)
    reload_and_return(page)
    expect(titles).to_have_text("Older 2")
    page.go_back()
    expect(page.get_by_label("Site")).to_have_value(SITE)
    expect(titles).to_have_count(0)

    follow(page, "Most suggested")
    choose(page, "Site", OTHER)
    expect(titles).to_have_text(["Older 1", "Older 2", "Older 3"])
    # Another row's button takes the place of the first, under a second click.
    settle(page)
    with page.expect_navigation():
        page.get_by_role("button", name="Block").first.click()
    page.get_by_role("button", name="Block").click(force=True)
    reload_and_return(page)
    assert rows(database, RULES) == [(OTHER, 1, "blocked"), (OTHER, 2, "pinned")]
    expect(titles).to_have_text(["Older 2", "Older 3"])
    twice(page, "u")
    expect(page.get_by_role("status")).to_have_text("Question 1 is unblocked.")
    expect(titles).to_have_count(3)
    assert rows(database, RULES) == [(OTHER, 2, "pinned")]


def test_two_reviewers_edit_one_canonical(browser, ask, serve, live, database):
    def edit(page, note, not_for=""):
        page.get_by_label("A note").fill(note)
        page.get_by_label("Not for").fill(not_for)
        page.get_by_label("A note").focus()
        press(page, "Enter")

    ask(10, title="Installing a snap fails")
    address = serve(sign_in=sign_in_settings(live, reputation=3000))
    with watched_page(browser, address) as ann, watched_page(browser, address) as bo:
        sign_in(ann, "/canonicals")
        ann.get_by_label("address or id").fill("1")
        press(ann, "Enter")
        follow(ann, "Edit")
        sign_in(bo, ann.url, MODERATOR)
        edit(ann, HOSTILE_TITLE, "SNAP\nflatpak")
        edit(bo, "Mine")
        expect(bo.get_by_role("alert")).to_contain_text("was changed since you opened this")
        expect(bo.locator("#edited")).to_contain_text(HOSTILE_TITLE)
        reload_and_return(bo)
        expect(bo.get_by_label("A note")).to_have_value("Mine")

        bo.goto(f"/review/{SITE}/10")
        expect(bo.locator("#target")).to_contain_text(HOSTILE_TITLE)
        expect(bo.locator("#target")).to_contain_text("not for “SNAP”")
        bo.goto("/canonicals")
        bo.get_by_role("button", name="Unpin").focus()
        press(bo, "Enter")
        press(ann, "u")
        expect(ann.get_by_role("alert")).to_contain_text("was taken off since")
        press(bo, "u")
    said = "SELECT note, not_for FROM list_entries"
    assert rows(database, said) == [(HOSTILE_TITLE, '["SNAP", "flatpak"]')]
