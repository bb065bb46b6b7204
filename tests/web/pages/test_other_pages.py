"""Checks, rankings of targets, and what holds for several pages."""

import re

import pytest
from sqlalchemy import update

from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.sandbox import CURATOR, Fault
from bot.store.content import links
from bot.store.operating.tables import sign_ins
from tests.helpers.sites import (
    LOCK_AGAIN,
    LOCK_BODY,
    NOW,
    OTHER,
    SITE,
    closure,
    demo_history,
    question,
    rows,
)


def test_a_draft_or_any_url_is_checked(live, indexed_history, database, operator):
    live.add(*demo_history()[0], question(9001, 0.01, LOCK_AGAIN, body=LOCK_BODY))
    form = operator.get("/search")
    by_id = operator.get("/search?q=9001").all("//a[.='Check question 9001 instead']/@href")
    for page in (
        operator.press(form, "the draft", title=LOCK_AGAIN),
        operator.get("/search?q=https://askubuntu.com/questions/9001/x"),
        operator.get(*by_id),
    ):
        assert (page.alert, page.all("//h2/text()")) == ("", [LOCK_AGAIN])
        assert "lock" in page.all("//*[@id='targets']//a[@class='title']/text()")[0]
    assert operator.press(page, "the draft", body=LOCK_BODY).all("//h2/text()") == ["Your draft"]
    refused = operator.get("/search?q=superuser.com/q/1")
    assert (refused.status, "URL on askubuntu.com" in refused.alert) == (400, True)
    assert refused.all("//input[@name='q']/@value") == ["superuser.com/q/1"]
    assert rows(database, "SELECT * FROM suggestions") == []


def test_check_says_what_the_site_and_its_people_have_done(live, app, ask, operator):
    def checked():
        live.sandbox.clock.advance(60)
        page = operator.get("/search?q=askubuntu.com/q/10")
        return page, " ".join(page.all("//*[@id='targets']/*[@role='status']/text()"))

    ask(10, days_ago=2)
    ask(11, days_ago=1)
    operator.press(operator.get("/canonicals"), "Pin", question="11")
    index_site(app, SITE, Reporter())
    live.add(question(77, 90))
    live.site.propose(10, NOW, 77, "Bo")
    live.site.edit(10, NOW, title="A better title")
    page, notices = checked()
    assert (page.all("//h2/text()"), "has been edited" in notices) == (["A better title"], True)
    assert page.all("//li[.//*='newer than the question']//a[@class='title']/text()") == [
        "Question 11"
    ]
    assert "#77 proposed in a comment by Bo The bot has not judged" in page.text

    live.site.close(10, NOW + 70, [1])
    assert checked()[1] == "Question 10 is closed as a duplicate of https://askubuntu.com/q/1."
    live.site.delete(10, NOW + 130)
    assert checked()[1] == "Question 10 has been deleted."
    live.sandbox.fail_next(Fault.RATE_LIMITED)
    assert "so the stored copy was checked" in checked()[1]


def test_an_original_that_a_reviewer_names_is_marked_if_it_is_newer(ask, operator):
    ask(10, days_ago=2)
    ask(11, days_ago=1)
    named = operator.press(operator.get(f"/review/{SITE}/10"), "Record it", url="11")
    assert "newer than the question" in named.all("//*[@id='target']//span/text()")


def test_pages_use_curators_words(app, ask, operator):
    ask(10, match={"calibrated": False})
    ask(11, 0.2)
    ask(12, match={"live": False})
    ask(13, match={"live": False})
    index_site(app, SITE, Reporter())
    operator.press(operator.get(f"/review/{SITE}/13"), "Related")
    operator.press(operator.get("/topics"), "Group again")
    operator.press(operator.get("/canonicals?tab=lists"), "Import", name="canon", text="1")
    operator.press(operator.get("/tokens"), "Make a token", name="Mine")
    for path in (
        *("/", "/?tab=other", "/review", "/topics", f"/topics/{SITE}/1"),
        "/search?q=askubuntu.com/q/10",
        *(
            "/search?q=question",
            f"/review/{SITE}/10/search?q=question",
            "/canonicals",
            "/canonicals?tab=lists",
        ),
        *("/canonicals?list=canon", "/report", "/activity", "/tokens"),
    ):
        page = operator.get(path)
        words = " ".join(page.all("//text() | //@title | //@aria-label | //@placeholder"))
        unwanted = re.findall(r"(?i)\b(flagg\w+|(?:in)?direct|isolated|magnet)\b", words)
        assert (page.status, unwanted) == (200, []), path


def test_signing_in_again_brings_back_what_was_typed(originals, database, signed_in):
    curator = signed_in(CURATOR)
    for path, button, typed in (
        ("/canonicals?tab=lists", "Import", {"name": "Mine", "text": "1\ntrigger: a <lock>"}),
        ("/search", "the draft", {"title": "My draft", "body": "At some length."}),
        ("/canonicals", "Pin", {"question": "askubuntu.com/q/2"}),
    ):
        form = curator.get(path)
        with database.write() as connection:
            connection.execute(update(sign_ins).values(expires_at=0))
        curator.session.headers["Referer"] = form.url
        refused = curator.press(form, button, **typed)
        assert (refused.status, "with what you typed" in refused.text) == (403, True)
        again = curator.get(refused.all("//a[text()='Sign in again']/@href")[0])
        back = curator.press(again, CURATOR.name)
        assert typed.items() <= {
            one for form in back.all("//main//form") for one in form.form_values()
        }


@pytest.mark.usefixtures("database_url")
def test_targets_are_ranked_by_closures_suggestions_and_rejections(ask, database, operator):
    def ranked(tab):
        page = operator.get(f"/canonicals?tab={tab}")
        return page.all("//li//a[@class='title']/text() | //li//b/text()")

    for id_, targets in {10: (3, 4), 11: (3, 4), 12: (4, 3), 13: (1,)}.items():
        ask(id_, targets=targets)
    for id_, target, label in ((10, 4, "Wrong"), (11, 4, "Related"), (13, 1, "Duplicate")):
        operator.press(operator.get(f"/review/{SITE}/{id_}?target={target}"), label)
    with database.write() as connection:
        links.save(connection, SITE, [closure(3, 1), closure(4, 2), closure(5, 2)], NOW)
    assert ranked("closures")[::2] == ["Question 2", "Question 1"]
    assert ranked("suggested")[:2] == ["Question 3", "suggested first 2 times"]
    assert ranked("rejected") == ["Question 4", "rejected 2 times"]
    assert "This list ends before page 2" in operator.get("/canonicals?tab=rejected&page=2").text
    assert operator.get("/canonicals?tab=x").status == 400

    page = operator.press(operator.get("/canonicals"), "Pin", question="askubuntu.com/q/5")
    assert page.all("//li//a[@class='title']/text()") == ["Question 5"]
    assert "has no stored answer" in page.alert
    refused = operator.press(page, "Pin", question="x")
    assert ("not a question" in refused.alert, refused.all("//label/input/@value")) == (True, ["x"])
    assert rows(database, "SELECT question_id, list_name FROM list_entries") == [(5, "pinned")]


def test_every_empty_page_says_what_to_do_next(operator, load):
    advice = {
        "/": "bot run",
        "/topics": "bot backfill",
        "/canonicals?tab=closures": "bot import",
        "/canonicals?tab=suggested": "bot backfill",
        "/report": "bot run",
        "/activity": "Start reviewing",
    }
    for address in (*advice, "/search"):
        assert "bot run --site" in operator.get(address).text
    load([question(1)])
    for address, words in advice.items():
        assert words in operator.get(address).text


@pytest.mark.usefixtures("database_url")
def test_activity_shows_every_site_with_titles(ask, ask_on_other_site, operator):
    ask(10)
    ask_on_other_site(question(10, 0.01, "Asked elsewhere"), 0.6)
    for site, original in ((SITE, "4"), (SITE, "5"), (OTHER, "3")):
        operator.press(operator.get(f"/review/{site}/10"), "Record it", url=original)
    operator.press(operator.get("/"), "Undo")
    every, one = operator.get("/activity"), operator.get(f"/activity?site={SITE}")
    assert (
        "operator judged target 5 duplicate for question 10 in place of 4 Undo Question 10"
        in every.text
    )
    assert "for question 10 undone" in every.text
    assert every.all("//*[@class='titled']/a/text()")[:2] == ["Asked elsewhere", "Older 3"]
    assert "Asked elsewhere" not in one.text
