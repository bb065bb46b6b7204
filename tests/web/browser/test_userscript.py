"""The userscript, in a real browser, on the sandbox's question pages."""

import json
import re
import time
from contextlib import ExitStack

import pytest
import requests
from playwright.sync_api import expect

from bot.domain import Proposal
from bot.jobs.fetching.fetch import fetch_by_id
from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.sandbox import PlayedSite
from bot.sandbox.question_pages import CloseVote
from bot.services.accounts.reviewers import operator as as_operator
from bot.services.canonicals.lists import import_lists
from bot.serving import serve_on_loopback
from bot.store.review import proposals
from bot.web.app import create_app
from tests.helpers.api_client import ApiClient
from tests.helpers.browser import settle, watched_page
from tests.helpers.sites import (
    LOCK_AGAIN,
    LOCK_BODY,
    NEW,
    NOW,
    SITE,
    asked_again,
    demo_history,
    question,
    rows,
)
from tests.helpers.visitor import HOSTILE_BODY, HOSTILE_TITLE, Visitor, store_match


def offered_address(visitor):
    page = visitor.press(visitor.get("/tokens"), "Install the userscript")
    return visitor.address + page.headers["Refresh"].removeprefix("0; url=")


def token_in(address):
    return re.search(r'"token": "(.*?)"', requests.get(address, timeout=60).text)[1]


@pytest.fixture
def install(live):
    def install_(visitor):
        source = requests.get(offered_address(visitor), timeout=60).text
        live.sandbox.pages.manager.install(source, visitor.address)

    return install_


@pytest.fixture
def page(browser, live):
    with watched_page(browser, live.url) as tab:
        yield tab


def targets(page):
    return page.locator("#askedbefore li")


def message(page):
    return page.locator("#askedbefore .message")


def visit(page, id_):
    page.goto(f"/questions/{id_}")
    expect(targets(page).first).to_be_visible()


def filled_with(page, id_, *keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#original-question-id")).to_have_value(str(id_))
    expect(page.locator("#duplicate-search")).to_have_value(f"https://askubuntu.com/q/{id_}")
    expect(page.locator(".js-popup-submit")).to_be_enabled()


def verdicts(database):
    return sorted(rows(database, "SELECT question_id, target_id, verdict FROM verdicts"))


def test_two_keys_fill_the_dialog_and_only_the_persons_vote_is_a_verdict(
    live, ask, database, operator, install, page
):
    ask(10, targets=(1, 2, 5))
    ask(11)
    ask(12)
    with database.write() as connection:
        unrelated = "relation = 'isolated', p_isolated = 0.9"
        connection.exec_driver_sql(f"UPDATE suggestions SET {unrelated} WHERE question_id = 12")
    install(operator)
    pages = live.sandbox.pages
    visit(page, 10)
    filled_with(page, 1, "x")
    page.keyboard.press("Escape")
    filled_with(page, 5, "3", "x")
    assert (pages.votes, verdicts(database)) == ([], [])
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_have_text("The original has no answer.")

    # They think again in the dialog. That vote closes the question, and the site reloads the page.
    filled_with(page, 2, "2", "x")
    page.locator("#duplicate-search").fill("https://askubuntu.com/q/4")
    expect(page.locator("#original-question-id")).to_have_value("4")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(targets(page).first).to_contain_text("judged duplicate")
    assert (pages.votes, verdicts(database)) == ([CloseVote(SITE, 10, 4)], [(10, 4, "duplicate")])
    assert len(rows(database, "SELECT id FROM decisions")) == 1
    page.keyboard.press("x")
    expect(message(page)).to_contain_text("closed already")
    expect(page.locator("#outcome")).to_be_empty()
    page.get_by_role("button", name="Reopen").click()
    expect(page.locator("#outcome")).to_contain_text("a vote to reopen")
    # As someone without the privilege sees the page.
    page.get_by_role("button", name="Reopen").evaluate("link => link.remove()")
    page.keyboard.press("x")
    expect(message(page)).to_contain_text("no close vote")

    visit(page, 11)
    page.get_by_role("button", name="Close", exact=True).click()
    page.get_by_label("Needs more focus").check()
    page.get_by_role("button", name="Vote to close").click()
    expect(page.locator("#outcome")).to_have_text("Your vote is recorded.")
    page.keyboard.press("x")
    expect(message(page)).to_contain_text("voted already")

    pages.votes_close = False
    page.goto("/questions/12")
    expect(page.locator("#askedbefore .heading")).to_contain_text("No likely original")
    expect(targets(page).first).to_be_hidden()
    for _ in range(2):
        page.keyboard.press("x")
    expect(message(page)).to_contain_text("Choose a target first")
    filled_with(page, 1, "1", "x")
    page.keyboard.press("Escape")
    settle(page)
    page.keyboard.press("w")
    expect(message(page)).to_have_text("Recorded that target as wrong.")
    filled_with(page, 1, "1", "x")
    page.keyboard.press("Enter")
    expect(message(page)).to_have_text("Recorded your vote as a verdict.")
    page.keyboard.press("z")
    expect(message(page)).to_contain_text("of yours to undo")
    assert verdicts(database) == [(10, 4, "duplicate"), (12, 1, "duplicate")]


def test_it_shows_text_as_text_and_takes_only_its_own_keys(
    live, ask, app, database, operator, install, page
):
    hostile = question(6, 50, HOSTILE_TITLE, author=HOSTILE_TITLE, body=HOSTILE_BODY)
    live.add(hostile)
    store_match(database, hostile, ())
    ask(10, targets=(6, 2, 3), days_ago=60, title=HOSTILE_TITLE, body=HOSTILE_BODY)
    import_lists(app, as_operator(app), SITE, b"6\nnote: <b>Ask</b> first", "", "<i>apt</i>")
    with database.write() as connection:
        said = [Proposal(10, target, target, NOW, "Ann") for target in (2, 4)]
        proposals.save(connection, SITE, [10], said)
        unsure = "relation = 'isolated', p_isolated = 0.4"
        connection.exec_driver_sql(f"UPDATE suggestions SET {unsure} WHERE target_id = 3")
    install(operator)
    visit(page, 10)
    first, second = targets(page).first, targets(page).nth(1)
    expect(first.locator(".title")).to_have_text(HOSTILE_TITLE)
    marks = ["duplicate 60%", "<i>apt</i>", "newer than the question"]
    expect(first.locator(".mark")).to_have_text(marks)
    expect(first.locator(".note")).to_have_text("Curators' note: <b>Ask</b> first")
    expect(second.locator(".mark")).to_have_text(["related 65%", "proposed in a comment"])
    expect(targets(page).nth(2).locator(".mark")).to_have_text(["possibly related"])
    expect(targets(page).last).to_contain_text("Question 4proposed in a comment")
    expect(second.locator(".answer a")).to_have_attribute("href", "https://askubuntu.com/a/102")
    expect(page.locator("#askedbefore").locator("img, script, i")).to_have_count(0)

    page.keyboard.press("w")  # Before the target can have been seen.
    settle(page)
    for field in (page.get_by_label("Your answer"), page.get_by_label("Search for the original")):
        field.press_sequentially("wax/2")
        expect(field).to_have_value("wax/2")
        field.blur()
    for key in ("v", "d", "Control+x", "Alt+w"):
        page.keyboard.press(key)
    expect(page.locator("#shortcuts")).to_have_text("The site's shortcuts took: v d")
    expect(page.locator("#popup-close-question")).to_have_count(0)
    assert verdicts(database) == []

    page.keyboard.press("w")
    expect(second).to_have_attribute("aria-current", "true")
    page.keyboard.press("w")
    expect(first).to_contain_text("judged wrong")
    assert verdicts(database) == [(10, 6, "wrong")]
    page.keyboard.press("z")
    expect(message(page)).to_have_text("Undid that verdict.")
    assert rows(database, "SELECT target_id, undone_at > 0 FROM decisions") == [(6, True)]


def test_a_search_result_becomes_the_target_with_one_key(
    live, indexed_history, app, operator, install, page
):
    repeated = question(NEW + 1, 0.005, "The lock again", tags=("rare",))
    live.add(*demo_history()[0], asked_again(), repeated)
    live.site.close(repeated.id, NOW, [NEW])
    fetch_by_id(app.database, app.api, SITE, [NEW, repeated.id])
    index_site(app, SITE, Reporter())
    install(operator)
    visit(page, NEW)
    page.keyboard.press("/")
    page.keyboard.type("[rare]")  # Only this question's own duplicate has that tag.
    with page.expect_response(lambda reply: "rare" in (reply.request.post_data or "")) as found:
        page.keyboard.press("Enter")
    assert repeated.title in found.value.text()
    expect(message(page)).to_have_text("Nothing was found.")
    page.get_by_label("Search for the original").fill("find which package has a file")
    page.keyboard.press("Enter")
    expect(page.locator("#askedbefore .heading")).to_contain_text("Search results")
    expect(message(page)).to_contain_text("None has all those words.")
    expect(page.locator("#askedbefore [aria-current=true]")).to_have_count(0)
    second = targets(page).nth(1).locator(".title").get_attribute("href")
    filled_with(page, second.rpartition("/")[2], "2", "x")
    expect(page.locator("#shortcuts")).to_be_empty()

    page.keyboard.press("Escape")
    page.get_by_label("Search for the original").fill("https://askubuntu.com/questions/4/a-b")
    page.keyboard.press("Enter")
    expect(targets(page)).to_have_count(1)
    filled_with(page, 4, "x")

    page.keyboard.press("Escape")
    page.get_by_label("Search for the original").fill("qzjxkw")
    page.keyboard.press("Enter")
    expect(message(page)).to_contain_text("None has all those words.")


def test_on_the_staging_ground_it_checks_the_text_on_the_page_and_says_what_it_cannot_find(
    live, indexed_history, database, operator, install, page
):
    live.add(*demo_history()[0], asked_again(days_ago=-1))  # The API does not have it yet.
    install(operator)
    with page.expect_request(lambda sent: "/check" in (sent.post_data or "")) as checking:
        page.goto(f"/staging-ground/{NEW}")
    draft = json.loads(checking.value.post_data_json["data"])
    assert draft == {"title": LOCK_AGAIN, "body": LOCK_BODY, "html": True, "tags": ["apt"]}
    best = targets(page).first
    expect(best.locator(".title")).to_have_attribute("href", "https://askubuntu.com/q/1")
    expect(best.locator(".reasons")).to_contain_text("closed against it")
    expect(best.locator("q")).not_to_be_empty()
    expect(page.get_by_role("button", name="Wrong")).to_have_count(0)
    page.keyboard.press("x")
    expect(message(page)).to_contain_text("can't find the close dialog")
    assert page.evaluate("navigator.clipboard.readText()") == "https://askubuntu.com/q/1"
    assert rows(database, f"SELECT id FROM questions WHERE id = {NEW}") == []

    def redesigned(route):
        route.fulfill(content_type="text/html", body=route.fetch().text().replace(body, "", 1))

    body = 'class="s-prose js-post-body"'
    page.route("**/staging-ground/*", redesigned)
    page.reload()
    expect(page.locator("#askedbefore")).to_be_attached()
    page.clock.run_for(10_000)
    expect(message(page)).to_contain_text("can't find the question's text")


def test_a_vote_that_is_reported_late_overturns_nothing(
    live, ask, app, database, operator, install, page
):
    live.sandbox.pages.votes_close = False
    install(operator)
    for id_ in (10, 11):
        ask(id_)
        visit(page, id_)
        page.route("**/manager", lambda route: route.abort())
        filled_with(page, 1, "x")
        page.keyboard.press("Enter")
        expect(message(page)).to_contain_text("reported later")
        page.unroute("**/manager")
        if id_ == 10:
            settle(page)
            page.keyboard.press("w")
            expect(message(page)).to_have_text("Recorded that target as wrong.")
    operator.press(operator.get(f"/review/{SITE}/11?target=2"), "Duplicate")
    page.clock.run_for(600_000)
    visit(page, 10)
    expect(message(page)).to_contain_text("decided later stands")
    assert verdicts(database) == [(10, 1, "wrong"), (11, 2, "duplicate")]


def test_retracting_a_vote_takes_its_verdict_back(live, ask, database, operator, install, page):
    live.sandbox.pages.votes_close = False
    install(operator)
    for id_, said in ((10, "no longer counts"), (11, "retraction will be reported later")):
        ask(id_)
        visit(page, id_)
        filled_with(page, 1, "x")
        page.keyboard.press("Enter")
        expect(message(page)).to_have_text("Recorded your vote as a verdict.")
        if id_ == 11:
            page.route("**/manager", lambda route: route.abort())
        page.locator(".js-close-question-link").click()
        page.get_by_role("button", name="Retract").click()
        expect(message(page)).to_contain_text(said)
    assert verdicts(database) == [(11, 1, "duplicate")]
    page.unroute("**/manager")
    visit(page, 10)
    assert (live.sandbox.pages.votes, verdicts(database)) == ([], [])


def test_a_reply_that_never_comes_frees_the_keys_and_undoes_only_once(
    live, ask, database, operator, install, page
):
    ask(10)
    operator.press(operator.get("/review"), "Duplicate")
    install(operator)
    visit(page, 10)
    settle(page)
    page.keyboard.press("w")
    expect(message(page)).to_have_text("Recorded that target as wrong.")
    arrived = []
    page.route("**/manager", lambda route: arrived.append(route.fetch()), times=1)
    page.keyboard.press("z")
    expect(message(page)).to_have_text("Sending…")
    while not arrived:
        page.wait_for_timeout(20)
    page.clock.run_for(60_000)
    expect(message(page)).to_contain_text("can't be reached")
    page.keyboard.press("z")
    expect(message(page)).to_have_text("Undid that verdict.")
    assert verdicts(database) == [(10, 1, "duplicate")]

    # The sandbox's pages have the site's System theme.
    for scheme, colour in (("dark", "rgb(29, 34, 41)"), ("light", "rgb(255, 255, 255)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("#askedbefore aside")).to_have_css("background-color", colour)


def test_it_is_silent_where_the_bot_does_not_watch_and_brief_about_trouble(
    live, ask, app_for, database, install, page
):
    ask(10, tags=("apt", "boot"))
    ask(11, tags=("boot",))
    live.sandbox.sites["superuser"] = PlayedSite("superuser", [question(10)])
    pages, asked = create_app(app_for(tags=["apt"])), []
    page.on("request", lambda sent: sent.url.endswith("/manager") and asked.append(sent.post_data))
    with ExitStack() as running:
        visitor = Visitor(running.enter_context(serve_on_loopback(pages)))
        install(visitor)
        for address in ("/questions/10?site=superuser", "/questions/11"):
            page.goto(address)
            expect(page.locator("#askedbefore")).to_be_attached()
            expect(page.locator("#askedbefore aside")).to_be_hidden()
        visit(page, 10)
        assert len(asked) == 1
        filled_with(page, 1, "x")

    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(message(page)).to_have_text("askedbefore: The bot can't be reached.")
    page.clock.run_for(10_000)
    expect(message(page)).to_be_hidden()

    with serve_on_loopback(pages, int(visitor.address.rpartition(":")[2])):
        # An update has no token in it.
        update = requests.get(f"{visitor.address}/askedbefore.user.js", timeout=60).text
        live.sandbox.pages.manager.install(update, visitor.address)
        visit(page, 10)
        assert verdicts(database) == [(10, 1, "duplicate")]
        visitor.press(visitor.get("/tokens"), "Revoke")
        page.reload()
        expect(message(page)).to_contain_text("no longer works")


def test_one_click_leads_to_a_script_that_holds_a_token_only_until_it_is_used(
    originals, operator, browser, monkeypatch
):
    with watched_page(browser, operator.address) as page:
        page.goto("/tokens")
        settle(page)
        page.get_by_role("button", name="Install the userscript").click()
        page.wait_for_url(re.compile(r"\.user\.js\?"), wait_until="commit")
        address = page.url
        text = requests.get(address, timeout=60).text
        # As if the browser kept the manager from running it, and then allowed that.
        page.goto("/tokens")
        expect(page.get_by_text("Allow User Scripts")).to_be_visible()
        assert re.search(rf"@include +{operator.address}/tokens\*\n", text)
        page.evaluate(f"() => {{ const GM = {{ getValue() {{}}, setValue() {{}} }};\n{text} }}")
        expect(page.get_by_text("The script is running")).to_be_visible()
        expect(page.get_by_text("Allow User Scripts")).to_be_hidden()
    assert text.startswith("// ==UserScript==")
    assert re.search(r"@connect +127.0.0.1\n", text)
    ApiClient(operator.address, token_in(address)).ok("GET", "/me")
    assert token_in(address) == ""
    assert SITE + '"' not in requests.get(address, timeout=60).text

    late, now = offered_address(operator), time.monotonic
    assert token_in(late)
    monkeypatch.setattr(time, "monotonic", lambda: now() + 601)
    assert token_in(late) == ""


def test_the_stand_in_manager_reaches_only_the_bots_api(live, originals, operator, install):
    def passed_on(url, **options):
        wanted = {"method": "GET", "url": url, "headers": {}}
        return requests.post(f"{live.url}/manager", json=wanted, timeout=60, **options).status_code

    install(operator)
    api = f"{operator.address}/api/v1"
    others = [f"{operator.address}/tokens", f"{api}/../../tokens", f"{live.url}/api/v1/me"]
    assert [passed_on(url) for url in (f"{api}/me", *others)] == [200, 403, 403, 403]
    assert passed_on(f"{api}/me", headers={"Content-Type": "text/plain"}) == 415
    assert passed_on(f"{api}/me", headers={"Host": "rebound.example"}) == 400
