from urllib.parse import urljoin

import pytest
from alembic import command
from sqlalchemy import select, update

from bot.domain import DAY, TargetRule, Verdict
from bot.jobs.fetching.fetch import connect, fetch_by_id
from bot.sandbox import CURATOR, MODERATOR
from bot.store.engine.database import alembic_config
from bot.store.review import verdicts
from bot.store.review.tables import queue_entries, suggestions
from tests.helpers.sites import NOW, SITE, question
from tests.helpers.stored_rows import set_rule
from tests.helpers.visitor import store_match

pytestmark = pytest.mark.usefixtures("database_url")


@pytest.fixture
def reread(live, database):
    def reread_(*ids):
        live.sandbox.clock.advance(60)
        fetch_by_id(database, connect(database, live.settings().api), SITE, ids)

    return reread_


def marks(page):
    """What is said of each question, on the queue or on a review."""
    said = page.all("//article[not(@id='target')]/p/span[contains(@class, 'mark')]")
    return [one.text_content() for one in said]


def test_the_queue_is_ordered_by_confidence_and_filtered(ask, database, operator):
    ask(10, 0.6, tags=("c++", "apt"))
    ask(11, 0.9, days_ago=10, tags=("c",))
    ask(12, 0.2)
    ask(13, 0.4, match={"searched_share": 0.03})
    ask(14, targets=(), match={"error": "the question has no text"})
    ask(15, match={"live": False})
    store_match(database, question(1, 9), (), site="superuser", live=False)
    store_match(database, question(20), (1,), 0.7, site="superuser")
    for query, expected in {
        "": [11, 20, 10],
        "site=askubuntu": [11, 10],
        "tag=C%2B%2B": [10],
        "tag=%25": [],
        "age=7": [20, 10],
        "tab=other": [13, 12, 14],
        "tab=other&relation=direct": [13, 12],
        "state=closed": [],
    }.items():
        assert operator.get(f"/?{query}").listed == expected, query
    others = operator.get("/?tab=other").text
    for remark in ("Searched 3%", "Set aside", "CC BY-SA", "duplicates 3"):
        assert remark in others


def test_the_queue_shows_and_follows_the_chance_of_duplicate(ask, operator):
    ask(10, 0.9, match={"chance": 0.62})
    ask(11, 0.5, match={"chance": 0.998})
    page = operator.get("/")
    assert page.listed == [11, 10]
    shown = [one.text_content() for one in page.all("//ol/li/span")]
    assert shown[3:] == ["62% duplicate", "66% related", "80% loosely related"]
    assert shown[0] == "99% duplicate"


def test_only_a_target_that_is_probably_unrelated_is_folded_away(ask, database, operator):
    ask(10)
    with database.write() as connection:
        for target, chance in ((1, 0.4), (3, 0.6)):
            changes = {"relation": "isolated", "p_isolated": chance}
            connection.execute(update(suggestions).filter_by(target_id=target).values(changes))
    page = operator.get(f"/review/{SITE}/10?target=1")
    headings = page.all("//*[@id='targets']/h3/text()")
    assert headings == ["Related ", "Possibly related "]
    assert "Target 2 of 2" in page.text
    for shown in (page, operator.get("/")):
        assert shown.all("//details[not(@open)]//a[@class='title']/text()") == ["Question 3"]
    assert operator.get(f"/review/{SITE}/10?target=3").all("//details[@open]//li[@aria-current]")


def test_pages_of_the_queue_miss_and_repeat_nothing(ask, operator):
    for id_ in range(10, 40):
        ask(id_, closed_at=NOW if id_ % 2 else None)
    first = operator.get("/?state=all")
    second = operator.get("/" + first.all("//a[@data-key='j']/@href")[0])
    assert operator.get("/" + second.all("//a[@data-key='k']/@href")[0]).listed == first.listed
    assert first.listed + second.listed == list(range(39, 9, -1))

    review = operator.get(second.all("//h2/a/@href")[0])
    following = operator.press(review, "Wrong")
    assert following.question_id == second.listed[1]
    for page in (review, following):
        assert operator.get(page.all("//a[@data-key='q']/@href")[0]).listed == second.listed
    assert "page=" not in second.all("//a[@data-key='t']/@href")[0]


def test_what_the_site_closes_or_deletes_leaves_the_queue_with_its_outcome(
    live, ask, operator, reread
):
    for id_ in (10, 11, 12, 13, 14):
        ask(id_)
    live.site.close(10, NOW, [1])
    live.site.close(11, NOW, [2])
    live.site.close(12, NOW)
    live.site.delete(13, NOW)
    reread(10, 11, 12, 13, 14)
    assert operator.get("/").listed == [14]
    assert marks(operator.get("/?state=all")) == [
        "deleted",
        *("closed", "with no original named"),
        *("closed", "as a duplicate of #2", "not the bot's best target"),
        *("closed", "as a duplicate of #1", "the bot's target"),
    ]
    assert "closed 1 against the bot's target" in operator.get("/report").text

    live.site.reopen(10)
    reread(10)
    assert operator.get("/").listed == [14, 10]
    assert "closed 0 against the bot's target" in operator.get("/report").text


def test_the_bot_is_called_right_only_if_it_was_sure_and_nobody_disagreed(
    live, ask, operator, reread
):
    ask(10, 0.2)
    ask(11)
    ask(12)
    operator.press(operator.get(f"/review/{SITE}/11"), "Wrong")
    for id_, original in {10: 1, 11: 1, 12: 3}.items():
        live.site.close(id_, NOW, [original])
    reread(10, 11, 12)
    unsure, rejected, other = (operator.get(f"/review/{SITE}/{id_}") for id_ in (10, 11, 12))
    assert marks(unsure)[2:] == ["the bot's best target, but it was not sure enough"]
    assert marks(rejected) == ["closed", "as a duplicate of #1, which was judged wrong"]
    assert other.all("//*[@id='target']/h1/text()") == ["Question 3"]


def test_reviewing_follows_the_list_that_the_state_filter_shows(ask, database, operator):
    for id_, confidence in {10: 0.9, 11: 0.8, 12: 0.7, 13: 0.6}.items():
        ask(id_, confidence, closed_at=NOW if id_ == 12 else None)
    store_match(database, question(1, 9), (), site="superuser", live=False)
    store_match(database, question(13), (1,), 0.6, site="superuser")  # It ties with the other 13.
    for id_ in (11, 13):
        operator.press(operator.get(f"/review/{SITE}/{id_}"), "Related")
    for state, expected in {
        "judged": [11, 13],
        "closed": [12],
        "all": [10, 11, 12, 13, 13],
    }.items():
        page, reviewed = operator.get(f"/?state={state}"), []
        assert page.listed == expected
        page = operator.get(page.all("//*[@data-key='n']/@href")[0])
        while page.question_id and len(reviewed) < 9:
            reviewed.append(page.question_id)
            onward = page.all("//*[@data-key='n']/@href")
            page = operator.get(onward[0]) if onward else operator.press(page, "Wrong")
        assert (reviewed, page.listed) == (expected, expected)


def test_the_judged_list_shows_the_verdict_and_its_target(ask, database, operator):
    for id_ in (10, 11, 12):
        ask(id_, targets=(1, 2, 3, 4))
    operator.press(operator.get(f"/review/{SITE}/10?target=4"), "Duplicate")
    operator.press(operator.get(f"/review/{SITE}/11"), "Record it", url="5")
    operator.press(operator.get(f"/review/{SITE}/12"), "Wrong")
    ask(12, targets=(2, 3))
    page = operator.get("/?state=judged")
    confirmed = "//li[.//*[.='judged duplicate']]//a[@class='title']/text()"
    assert page.all(confirmed) == ["Question 5", "Question 4"]
    assert page.all(confirmed.replace("judged duplicate", "judged wrong")) == ["Question 1"]
    assert marks(page) == ["judged"] * 3


def test_a_target_is_marked_unanswered_only_until_it_has_an_answer(ask, database, operator):
    ask(10, targets=(5, 1))
    with database.write() as connection:
        connection.execute(update(suggestions).values(target_answered=False))
    marked = "//li[.//*[.='unanswered']]//a[@class='title']/text()"
    assert operator.get("/").all(marked) == ["Question 5"]


def test_a_skipped_question_is_marked_for_whoever_skipped_it(ask, signed_in):
    ask(10)
    first = signed_in(CURATOR)
    second = signed_in(MODERATOR, first.address)
    listed = first.press(first.get("/review"), "Skip")
    assert (marks(listed), marks(second.get("/"))) == (["you skipped it"], [])
    first.press(listed, "Undo")
    assert marks(first.get("/")) == []


def test_a_page_past_the_end_leads_back_to_the_first(ask, operator):
    ask(10, tags=("apt",))
    operator.press(operator.get("/review"), "Skip")
    for path, first in {"/?tag=apt&page=9": "Question 10", "/activity?page=9": "skipped"}.items():
        page = operator.get(path)
        assert page.all("//*[@class='empty']/h1/text()") == ["This list ends before page 9"]
        (link,) = page.all("//*[@class='empty']/a/@href")
        assert first in operator.get(urljoin(page.url, link)).text
        assert "yet" not in page.text


def test_a_newer_dump_takes_what_it_closes_off_the_queue(ask, load, operator):
    ask(10)
    ask(11)
    load(
        [
            *(question(id_, 100) for id_ in (1, 2, 3)),
            question(10, 0.01, closed_at=NOW),
            question(11, 0.01),
        ]
    )
    assert operator.get("/").listed == [11]


def test_a_blocked_or_deleted_target_unflags_its_questions(live, ask, operator, reread):
    ask(10)
    ask(11, targets=(2, 3))
    operator.press(operator.get("/canonicals?list=blocked"), "Block", question="1")
    live.site.delete(2, NOW)
    reread(2)
    assert operator.get("/").listed == []
    assert operator.get("/?tab=other").all("//li//a[@class='title']/text()") == ["Question 3"] * 2
    operator.press(operator.get("/canonicals?list=blocked"), "Unblock")
    assert operator.get("/").listed == [10]


def test_upgrading_enters_stored_matches_as_the_daemon_would(live, ask, database, reread):
    for id_ in range(10, 16):
        ask(id_, targets=(4, 2) if id_ == 14 else (1, 2))
    ask(16, targets=())
    ask(17, match={"hindsight": True})
    live.site.close(10, NOW, [1])
    live.site.close(11, NOW, [2])
    live.site.delete(12, NOW)
    reread(10, 11, 12)
    later = ("flagged_at", "flagged_target_id", "chance", "hindsight")
    entries = select(*(c for c in queue_entries.c if c.name not in later)).order_by("question_id")
    with database.write() as connection:
        verdicts.give_verdict(connection, SITE, 13, 1, Verdict.WRONG, "mod", NOW - DAY)
        set_rule(connection, SITE, 4, TargetRule.BLOCKED)
        expected = connection.execute(entries).all()
        for table in ("queue_entries", "decisions", "site_writes", "sign_ins"):
            connection.exec_driver_sql(f"DROP TABLE {table}")
        for column in ("text_hash", "shown"):
            connection.exec_driver_sql(f"ALTER TABLE verdicts DROP COLUMN {column}")
        connection.exec_driver_sql(
            "CREATE TABLE target_rules AS "
            "SELECT site, question_id, list_name AS rule FROM list_entries"
        )
        config = alembic_config()
        config.attributes["connection"] = connection
        command.stamp(config, "0001")
        command.upgrade(config, "0002")
        assert connection.execute(entries).all() == expected
    assert len(expected) == 8
