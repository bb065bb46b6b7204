"""The Clean-up page, and reviewing from it."""

import pytest

from bot.domain import DAY
from bot.jobs.fetching.fetch import fetch_by_id
from bot.sandbox import CURATOR, MODERATOR, Fault
from bot.services.reviewing import cleanup
from bot.store.content import posts
from tests.helpers.sites import NOW, OTHER, SITE, answer, question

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
    following = operator.press(last, "Wrong")
    assert (following.question_id, "This is the next original" in following.text) == (12, True)
    done = operator.press(following, "Duplicate")
    assert (groups(done), "Nothing more is waiting" in done.text) == ({}, True)


def test_a_large_group_is_refreshed_beyond_what_its_batch_shows(live, ask, operator):
    for id_ in range(10, 21):
        ask(id_, 0.5 + id_ / 100, match=BACKFILLED)
    live.site.close(10, NOW)
    (link,) = operator.get("/cleanup").all("//a[text()='Review 11']/@href")
    operator.get(link)
    assert "Review 10" in operator.get("/cleanup").text


def test_a_question_that_was_edited_leaves_the_group_of_its_earlier_text(live, ask, operator):
    for id_ in (10, 11):
        ask(id_, match=BACKFILLED)
    live.site.edit(10, NOW, title="Something else altogether")
    text = operator.get("/cleanup").text
    assert ("Question 11" in text, "Something else" in text) == (True, False)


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


def review_link(page, original):
    (link,) = page.all(f"//article[.//h2='Question {original}']//a[@class='button']/@href")
    return link


def to_the_list(visitor, review):
    return visitor.get(review.all("//a[@data-key='q']/@href")[0])


def test_the_place_on_a_later_page_is_kept(live, app, ask, operator):
    ids = range(21, 35)
    live.add(*(question(id_, 100) for id_ in ids), *(answer(200 + id_, id_, 99) for id_ in ids))
    fetch_by_id(app.database, app.api, SITE, ids)
    for id_ in ids:
        ask(100 + id_, 1 - id_ / 100, targets=(id_,), match=BACKFILLED)
    second = operator.get("/cleanup?page=2")
    assert list(groups(second)) == [f"Question {id_}" for id_ in (31, 32, 33, 34)]

    review = operator.press(operator.get(review_link(second, 32)), "Duplicate")
    assert review.question_id == 133
    assert list(groups(to_the_list(operator, review))) == [
        f"Question {id_}" for id_ in (31, 33, 34)
    ]
    review = operator.press(review, "Skip")
    assert review.question_id == 134
    assert list(groups(to_the_list(operator, review))) == [
        f"Question {id_}" for id_ in (31, 34, 33)
    ]
    # Past the end of the list, it goes round to the start.
    assert operator.press(review, "Wrong").question_id == 121
    assert "This list ends before page 3" in operator.get("/cleanup?page=3").text


@pytest.mark.usefixtures("database_url")
def test_skipped_questions_and_wholly_skipped_originals_sink_for_that_reviewer(ask, signed_in):
    for id_, target in {10: 2, 11: 1, 12: 1}.items():
        ask(id_, 0.5 + id_ / 100, targets=(target,), match=BACKFILLED)
    curator = signed_in(CURATOR)
    review = curator.press(curator.get(review_link(curator.get("/cleanup"), 1)), "Skip")
    page = curator.get("/cleanup")
    assert list(groups(page).items()) == [
        ("Question 1", ["Question 11", "Question 12"]),
        ("Question 2", ["Question 10"]),
    ]
    assert "Question 12 you skipped it" in page.text
    assert curator.press(review, "Skip").question_id == 10
    assert list(groups(curator.get("/cleanup"))) == ["Question 2", "Question 1"]
    colleague = signed_in(MODERATOR, curator.address)
    assert list(groups(colleague.get("/cleanup"))) == ["Question 1", "Question 2"]


def test_an_original_that_the_site_has_closed_is_passed_over(live, ask, operator):
    for id_, target in {10: 1, 11: 2, 12: 3}.items():
        ask(id_, 0.9 - id_ / 100, targets=(target,), match=BACKFILLED)
    live.site.close(2, NOW)
    first = operator.get(f"/review?tab=cleanup&site={SITE}")
    assert (first.question_id, operator.press(first, "Wrong").question_id) == (10, 12)


def test_more_than_a_page_of_closed_originals_is_passed_over_within_a_limit(
    live, database, ask, operator, monkeypatch
):
    monkeypatch.setattr(cleanup, "_ORIGINALS", 2)
    monkeypatch.setattr(cleanup, "_MOST_TRIED", 4)
    ids = range(21, 29)
    older, answers = [question(id_, 100) for id_ in ids], [answer(200 + i, i, 99) for i in ids]
    live.add(*older, *answers)
    with database.write() as connection:
        posts.save_questions(connection, SITE, older, NOW - DAY, imported=True)
        posts.save_answers(connection, SITE, answers, NOW - DAY)
    for id_ in ids:
        ask(100 + id_, 1 - id_ / 100, targets=(id_,), match=BACKFILLED)
    for id_ in ids[:-1]:
        live.site.close(id_, NOW)
    start = f"/review?tab=cleanup&site={SITE}"
    stopped = operator.get(start)
    assert (stopped.question_id, "more may be waiting" in stopped.text) == (None, True)
    assert "Nothing more" not in stopped.text
    assert operator.get(start).question_id == 128


def test_a_judged_question_leads_back_to_its_page(ask, operator, monkeypatch):
    monkeypatch.setattr(cleanup, "_VERDICTS", 1)
    for id_ in (10, 11):
        ask(id_, match=BACKFILLED)
        operator.press(operator.get(f"/review/{SITE}/{id_}"), "Wrong")
    second = operator.get("/cleanup/judged?page=2")
    assert second.listed != operator.get("/cleanup/judged").listed
    review = operator.get(second.all("//h2/a/@href")[0])
    assert to_the_list(operator, review).listed == second.listed


@pytest.mark.usefixtures("database_url")
def test_a_confirmed_duplicate_is_no_original_and_is_listed_counted_and_undone(
    live, ask, signed_in
):
    ask(10, 0.9, targets=(1,), match=BACKFILLED)
    live.add(answer(110, 10))
    ask(11, 0.2)
    ask(11, 0.8, targets=(2,), match=BACKFILLED | {"hindsight": True})
    ask(12, 0.7, targets=(10,), match=BACKFILLED)
    ask(13)
    curator = signed_in(CURATOR)
    curator.get("/cleanup")  # It reads question 10, and so finds its answer.
    page = curator.get("/cleanup")
    assert list(groups(page)) == ["Question 1", "Question 2", "Question 10"]
    done = curator.press(curator.press(curator.get(review_link(page, 1)), "Duplicate"), "Wrong")
    assert (done.question_id, groups(done)) == (None, {})
    curator.press(curator.get(f"/review/{SITE}/13"), "Duplicate")

    judged = curator.get("/cleanup/judged")
    assert judged.listed == [10, 11]
    assert judged.all("//li/span//text()") == ["duplicate", "wrong"]
    assert to_the_list(curator, curator.get(judged.all("//h2/a/@href")[0])).listed == [10, 11]
    assert "Undo" not in signed_in(MODERATOR, curator.address).get("/cleanup/judged").all(
        "//button/text()"
    )

    assert curator.press(judged, "Undo").listed == [11]
    assert "nothing was undone" in curator.press(judged, "Undo").alert
    assert list(groups(curator.get("/cleanup"))) == ["Question 1", "Question 10"]


def test_undo_stays_with_the_site_that_is_shown(ask, ask_on_other_site, operator):
    for id_ in (10, 11):
        ask(id_, match=BACKFILLED)
        ask_on_other_site(question(id_, 50), 0.6, **BACKFILLED)
    for site in (OTHER, SITE):
        operator.press(operator.get(f"/review?tab=cleanup&site={site}"), "Duplicate")
    undone = operator.press(operator.get(f"/cleanup?site={OTHER}"), "Undo")
    assert f"/review/{OTHER}/11" in undone.url
    assert not undone.all("//*[@data-key='u']")
    assert f"/review/{OTHER}/10" in operator.press(undone, "Duplicate").url
