"""The Topics pages, curators' edits, and confirming members in a review."""

import json
import random
from dataclasses import replace

import pytest
from lxml import html
from markdown_it import MarkdownIt

from bot.domain import DAY, Verdict
from bot.sandbox import CURATOR, MODERATOR, Fault
from bot.services.accounts.reviewers import operator as operator_of
from bot.services.curating import browsing, editing
from bot.services.errors import Changed
from bot.services.reviewing import verdicts
from bot.services.reviewing.seen import SeenPair
from bot.services.topics.markdown import as_markdown
from bot.services.topics.regrouping import regroup
from bot.services.topics.topic import topic_of
from bot.store.content import posts
from tests.helpers.api_client import ApiClient, new_token
from tests.helpers.sites import NOW, SITE, answer, rows
from tests.helpers.stored_rows import stored_topics, two_topics
from tests.helpers.visitor import HOSTILE_TITLE, Visitor
from tests.jobs.opinions.language_model import LanguageModel, says

AT_FIRST = {1: [10, 11, 12], 2: [20]}
TOPIC = f"/topics/{SITE}/1"
VERDICTS = "SELECT question_id, target_id, verdict FROM verdicts ORDER BY 1, 2"


@pytest.fixture(autouse=True)
def _grouped(app, ask):
    two_topics(app, ask)


def follow(visitor, page, key):
    return visitor.get(page.all(f"//a[@data-key='{key}']/@href")[0])


def test_a_topic_is_read_from_the_site_and_shows_what_should_survive(live, ask, app, operator):
    ask(11, 0.89, (1,), days_ago=50, tags=("apt",), score=8, views=1200, match={"live": False})
    live.add(answer(111, 11, 40, score=5))
    live.site.close(10, NOW - DAY, [2])
    live.site.delete(12, NOW - DAY)
    page = operator.get(TOPIC)
    assert page.all("//*[@id='members']//a[@class='title']/text()") == [
        "Question 11",
        "Question 10",
    ]
    assert "score 8, 1,200 views, 1 answer (best score 5)" in page.text
    assert "Confirm 1 member," in page.text
    assert "will probably refuse it" in page.text
    tabs = operator.get("/topics?tag=apt").all("//nav[@class='tabs']//b/text()")
    assert tabs == ["1", "0", "1", "1"]
    assert operator.get("/topics?lack=merge").listed == [1]
    exported = operator.get(f"/topics/{SITE}/export").text
    assert "- Merge [Question 11](https://askubuntu.com/q/11) into [Question 1]" in exported
    assert "is closed" in operator.press(page, "Promote to canonical", member=10).alert


def test_a_member_that_the_site_has_closed_is_not_handed_out(live, operator):
    live.site.close(10, NOW - DAY)
    assert operator.get(f"/review?tab=topics&site={SITE}&topic=1").question_id == 11


def test_a_topic_says_when_the_site_cannot_be_asked(live, operator):
    live.sandbox.fail_next(Fault.RATE_LIMITED)
    assert "could not be checked" in operator.get(TOPIC).text


@pytest.mark.usefixtures("database_url")
def test_edits_survive_a_rematch_and_are_undone_one_by_one(app, ask, database, operator):
    operator.press(follow(operator, operator.get(TOPIC), "n"), "Duplicate")
    page = operator.press(operator.get(TOPIC), "Take out", member=12)
    page = operator.press(page, "Join it", url="askubuntu.com/q/20")
    page = operator.press(page, "Promote to canonical", member=10)
    edited = {10: [1, 2, 11, 20]}
    assert (stored_topics(database), rows(database, VERDICTS)) == (edited, [])
    two_topics(app, ask)
    assert stored_topics(database) == edited
    assert "made question 10 the canonical in place of 1" in operator.get("/activity").text

    for then in ({1: [2, 10, 11, 20]}, {1: [10, 11], 2: [20]}, AT_FIRST):
        page = operator.press(page, "Undo")
        assert stored_topics(database) == then
    assert rows(database, VERDICTS) == [(10, 1, "duplicate")]
    regroup(app, SITE)
    assert stored_topics(database) == AT_FIRST


def test_any_edits_by_two_people_can_be_undone_in_any_order(app, database):
    chance, people = random.Random(5), [operator_of(app, name=name) for name in ("Ann", "Bo")]
    for _ in range(12):
        made = []
        while len(made) < 4 and (topics := stored_topics(database)):
            who, id_ = chance.choice(people), chance.choice(list(topics))
            edit = chance.choice([editing.make_canonical, editing.take_out, editing.join])
            outside = sorted({1, 2, 3, 10, 11, 12, 20} - {id_, *topics[id_]})
            if edit is not editing.join:
                edit(app, who, SITE, id_, chance.choice(topics[id_]))
            elif outside:
                edit(app, who, SITE, id_, str(chance.choice(outside)))
            else:
                continue
            made.append((who, verdicts.last_decision(app, who).id))
        for who, decision_id in chance.sample(made, len(made)):
            verdicts.undo_any(app, who, decision_id)
        regroup(app, SITE)
        assert stored_topics(database) == AT_FIRST
        assert not rows(database, "SELECT * FROM topic_members WHERE is_placed")


def test_a_member_is_flagged_against_a_newer_canonical_that_the_bot_never_suggested(
    live, database, signed_in
):
    live.add(answer(111, 11, 40, "<p>The newer way.</p>"))
    curator = signed_in(CURATOR)
    page = curator.press(curator.get(TOPIC), "Promote to canonical", member=11)
    review = curator.get(page.all("//a[@id='q10']/@href")[0])
    assert "The newer way." in review.all("string(//*[@id='target'])")
    assert curator.press(review, "Flag as duplicate").question_id == 1
    assert rows(database, VERDICTS) == [(10, 11, "duplicate")]
    assert len(live.sandbox.flags) == 1


def test_members_are_handed_out_once_and_the_next_topic_follows(database, signed_in):
    curator = signed_in(CURATOR)
    colleague = signed_in(MODERATOR, curator.address)
    mine = follow(curator, follow(curator, curator.get("/topics"), "n"), "n")
    theirs = follow(colleague, colleague.get(TOPIC), "n")
    assert (mine.question_id, theirs.question_id) == (10, 11)
    mine = curator.press(mine, "Skip")
    done = curator.press(mine, "Wrong")
    assert (mine.question_id, "you skipped it" in done.text) == (12, True)
    assert follow(curator, done, "n").all("//*[@id='canonical']/h1/text()") == ["Question 2"]
    assert colleague.press(theirs, "Duplicate").question_id == 10
    assert stored_topics(database) == {1: [10, 11], 2: [20]}


def test_a_join_that_cannot_be_made_says_why_and_keeps_what_was_typed(database, operator):
    operator.press(follow(operator, operator.get(TOPIC), "n"), "Related")
    for typed, words in (
        ("11", "already in this topic"),
        ("10", "judged no duplicate"),
        ("99", "has no question 99"),
        ("x", "not a question"),
    ):
        page = operator.press(operator.get(TOPIC), "Join it", url=typed)
        assert (words in page.alert, page.all("//dialog//label/input/@value")) == (True, [typed])
    assert stored_topics(database) == {1: [11, 12], 2: [20]}


def test_a_nearby_topic_is_offered_and_added_whole(app, ask, database, operator):
    ask(12, 0.3, (1, 20), days_ago=50, match={"live": False})
    page = operator.get(TOPIC)
    assert page.all("//*[@id='nearby']//a[@class='title']/text()") == ["Question 2"]
    assert "2 questions joined" in operator.press(page, "Add to this topic").text
    assert stored_topics(database) == {1: [2, 10, 11, 12, 20]}


def test_a_large_topic_is_shown_in_parts_and_counted_again_by_a_grouping(operator, monkeypatch):
    monkeypatch.setattr(browsing, "_MEMBERS", 2)
    monkeypatch.setattr("bot.services.topics.topic.LARGE", 3)
    second = follow(operator, operator.get(TOPIC), "j")
    assert second.all("//*[@id='members']//a[@class='title']/text()") == ["Question 12"]
    operator.press(follow(operator, second, "n"), "Duplicate")
    assert "Confirm 2 members" in operator.get(TOPIC).text
    assert "4 questions, 3 to confirm" in (listed := operator.get("/topics")).text
    assert "4 questions, 2 to confirm" in operator.press(listed, "Group again").text


def test_a_large_topic_is_shown_and_edited_without_reading_every_closed_member(
    database_url, app, ask, database, operator, monkeypatch
):
    closed = list(range(30, 50))
    for id_ in closed:
        ask(id_, 0.9, (1,), days_ago=50, score=int(id_ == 45), closed_at=NOW, match={"live": False})
    regroup(app, SITE)
    with database.read() as connection:
        whole = topic_of(connection, SITE, 1)
        monkeypatch.setattr("bot.services.topics.topic.LARGE", 5)
        cut = topic_of(connection, SITE, 1)
    assert len(cut.members) <= 6
    assert replace(cut, members=whole.members, unread=[]) == whole

    monkeypatch.setattr(browsing, "_MEMBERS", 8)
    pages = [browsing.topic_page(app, operator_of(app), SITE, 1, part) for part in (1, 2, 3)]
    assert [one for page in pages for one in page.members] == whole.members
    assert [page.has_more for page in pages] == [True, True, False]
    editing.take_out(app, operator_of(app), SITE, 1, closed.pop())
    editing.make_canonical(app, operator_of(app), SITE, 1, 10)
    assert len(editing.join(app, operator_of(app), SITE, 2, "40")) == 23
    assert "25 questions, 5 to confirm" in operator.get("/topics").text
    regroup(app, SITE)
    assert stored_topics(database) == {2: [1, 10, 11, 12, 20, *closed]}


def test_a_page_groups_only_so_many_questions(operator, monkeypatch):
    monkeypatch.setattr(editing, "MOST_GROUPED", 3)
    assert "run `bot topics" in operator.press(operator.get("/topics"), "Group again").alert
    assert not operator.press(operator.get("/topics?tag=grub"), "Group again").alert


def test_a_promotion_is_not_undone_while_the_former_canonical_is_confirmed(app, database):
    ann, bo = (operator_of(app, name=name) for name in ("Ann", "Bo"))
    editing.make_canonical(app, ann, SITE, 1, 10)
    promotion = verdicts.last_decision(app, ann).id
    verdicts.decide(app, bo, SeenPair(SITE, 1, 10, in_topic=True), Verdict.DUPLICATE)
    with pytest.raises(Changed, match="Undo that verdict first"):
        verdicts.undo(app, ann, promotion)
    assert stored_topics(database) == {10: [1, 11, 12], 2: [20]}
    verdicts.undo(app, bo, verdicts.last_decision(app, bo).id)
    verdicts.undo(app, ann, promotion)
    assert (stored_topics(database), rows(database, VERDICTS)) == (AT_FIRST, [])


def test_a_language_model_reads_the_members_only_when_asked(database, serve):
    with LanguageModel().serve() as model:
        model.reply = says("isolated", "<b>Not</b> the same.")
        visitor = Visitor(serve(sites=[SITE], second_opinion=model.settings()))
        page = visitor.get(TOPIC)
        assert model.asked() == []
        page = visitor.press(page, "Ask the language model")
    assert model.asked() == [10, 11, 12]
    assert page.text.count("A language model says unrelated: <b>Not</b> the same.") == 3
    assert stored_topics(database) == AT_FIRST


def test_activity_undoes_only_ones_own_and_only_once(database, signed_in):
    curator = signed_in(CURATOR)
    colleague = signed_in(MODERATOR, curator.address)
    for label in ("Duplicate", "Wrong"):
        curator.press(curator.get(f"/review/{SITE}/10?target=1"), label)
    page = curator.get("/activity")
    later, earlier = page.all("//button[@name='decision']/@value")
    assert "Undo that verdict first" in curator.press(page, "Undo", decision=earlier).alert
    assert not colleague.get("/activity").all("//button[@name='decision']")
    token = colleague.get(TOPIC).all("//input[@name='csrf_token']/@value")[0]
    assert colleague.post("/activity/undo", {"csrf_token": token, "decision": later}).status == 404
    curator.press(page, "Undo")
    assert "already been undone" in curator.press(page, "Undo").alert
    assert rows(database, VERDICTS) == [(10, 1, "duplicate")]


def test_the_api_and_the_export_give_what_the_command_does(bot, operator):
    api = ApiClient(operator.address, new_token(operator))
    printed = json.loads(bot("topics", "--site", SITE, "--tag", "apt", "--json").out)
    assert [one["member_ids"] for one in printed] == [[10, 11, 12]]
    assert api.ok("GET", f"/sites/{SITE}/topics", tag="apt")["items"] == printed
    assert api.refusal("GET", f"/sites/{SITE}/topics", lack="x")[0] == 400
    exported = operator.session.get(f"{operator.address}/topics/{SITE}/export").text
    assert exported == bot("topics", "--site", SITE, "--markdown").out
    assert "## Often asked, with no good answer\n\n- [Question 1](https://" in exported


def test_a_deleted_canonical_does_not_end_the_list(app, operator, monkeypatch):
    monkeypatch.setattr("bot.web.api.topics.PAGE_SIZE", 1)
    with app.database.write() as connection:
        posts.mark_deleted(connection, SITE, [1], NOW + 9)
    api = ApiClient(operator.address, new_token(operator))
    pages = [api.ok("GET", f"/sites/{SITE}/topics", page=page) for page in (1, 2)]
    assert [one["has_more"] for one in pages] == [True, False]
    assert [topic["canonical_id"] for one in pages for topic in one["items"]] == [2]


def test_titles_and_names_stay_text_in_markdown(app):
    topic, chance = browsing.topic(app, operator_of(app), SITE, 2), random.Random(1)
    pieces = [*"\\`*_[]()<>&|~$#!@\n a", "&amp;", "~~", "](http://a.b)", "<b>", HOSTILE_TITLE]
    for _ in range(200):
        text = " ".join(f"x{''.join(chance.choices(pieces, k=6))}".split())
        question = replace(topic.canonical.question, title=text, author=text, author_id=None)
        changed = replace(topic, canonical=replace(topic.canonical, question=question))
        page = html.fromstring(MarkdownIt("js-default").render(as_markdown(SITE, [changed])))
        assert {one.tag for one in page.iterdescendants()} == {"h2", "a", "p", "ul", "li", "em"}
        assert page.xpath("//a/@href") == [f"https://askubuntu.com/q/{id_}" for id_ in (2, 20)]
        assert page.xpath("//h2/a/text()") == [text]
        assert f"by {text} (CC BY-SA)" in page.xpath("string(//p)")
