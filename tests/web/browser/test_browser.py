"""A real `bot run` on the sandbox, used through headless Chromium."""

import shutil
import signal
from types import SimpleNamespace

import pytest
import yaml
from playwright.sync_api import expect

from bot.sandbox import CURATOR, NEWCOMER, Clock, PlayedSite, Rules, Sandbox
from bot.sandbox.server import sandbox_settings
from bot.store.engine.database import open_database
from tests.helpers.browser import press, settle, sign_in, watched_page
from tests.helpers.process import BotProcess
from tests.helpers.sites import (
    LOCK_AGAIN,
    LOCK_BODY,
    NOW,
    SITE,
    demo_history,
    question,
    rows,
    wait_until,
)
from tests.helpers.visitor import HOSTILE_BODY, HOSTILE_TITLE, sign_in_settings

HOSTILE_ID = 9009


@pytest.fixture(scope="module")
def daemon(browser, _history_database, tmp_path_factory):
    """One for all the tests, which each use questions with a tag of their own."""
    data = tmp_path_factory.mktemp("daemon")
    shutil.copy(_history_database, data)
    site = PlayedSite(SITE, [])
    for post in demo_history()[0]:
        site.add(post)
    for id_, tag in {9001: "keys", 9002: "keys", 9003: "flag", 9004: "guarded"}.items():
        site.add(question(id_, 0.01, f"{LOCK_AGAIN} ({id_})", body=LOCK_BODY, tags=(tag,)))
    site.add(
        question(
            HOSTILE_ID, 0.01, HOSTILE_TITLE, body=HOSTILE_BODY, author=HOSTILE_TITLE, tags=("<b>",)
        )
    )
    sandbox = Sandbox([site], Clock(NOW), Rules(key_quota=10**8, requests_per_second=10_000))
    with sandbox.serve() as url, open_database(f"sqlite:///{data}/askedbefore.db") as database:
        settings = sandbox_settings(url, SITE, poll_seconds=1) | {
            "chat": {},
            "web": {"port": 0},
            "sign_in": sign_in_settings(SimpleNamespace(url=url), reputation=3000),
        }
        (data / "config.yaml").write_text(yaml.safe_dump(settings))
        options = ["--config", data / "config.yaml", "--data", data]
        process = BotProcess(data / "run.log", *options, "run")
        try:
            wait_until(lambda: len(rows(database, "SELECT id FROM matches")) >= 5)
            wait_until(lambda: process.address)
            yield SimpleNamespace(
                address=process.address, sandbox=sandbox, database=database, options=options
            )
        finally:
            process.end(signal.SIGTERM)


@pytest.fixture
def page(browser, daemon):
    with watched_page(browser, daemon.address) as tab:
        yield tab


def test_reviewing_by_keyboard_with_undo(page, daemon):
    def verdicts():
        given = "SELECT question_id, verdict FROM verdicts WHERE question_id IN (9001, 9002)"
        return dict(rows(daemon.database, given))

    sign_in(page, "/?tag=keys")
    (first,) = press(page, "n")
    first_id = int(first[-5:-1])
    expect(page.locator("#why")).to_contain_text("were closed against it")
    best = page.locator("#target h1").inner_text()
    press(page, "j")
    assert page.locator("#target h1").inner_text() != best
    press(page, "k")
    expect(page.locator("#target h1")).to_have_text(best)

    (second,) = press(page, "w")
    assert (second != first, verdicts()) == (True, {first_id: "wrong"})
    assert (press(page, "u"), verdicts()) == ([first], {})
    assert press(page, "s") == [second]
    page.keyboard.press("o")
    page.keyboard.type("words, not keys")
    page.keyboard.press("Escape")
    assert (press(page, "d"), list(verdicts().values())) == ([], ["duplicate"])
    expect(page.get_by_role("status").last).to_contain_text("Nothing more")


def test_one_key_flags_and_one_copies_the_link(page, daemon):
    sign_in(page, "/review?tag=flag")
    ((target_id,),) = rows(
        daemon.database, "SELECT target_id FROM queue_entries WHERE question_id = 9003"
    )
    with page.context.expect_event("request", lambda one: "/q/9003" in one.url):
        page.keyboard.press("g")
    page.bring_to_front()
    assert page.evaluate("navigator.clipboard.readText()") == f"https://askubuntu.com/q/{target_id}"

    page.keyboard.press("c")
    page.keyboard.type("Hello. ")
    settle(page)
    with page.expect_navigation():
        page.get_by_role("button", name="Post the comment").click()
    (comment,) = daemon.sandbox.comments
    assert "Hello." in comment.body
    assert f"/q/{target_id})" in comment.body

    # Neither a bare f, which is next to d, nor a key that follows another too soon, may flag.
    settle(page)
    submitted = page.evaluate(
        """() => {
            let submitted = false;
            addEventListener("submit", (event) => { submitted ||= !event.defaultPrevented; });
            addEventListener("click", (event) => event.target.href && event.preventDefault());
            for (const key of [{key: "f"}, {key: "F"}, {key: "j"}, {key: "F", shiftKey: true}])
                document.body.dispatchEvent(new KeyboardEvent("keydown", {...key, bubbles: true}));
            return submitted;
        }"""
    )
    assert not submitted
    page.reload()
    press(page, "Shift+F")
    assert [(flag.question_id, flag.target_id, flag.by) for flag in daemon.sandbox.flags] == [
        (9003, target_id, CURATOR)
    ]


def test_hostile_posts_stay_text(page):
    sign_in(page, "/?tab=other&tag=<b>")
    expect(page.locator("h2")).to_have_text(HOSTILE_TITLE)
    assert press(page, "n") == [HOSTILE_TITLE]
    post = page.locator("#asked .post")
    assert post.locator("pre").inner_text() == "if a < b:\n    print('<b>')"
    active = "script, style, form, button, iframe, svg, [src], [href], [id], [class], [data-key]"
    assert post.locator(active).count() == 0
    assert page.locator("h1 *, .note img, .tag *").count() == 0
    expect(page.locator("#target")).to_be_visible()


@pytest.mark.parametrize("person", [None, NEWCOMER], ids=["signed out", "unlisted"])
def test_an_outsider_reads_and_changes_nothing(page, daemon, person):
    review = f"/review/{SITE}/9004"
    if person:
        sign_in(page, review, person)
        expect(page.get_by_role("alert")).to_contain_text("may not review")
    for address in ("/", review, "/canonicals"):
        page.goto(address)
        expect(page.get_by_role("link", name="Sign in with Stack Exchange")).to_be_visible()
        assert "dpkg" not in page.content()
    post = "url => fetch(url, {method: 'POST'}).then(reply => reply.status)"
    assert page.evaluate(post, f"{review}/skip") == 403
    assert rows(daemon.database, "SELECT * FROM decisions WHERE question_id = 9004") == []
