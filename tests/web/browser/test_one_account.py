"""The pages, the API, the userscript and chat say the same about a question."""

import re
import threading
from dataclasses import replace

import pytest
import requests
from playwright.sync_api import expect

from bot.announcing.destinations import destinations
from bot.chat import replying
from bot.chat.listener import Listener
from bot.daemon.daemon import Daemon
from bot.domain import DAY, Span, TargetRule
from bot.jobs.matching.backfill import backfill
from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.sandbox import ChatUser, Fault
from bot.sandbox.chat.rooms import BOT
from bot.services.accounts.reviewers import operator as as_operator
from bot.services.canonicals.lists import import_lists
from bot.store.content import sites
from bot.store.review.matches import Backlog
from tests.helpers.api_client import ApiClient, new_token
from tests.helpers.browser import watched_page
from tests.helpers.sites import NOW, SITE, answer, question, rows, wait_until
from tests.helpers.stored_rows import set_rule

LOCK, WIFI, PRINTER, SOUND, GRUB = 1, 2, 3, 4, 5
TITLES = {
    LOCK: "Could not get lock /var/lib/dpkg/lock when I run apt",
    WIFI: "Wireless does not reconnect after suspend",
    PRINTER: "My USB printer is not detected",
    SOUND: "No sound from the headphones",
    GRUB: "GRUB menu does not list Windows after the install",
}
OWNER = ChatUser(7, "Ann", owns_rooms=(1,))
HERE = f"/sites/{SITE}/questions"


def asking(id_, like, days_ago):
    return question(id_, days_ago, TITLES[like], body=f"<p>{TITLES[like]}. What can I do?</p>")


@pytest.fixture
def site(live, load, app):
    """The five answered originals, with whatever else a test adds, stored and embedded."""

    def site_(*more):
        posts = [asking(id_, id_, 300 - id_) for id_ in TITLES]
        posts += [*(answer(100 + id_, id_, 250) for id_ in TITLES), *more]
        live.add(*posts)
        load(posts)
        index_site(app, SITE, Reporter())

    return site_


@pytest.fixture
def api(database, operator):
    with database.write() as connection:
        sites.add(connection, SITE)
    return ApiClient(operator.address, new_token(operator))


def id_in(address):
    return int(re.search(r"(\d+)$", address)[1])


def standing(marks):
    if "the site's original" in marks:
        return "closed"
    return "confirmed" if "judged duplicate" in marks else "open"


def listed(page):
    """Each target's row of text, by its id."""
    found = page.all("//*[@id='targets']//li")
    return {id_in(one.xpath(".//a[@class='title']/@href")[0]): one.text_content() for one in found}


class Askers:
    """Each gives the leading target, how it stands, and every target that it names."""

    def __init__(self, live, app, operator, api, tab):
        self.chat, self.operator, self.api, self.tab = live.sandbox.chat, operator, api, tab
        self.listener = Listener(app, destinations(app.settings, app.data)[0], threading.Event())

    def the_api(self, id_):
        targets = self.api.ok("GET", f"{HERE}/{id_}/suggestions")["targets"]
        for word, holds in (
            ("closed", lambda one: one["closed_against"]),
            ("confirmed", lambda one: one["verdict"] == "duplicate"),
            ("open", lambda one: not one["verdict"]),
        ):
            if lead := next(filter(holds, targets), None):
                return lead["id"], word, {one["id"] for one in targets}
        return None

    def the_review(self, id_):
        page = self.operator.get(f"/review/{SITE}/{id_}")
        lead = id_in(page.all("//li[@aria-current]//a[@class='title']/@href")[0])
        return lead, standing(listed(page)[lead]), set(listed(page))

    def check(self, id_):
        found = listed(self.operator.get(f"/search?q=askubuntu.com/q/{id_}"))
        lead = min(found, key=lambda one: (standing(found[one]) == "open", "judged" in found[one]))
        return lead, standing(found[lead]), set(found)

    def the_userscript(self, id_):
        self.tab.goto(f"/questions/{id_}")
        expect(self.tab.locator("#askedbefore .heading")).to_be_visible()
        titles = self.tab.locator("#askedbefore li a.title")
        named = [id_in(one.get_attribute("href")) for one in titles.all()]
        chosen = self.tab.locator("#askedbefore li[aria-current=true]")
        if not chosen.count():
            return None, "open", set(named)
        lead = id_in(chosen.locator("a.title").get_attribute("href"))
        return lead, standing(chosen.text_content()), set(named)

    def the_room(self, id_):
        self.chat.say(1, OWNER, f"@{BOT.name} check {id_}")
        self.listener.listen()
        text = self.chat.messages(1)[-1].text
        _, *named = map(int, re.findall(r"/q/(\d+)\)", text))
        word = next((one for one in ("closed", "confirmed") if one in text), "open")
        assert word == "open" or "probably not" not in text
        return named[0], word, set(named)


def test_everything_gives_the_same_account(
    live, site, app_for, operator, api, browser, monkeypatch
):
    for name in ("PERSON_LIMITS", "ROOM_LIMITS"):
        monkeypatch.setattr(replying, name, ())
    polled, older, edited, closed, judged, blocked, orphan = range(20, 27)
    grub_again, sound_again = 6, 7
    site(
        replace(asking(grub_again, GRUB, 200), title="Windows is missing from the GRUB menu"),
        replace(asking(sound_again, SOUND, 200), title="Headphones give no sound at all"),
        *(answer(100 + id_, id_, 199) for id_ in (grub_again, sound_again)),
        asking(orphan, SOUND, 50),
        asking(judged, PRINTER, 40),
        asking(closed, LOCK, 30),
        asking(older, WIFI, 20),
        asking(edited, LOCK, 10),
    )
    app = app_for(history={"fill": False})
    backfill(app, Backlog(SITE, Span(NOW - 11 * DAY), [], hindsight=False), Reporter())
    live.add(asking(polled, LOCK, 0.02), asking(blocked, GRUB, 0.01))
    live.site.close(closed, NOW - DAY, [WIFI])
    Daemon(app).run_once()

    with app.database.write() as connection:
        set_rule(connection, SITE, GRUB, TargetRule.BLOCKED)
    api.ok("PUT", f"{HERE}/{judged}/verdicts/{PRINTER}", {"verdict": "wrong"})
    api.ok("PUT", f"{HERE}/{judged}/verdicts/{sound_again}", {"verdict": "duplicate"})
    new_text = asking(edited, PRINTER, 10)
    live.site.edit(edited, NOW, title=new_text.title, body=new_text.body)
    live.site.delete(SOUND, NOW)
    live.sandbox.clock.advance(2 * DAY)
    with app.database.write() as connection:
        connection.exec_driver_sql(f"UPDATE sites SET polled_site_time = {NOW + 2 * DAY}")

    install = operator.press(operator.get("/tokens"), "Install the userscript")
    address = operator.address + install.headers["Refresh"].removeprefix("0; url=")
    live.sandbox.pages.manager.install(requests.get(address, timeout=60).text, operator.address)
    expected = {
        orphan: (sound_again, "open"),
        edited: (PRINTER, "open"),
        polled: (LOCK, "open"),
        older: (WIFI, "open"),
        closed: (WIFI, "closed"),
        judged: (sound_again, "confirmed"),
        blocked: (grub_again, "open"),
    }
    with watched_page(browser, live.url) as tab:
        askers = Askers(live, app, operator, api, tab)
        ways = askers.the_userscript, askers.the_api, askers.the_review, askers.check
        for id_, account in expected.items():
            for ask in (*ways, askers.the_room):
                *said, named = ask(id_)
                assert tuple(said) == account, (id_, ask.__name__)
                assert not named & {GRUB, SOUND}, (id_, ask.__name__)
                assert id_ != judged or ask == askers.the_room or PRINTER in named
    waiting = "SELECT target_id FROM queue_entries WHERE question_id = {}"
    assert [rows(app.database, waiting.format(id_)) for id_ in (edited, older)] == [
        [(PRINTER,)],
        [],
    ]


def test_a_question_that_was_never_matched_can_be_judged_on_its_review(site, database, operator):
    site(asking(20, WIFI, 20))
    checked = operator.get("/search?q=askubuntu.com/q/20")
    operator.press(operator.get(checked.all("//a[.='Review it']/@href")[0]), "Duplicate")
    assert rows(database, "SELECT question_id, target_id FROM verdicts") == [(20, WIFI)]


def test_an_old_original_is_read_again_before_it_is_named(live, ask, database, operator):
    ask(10, targets=(1,))
    page = operator.get(f"/review/{SITE}/10")
    live.site.delete(4, NOW - 1)
    assert "has been deleted" in operator.press(page, "Record it", url="4").alert
    assert rows(database, "SELECT * FROM verdicts") == []


def test_a_review_does_not_wait_again_for_a_site_that_could_not_be_read(live, ask, operator):
    ask(10)
    live.sandbox.faults.choose = lambda _: Fault.EMPTY_BY_ID
    assert list(listed(operator.get(f"/review/{SITE}/10"))) == [1, 2, 3]
    assert live.sandbox.requests
    live.sandbox.requests.clear()
    assert list(listed(operator.get(f"/review/{SITE}/10"))) == [1, 2, 3]
    assert not live.sandbox.requests


def test_hindsight_lists_a_pair_one_way_and_a_rejection_holds_both_ways(site, app, api, bot):
    site(asking(20, WIFI, 20), answer(120, 20, 19))
    command = ("backfill", "--site", SITE, "--offline", "--hindsight", "--rematch")
    waiting = "SELECT question_id, target_id FROM queue_entries WHERE flagged AND state = 'waiting'"

    def pairs():
        return [pair for pair in rows(app.database, waiting) if set(pair) == {20, WIFI}]

    def backfilled():
        assert bot(*command, flagging={"agreement": 0.3}).code == 0
        return pairs()

    assert backfilled() == [(20, WIFI)]
    api.ok("PUT", f"{HERE}/{WIFI}/verdicts/20", {"verdict": "wrong"})
    assert pairs() == []
    assert api.ok("GET", f"{HERE}/20/suggestions")["targets"][0]["verdict"] == "wrong"
    assert backfilled() == []
    assert rows(app.database, "SELECT 1 FROM suggestions WHERE question_id + target_id = 22") == []
    api.ok("DELETE", f"{HERE}/{WIFI}/verdicts/20")
    assert api.ok("GET", f"{HERE}/20/suggestions")["targets"][0]["id"] == WIFI


def test_a_triggers_target_stands_near_the_top_with_its_phrase(ask, app, operator):
    ask(10, targets=(1, 2, 3, 4), title="It says no space left on device")
    content = b"https://askubuntu.com/q/4\ntrigger: no space left\n"
    import_lists(app, as_operator(app), SITE, content, "disk.txt")
    _, second, _ = (one.text_content() for one in operator.get("/").all("//ol/li"))
    assert re.search(r"Question 4.*trigger: “no space left”", second, re.DOTALL)
    assert "unrelated" not in second


def test_the_pages_alone_index_a_listed_question(live, load, app, start):
    load([asking(WIFI, WIFI, 100), asking(LOCK, LOCK, 100)])
    import_lists(app, as_operator(app), SITE, b"https://askubuntu.com/q/2\n", "wifi.txt")
    start("serve")
    wait_until(lambda: rows(app.database, "SELECT question_id FROM vectors") == [(WIFI,)])
