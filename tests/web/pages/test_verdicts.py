from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from bot.sandbox import CURATOR, MODERATOR, Person
from bot.store.content import links, posts
from bot.store.review import queue
from tests.helpers.sites import (
    LOCK_AGAIN,
    NOW,
    SITE,
    answer,
    asked_again,
    closure,
    demo_history,
    question,
    rows,
)
from tests.helpers.visitor import store_match

VERDICTS = "SELECT question_id, target_id, verdict, given_by, given_at FROM verdicts"
CONFIRMED = "SELECT source_id, target_id FROM links WHERE kind = 'confirmed'"


def test_a_review_shows_the_helping_answer_first_then_the_others_and_the_history(
    live, ask, load, database, operator
):
    fix = "If the fan is loud, clean the fan and its vents."
    answers = [
        answer(110, 1, 98, "<pre><code>a &amp;&amp;\n  b</code></pre>", score=5),
        answer(111, 1, 97, f"<p>{fix}</p>", score=0),
        answer(112, 1, 96, "<p>Buy another.</p>", score=2),
    ]
    accepted = question(1, 100, accepted_answer_id=112)
    live.add(accepted, *answers)
    questions = [question(id_, 100) for id_ in range(1, 8)]
    load([*questions, answer(101, 1, 99), *answers], [closure(6, 1, 50), closure(7, 1, 50)])
    with database.write() as connection:
        posts.save_questions(connection, SITE, [accepted], NOW, imported=True)
    ask(10, title="How do I clean a loud fan?")
    page = operator.get("/review")
    assert page.all("//*[@class='answer']//mark/text()") == [fix]
    assert "answer #111 · score 0 · 2025-03-26" in page.text
    assert "3 more answers, including the accepted one" in page.text
    others = page.all("//details[not(@open)]/section/p/a[1]/text()")
    assert others == [f"answer #{id_}" for id_ in (112, 110, 101)]
    assert page.all("//details//code/text()") == ["a &&\n  b"]
    (reasons,) = (one.text_content() for one in page.all("//*[@id='for']"))
    assert "2 questions were closed against it" in reasons and fix in reasons
    assert "https://askubuntu.com/a/111" in operator.get("/").all("//ol//a/@href")
    headings = page.all("//*[@id='targets']/h3/text()")
    assert [heading.strip() for heading in headings] == ["Duplicate", "Related", "Loosely related"]


def test_a_review_says_which_target_it_shows_and_whether_the_asker_knows_it(ask, operator):
    ask(10, body='<p><a href="https://askubuntu.com/questions/2/a-b">This</a> did not help.</p>')
    pages = [operator.get(f"/review/{SITE}/10?target={id_}").text for id_ in (1, 2)]
    assert ["already links to it" in text for text in pages] == [False, True]
    assert "Target 2 of 3" in pages[1]


def test_a_review_lists_and_counts_the_reasons_against(ask, database, operator):
    ask(10)
    with database.write() as connection:
        found = '[["release", "24.04", "<b>12.04</b>"]]'
        connection.exec_driver_sql(f"UPDATE suggestions SET differences = '{found}'")
    page = operator.get("/review")
    (against,) = page.all("//*[@id='against']//li/text()")
    assert "“<b>12.04</b>” there" in against and "Why (1 against)" in page.text


@pytest.mark.usefixtures("database_url")
def test_each_verdict_moves_on_and_undo_walks_back(ask, database, operator):
    for id_, confidence in ((10, 0.9), (11, 0.8), (12, 0.7), (13, 0.6)):
        ask(id_, confidence)
    page = operator.get("/review")
    for label in ("Duplicate", "Related", "Skip", "Wrong"):
        page = operator.press(page, label)
    assert (page.listed, "Nothing more" in page.text) == ([12], True)
    assert sorted(rows(database, VERDICTS)) == [
        (id_, 1, verdict, "operator", NOW)
        for id_, verdict in ((10, "duplicate"), (11, "related"), (13, "wrong"))
    ]
    assert rows(database, CONFIRMED) == [(10, 1)]

    stale = page
    for expected in (13, 12, 11, 10):
        page = operator.press(page, "Undo")
        assert page.question_id == expected
        assert operator.press(stale, "Undo").status == 400
    assert rows(database, VERDICTS) == rows(database, CONFIRMED) == []
    assert operator.get("/").listed == [10, 11, 12, 13]
    assert operator.get("/activity").text.count("undone") == 4


def test_undo_brings_back_the_verdict_before_but_leaves_a_later_one(ask, database, signed_in):
    ask(10)
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    review = f"/review/{SITE}/10"
    first.press(first.get(review), "Duplicate")
    second.press(second.press(second.get(review), "Wrong"), "Undo")
    assert rows(database, VERDICTS) == [(10, 1, "duplicate", "sandbox-curator (account 2)", NOW)]
    assert rows(database, CONFIRMED) == [(10, 1)]
    second.press(second.get(review), "Related")
    first.press(first.get(review), "Undo")
    assert rows(database, "SELECT verdict FROM verdicts") == [("related",)]


def test_a_verdict_on_a_lesser_target_leaves_the_question_waiting(ask, operator):
    ask(10)
    page = operator.press(operator.get(f"/review/{SITE}/10?target=2"), "Wrong")
    assert (page.question_id, operator.get("/").listed) == (10, [10])


def test_rejecting_a_lesser_target_shows_the_next_that_has_no_verdict(ask, operator):
    ask(10, targets=(1, 2, 3, 4))
    shown = []
    for target in (3, 2, 4):
        page = operator.press(operator.get(f"/review/{SITE}/10?target={target}"), "Wrong")
        shown += page.all("//*[@id='target']/h1/text()")
    assert shown == ["Question 4", "Question 4", "Question 1"]


def test_rejecting_the_best_target_can_lead_straight_to_the_next(ask, database, operator):
    ask(10, 0.9, targets=(1, 2))
    ask(11)
    page = operator.press(operator.get("/review"), "Wrong, next target")
    assert (page.question_id, page.all("//*[@id='target']/h1/text()")) == (10, ["Question 2"])
    assert "next target" not in page.text
    assert operator.press(page, "Duplicate").question_id == 11
    given = sorted(row[:3] for row in rows(database, VERDICTS))
    assert given == [(10, 1, "wrong"), (10, 2, "duplicate")]


@pytest.mark.usefixtures("database_url")
def test_a_second_original_replaces_the_first_until_it_is_undone(ask, database, operator):
    ask(10)
    page = operator.press(operator.get("/review"), "Record it", url="4")
    operator.press(page, "Record it", url="5")
    assert rows(database, CONFIRMED) == [(10, 5)]
    assert "in place of 4" in operator.get("/activity").text
    page = operator.press(operator.get(f"/review/{SITE}/10?target=2"), "Duplicate")
    for expected in ([(10, 2)], [(10, 5)], [(10, 4)]):
        assert rows(database, CONFIRMED) == expected
        assert [row[:2] for row in rows(database, VERDICTS)] == expected
        page = operator.press(page, "Undo")
    assert rows(database, VERDICTS) == []


def test_an_original_that_was_replaced_and_undone_stays_undone(ask, database, signed_in):
    ask(10)
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    for visitor, original in ((first, 4), (second, 5)):
        visitor.press(visitor.get(f"/review/{SITE}/10"), "Record it", url=str(original))
        assert rows(database, CONFIRMED) == [(10, original)]
    for visitor in (first, second):
        visitor.press(visitor.get("/"), "Undo")
    assert rows(database, VERDICTS) == []


@pytest.mark.usefixtures("database_url")
def test_no_verdict_or_flag_makes_a_circle(live, ask, database, signed_in):
    ask(10, targets=(12,))
    ask(11)
    ask(12)
    live.add(answer(112, 12, 0))
    with database.write() as connection:
        links.save(connection, SITE, [closure(12, 11, 0)], NOW)
    curator = signed_in(CURATOR)
    curator.press(curator.get(f"/review/{SITE}/11"), "Record it", url="10")
    page = curator.get(f"/review/{SITE}/10")
    for button in ("Record it", "Duplicate", "Flag as duplicate"):
        assert "leads back to question 10" in curator.press(page, button, url="11").alert, button
    assert (rows(database, CONFIRMED), live.sandbox.flags) == ([(11, 10)], [])


def test_undo_makes_no_circle(ask, database, signed_in):
    ask(10, targets=(11,))
    ask(11, targets=(10,))
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    for label in ("Duplicate", "Wrong"):
        first.press(first.get(f"/review/{SITE}/10"), label)
    second.press(second.get(f"/review/{SITE}/11"), "Duplicate")
    first.press(first.get("/"), "Undo")
    assert rows(database, CONFIRMED) == [(11, 10)]


def test_signing_out_frees_the_question_that_was_held(ask, signed_in):
    ask(10)
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    held = first.get("/review")
    assert second.get("/review").question_id is None
    first.press(held, "Sign out")
    assert second.get("/review").question_id == 10


def test_a_rejected_question_returns_only_when_an_edit_brings_a_new_target(ask, operator):
    ask(10)
    operator.press(operator.get("/review"), "Wrong")
    ask(10, targets=(4, 2))  # Another model, and the same text.
    assert operator.get("/").listed == []
    ask(10, targets=(2, 4), title="Edited")
    assert operator.get("/").listed == []
    ask(10, targets=(4, 2), title="Edited again")
    assert operator.get("/").listed == [10]


def test_another_original_is_fetched_recorded_and_shown(live, ask, database, operator):
    ask(10)
    live.add(question(50, 200, "Never stored"))
    page = operator.get("/review")
    for url, complaint in {
        "https://superuser.com/q/50": "its URL on askubuntu.com",
        "askubuntu.com/q/51": "no question 51",
        "10": "its own original",
    }.items():
        refused = operator.press(page, "Record it", url=url)
        assert complaint in refused.alert
        assert refused.all("//dialog[@open]//*[@name='url']/@value") == [url]
    assert rows(database, VERDICTS) == []
    page = operator.press(page, "Record it", url=" https://askubuntu.com/questions/50/never#x ")
    assert page.all("//*[@id='target']/h1/text()") == ["Never stored"]
    assert (rows(database, CONFIRMED), operator.get("/").listed) == ([(10, 50)], [])
    assert "confirmed 0 and turned down 1" in operator.get("/report").text


@pytest.mark.usefixtures("database_url")
def test_reviewers_who_arrive_together_get_different_questions(live, ask, signed_in):
    for id_ in range(10, 15):
        ask(id_)
    people = [Person(id_, f"curator-{id_}", 9000) for id_ in range(20, 26)]
    live.sandbox.people.everyone += people
    first = signed_in(people[0])
    visitors = [first, *(signed_in(person, first.address) for person in people[1:])]
    with ThreadPoolExecutor(len(visitors)) as pool:
        handed = list(pool.map(lambda one: one.get("/review").question_id or 0, visitors))
    assert sorted(handed) == [0, 10, 11, 12, 13, 14]
    assert "Another reviewer" in visitors[handed.index(0)].get(f"/review/{SITE}/10").text


def test_reviewers_get_different_questions_in_any_state(live, ask, signed_in):
    for id_ in (10, 11, 12):
        ask(id_)
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    first.press(first.get("/review"), "Wrong")
    mine, theirs = (one.get("/review?state=all") for one in (first, second))
    assert (mine.question_id, theirs.question_id) == (12, 11)
    assert first.get(mine.all("//a[@data-key='n']/@href")[0]).question_id == 10


def test_a_skipped_or_abandoned_question_goes_to_someone_else(ask, signed_in, monkeypatch):
    ask(10)
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    assert first.press(first.get("/review"), "Skip").question_id is None
    monkeypatch.setattr(queue, "CLAIM_SECONDS", -1)
    assert second.get("/review").question_id == 10
    first.press(first.get("/"), "Undo")
    assert first.get("/review").question_id == 10


def test_two_undos_in_any_order_leave_no_verdict(ask, database, signed_in):
    ask(10)
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    review = f"/review/{SITE}/10"
    for visitor, label in (
        (first, "Duplicate"),
        (second, "Wrong"),
        (first, "Undo"),
        (second, "Undo"),
    ):
        visitor.press(visitor.get(f"{review}?target=1"), label)
    assert rows(database, VERDICTS) == rows(database, CONFIRMED) == []


def test_undo_takes_back_the_last_key_once_however_often_it_was_sent(ask, database, operator):
    ask(10)
    ask(11)
    ten, eleven = (operator.get(f"/review/{SITE}/{id_}") for id_ in (10, 11))
    for page, label in (
        (ten, "Duplicate"),
        (eleven, "Wrong"),
        (ten, "Duplicate"),
        (ten, "Duplicate"),
    ):
        operator.press(page, label)
    assert "for question 10" in operator.press(operator.get("/"), "Undo").text
    assert "for question 11" in operator.press(operator.get("/"), "Undo").text


def test_a_verdict_from_a_stale_page_is_refused(ask, database, signed_in):
    ask(10)
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    mine, theirs = (one.get(f"/review/{SITE}/10") for one in (first, second))
    first.press(mine, "Duplicate")
    assert (
        "sandbox-curator (account 2) has judged it duplicate" in second.press(theirs, "Wrong").alert
    )
    ask(10, title="Edited")
    assert "was edited" in first.press(mine, "Related").alert
    assert rows(database, "SELECT verdict FROM verdicts") == [("duplicate",)]


def test_a_judged_question_opens_on_its_confirmed_original(ask, operator):
    ask(10)
    operator.press(operator.get(f"/review/{SITE}/10?target=2"), "Duplicate")
    assert operator.get(f"/review/{SITE}/10").all("//*[@id='target']/h1/text()") == ["Question 2"]


@pytest.mark.usefixtures("database_url")
def test_a_verdict_that_was_given_twice_is_gone_after_one_undo(ask, database, operator):
    ask(10)
    ask(11)
    ten, eleven = (operator.get(f"/review/{SITE}/{id_}") for id_ in (10, 11))
    for page, label in ((ten, "Related"), (ten, "Wrong"), (eleven, "Wrong"), (ten, "Wrong")):
        operator.press(page, label)
    for left in ([(10, 1, "related"), (11, 1, "wrong")], [(10, 1, "related")], []):
        operator.press(operator.get("/"), "Undo")
        assert sorted(row[:3] for row in rows(database, VERDICTS)) == left


def test_undoing_a_named_original_is_no_error(ask, operator):
    ask(10)
    page = operator.press(operator.press(operator.get("/review"), "Record it", url="4"), "Undo")
    assert (page.alert, page.all("//*[@id='target']/h1/text()")) == ("", ["Question 1"])


@pytest.mark.usefixtures("database_url")
def test_undo_brings_back_a_target_that_a_later_match_left_out(
    live, indexed_history, database, operator
):
    live.add(*demo_history()[0])
    store_match(database, asked_again(), targets=(1,))
    operator.press(operator.get("/review"), "Wrong")
    store_match(database, replace(asked_again(), title=f"{LOCK_AGAIN}!"), targets=(4,))
    page = operator.press(operator.get("/"), "Undo")
    (shown,) = page.all("//li[@aria-current]//a[@class='title']/@href")
    assert (page.alert, shown.endswith("target=1")) == ("", True)
