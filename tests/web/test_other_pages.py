"""Clean-up, check, originals and statistics."""

import pytest

from bot.domain import DAY, HOUR
from bot.sandbox import Fault
from bot.store import samples
from tests.helpers.sites import LOCK_AGAIN, LOCK_BODY, NOW, SITE, closure, question, rows

BACKFILLED = {"live": False}


def groups(page):
    return {
        card.findtext(".//h2"): card.xpath(".//li//a[@class='title']/text()")
        for card in page.all("//article")
    }


@pytest.mark.usefixtures("database_url")
def test_clean_up_groups_by_original_what_the_site_still_has_open(live, ask, operator):
    for id_, target in {10: 2, 11: 2, 12: 1, 13: 1, 14: 1, 15: 5, 16: 3, 17: 4}.items():
        ask(id_, targets=(target,), days_ago=50, match=BACKFILLED)
    ask(18)
    live.site.close(13, NOW - DAY, [1])
    live.site.delete(14, NOW - DAY)
    live.site.close(3, NOW - DAY)
    live.site.delete(4, NOW - DAY)
    expected = {"Question 2": ["Question 11", "Question 10"], "Question 1": ["Question 12"]}
    assert groups(operator.get("/cleanup")) == expected
    page = operator.get("/cleanup")
    # The second request confirmed the deletions, and the reload made none.
    assert (list(groups(page)), len(live.requests("/questions/{ids}"))) == (list(expected), 2)

    review = operator.get(page.all("//a[starts-with(text(), 'Review')]/@href")[0])
    last = operator.press(review, "Duplicate")
    assert (review.question_id, last.question_id) == (11, 10)
    assert list(groups(operator.press(last, "Wrong"))) == ["Question 1"]


def test_a_large_group_is_refreshed_beyond_what_its_batch_shows(live, ask, operator):
    for id_ in range(10, 21):
        ask(id_, 0.5 + id_ / 100, match=BACKFILLED)
    live.site.close(10, NOW)
    (link,) = operator.get("/cleanup").all("//a[text()='Review 11']/@href")
    operator.get(link)
    assert "Review 10" in operator.get("/cleanup").text


def test_hindsight_takes_from_the_queue_only_what_it_gives_to_clean_up(ask, operator):
    ask(10, 0.2, match={"hindsight": True})
    ask(11, 0.6, match={"hindsight": True})
    assert (operator.get("/").listed, operator.get("/?tab=other").listed) == ([], [10])
    assert groups(operator.get("/cleanup")) == {"Question 1": ["Question 11"]}


def test_clean_up_says_when_the_site_cannot_be_asked(live, ask, operator):
    ask(10, match=BACKFILLED)
    live.sandbox.fail_next(Fault.RATE_LIMITED)
    page = operator.get("/cleanup")
    assert "could not be checked" in page.alert
    assert list(groups(page)) == ["Question 1"]


def test_a_draft_or_any_url_is_checked(live, indexed_history, database, operator):
    live.add(question(9001, 0.01, LOCK_AGAIN, body=LOCK_BODY))
    form = operator.get("/check")
    for typed in ({"title": LOCK_AGAIN}, {"url": "https://askubuntu.com/questions/9001/x"}):
        page = operator.press(form, "Check", **typed)
        assert "lock" in page.all("//li//a[@class='title']/text()")[0]
    refused = operator.press(form, "Check", url="9001", body="My draft")
    assert (refused.status, refused.all("//textarea/text()")) == (400, ["My draft"])
    assert rows(database, "SELECT * FROM suggestions") == []


@pytest.mark.usefixtures("database_url")
def test_originals_are_ranked_by_closures_and_can_be_pinned(load, database, operator):
    load([question(id_, 9) for id_ in range(1, 7)], [closure(3, 1), closure(4, 2), closure(5, 2)])
    page = operator.get("/originals")
    assert page.all("//li/span/text() | //li//a[@class='title']/text()") == [
        *("2", "Question 2", "1", "Question 1")
    ]
    page = operator.press(page, "Pin", question="askubuntu.com/q/6")
    assert page.all("//*[@id='ruled']//a[@class='title']/text()") == ["Question 6"]
    assert "not a question" in operator.press(page, "Block", question="x").alert
    assert rows(database, "SELECT question_id, rule FROM target_rules") == [(6, "pinned")]


@pytest.mark.usefixtures("database_url")
def test_statistics_chart_precision_delay_queue_and_quota(ask, database, operator):
    for id_, days_ago, minutes in ((10, 3, 2), (11, 3, 4), (12, 1, 9), (13, 20, 19 * 24 * 60)):
        ask(id_, days_ago=days_ago, match={"as_of": NOW - days_ago * DAY + minutes * 60})
    ask(14, closed_at=NOW)  # It was closed before the bot saw it.
    with database.write() as connection:
        samples.take(connection, SITE, NOW - HOUR, quota=9000)
    for id_, label in ((10, "Duplicate"), (11, "Wrong"), (12, "Duplicate")):
        operator.press(operator.get(f"/review/{SITE}/{id_}"), label)
    with database.write() as connection:
        samples.take(connection, SITE, NOW, quota=8000)
    assert operator.get("/statistics").all("//circle/title/text()") == [
        *("2025-06-28: 50% by verdicts", "2025-06-30: 100% by verdicts"),
        *("2025-06-28: 0% by closures", "2025-06-30: 0% by closures"),
        *("2025-06-28: 3.0 minutes", "2025-06-30: 9.0 minutes"),
        *("Jun 30, 23:00: 4 waiting", "Jul 01, 00:00: 1 waiting"),
        *("Jun 30, 23:00: 9,000 requests", "Jul 01, 00:00: 8,000 requests"),
    ]


def test_every_empty_page_says_what_to_do_next(operator, load):
    advice = {
        "/": "bot run",
        "/cleanup": "bot backfill",
        "/originals": "bot import",
        "/statistics": "bot run",
        "/activity": "Start reviewing",
    }
    for address in (*advice, "/check"):
        assert "bot run --site" in operator.get(address).text
    load([question(1)])
    for address, words in advice.items():
        assert words in operator.get(address).text
