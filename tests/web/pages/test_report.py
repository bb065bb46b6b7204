"""Audits and the report."""

import re

import pytest
from markdown_it import MarkdownIt

from bot.announcing.announcement import Announcement, chat_message
from bot.announcing.preview import preview
from bot.domain import Span, percent
from bot.services.accounts.reviewers import operator as the_operator
from bot.services.targets import load_one
from bot.services.trust.agreement import serving_name
from bot.store.content import links, progress
from bot.store.review import audits
from tests.helpers.sites import NOW, SITE, closure, question, rows
from tests.helpers.visitor import HOSTILE_TITLE, Visitor, store_match
from tests.jobs.opinions.language_model import LanguageModel, error, says

NOTICE = '<blockquote>Possible Duplicate: <a href="/questions/1">Spoiler</a></blockquote>'


@pytest.fixture
def history(app, database, originals):
    """Questions 100 to 169 are matched, one a day, and their chances rise from 0.2 to 0.89."""
    for id_ in range(100, 170):
        body = f"{NOTICE}<p>Its own words.</p>"
        asked = question(id_, 170 - id_, f"Question {id_} [duplicate]", body=body)
        store_match(database, asked, (1,), (id_ - 80) / 100, live=False)
    with database.write() as connection:
        connection.exec_driver_sql(f"UPDATE matches SET model = '{serving_name(app, SITE)}'")
        connection.exec_driver_sql("DELETE FROM spans")
        progress.add_span(connection, SITE, "", Span(question(0, 80).created_at, NOW))


def begin(visitor):
    page = visitor.press(visitor.get("/report"), "audit")
    while page.all("//form[@id='prepare']"):
        page = visitor.press(page, "Go on")
    return page


def shown(page):
    return int(page.all("//*[@id='asked']/h1/text()")[0].split()[-1])


def audit(visitor, duplicates_from):
    page, seen = begin(visitor), []
    while page.all("//*[@id='asked']"):
        seen.append(shown(page))
        page = visitor.press(page, "Duplicate" if seen[-1] >= duplicates_from else "Wrong")
    return page, seen


def move(visitor, page):
    return visitor.press(page, page.all("//button[starts-with(., 'Move')]/text()")[0])


@pytest.mark.usefixtures("database_url")
def test_audits_add_up_move_the_line_and_are_undone(history, operator, app, database):
    line = app.line(SITE)
    assert "Agreement has not been measured" in operator.get("/report").text
    first, seen = audit(operator, duplicates_from=166)
    assert re.search(r"Agreement is \d+%.*about \d a week, and agree with \d of ten", first.text)
    assert ("Raise the line" in first.text, app.line(SITE)) == (True, line)
    page = move(operator, first)
    raised = app.line(SITE)
    assert raised > line
    assert not page.all("//button[starts-with(., 'Move')]")
    assert "nothing was changed" in move(operator, first).alert

    page, again = audit(operator, duplicates_from=166)
    assert not set(seen) & set(again)
    assert f"from {len(seen) + len(again)} answers in 2 audits" in page.text
    page = move(operator, page)
    assert app.line(SITE) > raised
    assert "nothing was changed" in operator.press(first, "Undo the last audit").alert
    for expected in (raised, line):
        page = operator.press(page, "Undo the last audit")
        assert app.line(SITE) == expected
    assert "Agreement has not been measured" in page.text
    assert rows(database, "SELECT * FROM verdicts") == []
    log = operator.get("/activity").all("//*[@id='audits']//li/div")
    said = [" ".join(one.text_content().split()[1:-2]) for one in reversed(log)]
    assert said[:3] == ["finished an audit", f"moved the line to {percent(raised)}", said[0]]
    assert said[4:] == ["undid an audit and its move of the line"] * 2


def test_a_pair_is_blind_and_takes_one_answer_that_can_be_taken_back(history, operator, database):
    first = begin(operator)
    assert ("Its own words" in first.text, "Answer to 1" in first.text) == (True, True)
    assert not re.search(r"%|Spoiler|\[duplicate", first.text)
    second = operator.press(first, "Duplicate")
    assert "nothing was changed" in operator.press(first, "Wrong").alert
    assert shown(operator.press(second, "Undo")) == shown(first)
    page = operator.get(first.url)
    for _ in range(30):
        page = operator.press(page, "Can't tell")
    assert ("counts for nothing" in page.alert, "not been measured" in page.text) == (True, True)
    operator.press(begin(operator), "Abandon the audit")
    assert rows(database, "SELECT count(*) FROM audits") == [(1,)]
    assert re.search("abandoned an audit.*too few answers", operator.get("/activity").text, re.S)


def test_a_time_with_gaps_is_not_audited(history, operator, database):
    with database.write() as connection:
        connection.exec_driver_sql(f"UPDATE spans SET since = {question(0, 5).created_at}")
    assert f"{SITE} has 5 such questions" in begin(operator).alert
    assert "Start an audit" in operator.get("/report").text


def test_another_model_keeps_the_line_and_asks_for_an_audit(history, operator, app, database, bot):
    move(operator, audit(operator, duplicates_from=166)[0])
    line, sentence = app.line(SITE), operator.get("/report").all("//*[@class='lead']/text()")[0]
    assert sentence in bot("status").out
    with database.write() as connection:
        audits.change(connection, 1, model="an earlier one")
    assert "The model has changed since the last audit" in operator.get("/report").text
    assert app.line(SITE) == line


def test_each_version_is_audited_on_its_own_likely_duplicates(history, operator, app, database):
    page, seen = audit(operator, duplicates_from=166)
    above = sum((id_ - 80) / 100 >= app.line(SITE) for id_ in seen)
    agreed = sum(id_ >= 166 for id_ in seen)
    assert f"{above} audited pairs above the line, reviewers agreed with {agreed}." in page.text
    audit(operator, duplicates_from=166)
    with database.write() as connection:
        audits.change(connection, 2, model="a later one")
    # The first can no longer move the line, so it must not offer to.
    assert not operator.get("/report").all("//button[starts-with(., 'Move')]")
    with database.write() as connection:
        audits.change(connection, 1, model="an earlier one")
    assert "from 30 answers in 1 audit" in audit(operator, duplicates_from=166)[0].text


def test_a_line_that_fills_the_budget_is_not_lowered(history, operator, serve, database):
    assert "Lower the line" in audit(operator, duplicates_from=100)[0].text
    with database.write() as connection:  # As if all had been asked within two days.
        offers = [one._replace(asked_at=one.asked_at // 40) for one in audits.offers(connection, 1)]
        audits.change(connection, 1, offers=offers)
    page = Visitor(serve(flagging={"daily_budget": 2})).get("/report")
    assert "about 2 a day" in page.text
    assert "Keep the line: it already fills the daily budget" in page.text


@pytest.mark.usefixtures("database_url")
def test_a_language_model_is_scored_beside_the_bot_and_stopped_if_worse(history, serve, database):
    with LanguageModel().serve() as model:
        model.reply = says("isolated")
        visitor = Visitor(serve(second_opinion=model.settings()))
        page, _ = audit(visitor, duplicates_from=140)
        assert len(model.requests) == 30
        assert "does worse, so it no longer decides" in page.text
        with database.read() as connection:
            assert audits.model_does_worse(connection, SITE, "reader-1")

        model.reply = lambda _: says("duplicate" if model.asked()[-1] >= 140 else "isolated")
        visitor = Visitor(serve(second_opinion=model.settings(model="reader-2", daily_cap=500)))
        page = visitor.press(visitor.get("/report"), "about 30 pairs")
        assert "reader-2 on 30. The model has the last word" in page.text

        model.reply = error(503)
        visitor = Visitor(serve(second_opinion=model.settings(model="reader-3", daily_cap=500)))
        assert "gave no answer" in visitor.press(visitor.get("/report"), "about 30 pairs").alert


def test_a_language_model_that_is_slower_than_the_wait_reads_one_pair_at_a_time(
    history, serve, monkeypatch
):
    monkeypatch.setattr("bot.services.trust.audit._JUDGE_SECONDS", 1)
    with LanguageModel().serve() as model:
        model.reply = lambda _: model.ended.wait(1.2) or says()
        visitor = Visitor(serve(second_opinion=model.settings()))
        page, _ = audit(visitor, duplicates_from=140)
        assert "has read 1 more pair" in visitor.press(page, "about 29 pairs").text


def test_a_question_whose_targets_lack_answers_is_neither_previewed_nor_audited(
    history, app, database, operator
):
    def previewed():
        return len(preview(app, the_operator(app), SITE, Span()).messages)

    before = previewed()
    with database.write() as connection:
        unanswered = "UPDATE suggestions SET target_answered = false, flagged = false"
        connection.exec_driver_sql(unanswered)
    assert (before > 0, previewed()) == (True, 0)
    assert "has 0 such questions" in begin(operator).text
    with database.write() as connection:  # As after importing a dump that has none.
        connection.exec_driver_sql("DELETE FROM answers")
    assert previewed() == before


@pytest.mark.usefixtures("database_url")
def test_the_report_counts_a_period_and_keeps_titles_as_text(ask, database, operator):
    for id_ in (10, 11, 12):
        ask(id_)
    ask(13, days_ago=40, match={"as_of": question(0, 40).created_at})
    with database.write() as connection:
        links.save(connection, SITE, [closure(14, 1), closure(15, 3), closure(16, 1)], NOW)
        links.save(connection, SITE, [closure(17, 3)], NOW)
    ask(14, confidence=0.3, closed_at=NOW, title=HOSTILE_TITLE)
    ask(15, closed_at=NOW)
    ask(16, closed_at=NOW)
    ask(17, closed_at=NOW, match={"hindsight": True})
    for id_, label in ((10, "Duplicate"), (11, "Wrong")):
        operator.press(operator.get(f"/review/{SITE}/{id_}"), label)
    page = operator.get("/report")
    export = operator.session.get(operator.address + "/report.md", timeout=60).text
    for words in (
        "found 3 likely duplicates. Reviewers confirmed 1 and turned down 1, and 1 still waits",
        "picked 1 with the original, and missed 2: for 1 it had the original first",
        "turned down 1 of 3 times",
    ):
        assert (words in page.text, words in export) == (True, True)
    assert HOSTILE_TITLE in page.text
    assert len(page.all("//*[@id='missed']//li")) == 2
    pasted = MarkdownIt().render(export)
    assert not re.search('<img|<script|@mod|href="b"', pasted)
    assert "alert(1)&lt;/script&gt; {{ 7*7 }} [a](b)</a>" in pasted
    assert "found 1 likely duplicate." in operator.get("/report?until=2025-05-31").text
    assert "Swap the dates" in operator.get("/report?since=2025-06-02&until=2025-06-01").alert


def test_the_preview_has_the_very_messages_at_todays_line(ask, app, app_for, database, operator):
    ask(10, confidence=0.9, title=HOSTILE_TITLE)
    ask(11, confidence=0.55, days_ago=0.005)
    with database.read() as connection:
        matched = load_one(connection, SITE, 10)
    sent = chat_message([Announcement(matched, matched.likely)])
    operator.press(operator.get(f"/review/{SITE}/10"), "Wrong")

    def messages(**flagging):
        own = app_for(flagging=flagging)
        return [text for _, text in preview(own, the_operator(own), SITE, Span()).messages]

    assert messages() == messages(agreement=0.5, daily_budget=1) == [sent]
    assert len(messages(agreement=0.5)) == 2
    page = operator.get("/report/messages")
    assert len(page.all("//*[@id='messages']/li")) == 1
    assert not page.all("//main//img | //main//script")


def test_a_long_preview_goes_on_by_whole_days(history, serve):
    visitor = Visitor(serve(flagging={"agreement": 0.4}))
    first = visitor.get("/report/messages?since=2025-01-01")
    second = visitor.get(first.all("//a[. = 'Earlier messages']/@href")[0])
    days = [page.all("//*[@id='messages']//time/text()") for page in (first, second)]
    assert (len(days[0]), len(days[1]), len({*days[0], *days[1]})) == (40, 10, 50)
