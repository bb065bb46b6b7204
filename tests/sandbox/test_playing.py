import time

from bot.domain import Answer, Link, LinkKind, Question
from bot.sandbox import Clock, PlayedSite
from bot.stackexchange.dump import Dump


def originals(api, question_id):
    item = api.question(question_id, filter=api.filter(include="question.closed_details"))
    listed = item.get("closed_details", {}).get("original_questions", [])
    return [original["question_id"] for original in listed]


def test_a_clock_runs_at_its_speed(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 50.0)
    running, still = Clock(1000, speed=60), Clock(1000)
    monkeypatch.setattr(time, "monotonic", lambda: 52.0)
    running.advance(5)
    assert (running.now(), still.now()) == (1125, 1000)


def test_questions_appear_and_vanish_on_time(api, clock):
    assert api.ids("/questions/1;4") == [1]
    clock.jump_to(20_000)
    assert api.ids("/questions/1;4") == api.ids("/questions")[:2] == [4, 1]
    clock.jump_to(30_000)
    assert api.ids("/questions/1;4") == [1]
    assert 4 not in api.ids("/questions", sort="creation")


def test_nothing_from_the_future_shows(api, clock):
    clock.jump_to(3999)
    item = api.question(1, filter=api.filter(include="question.answers"))
    assert not {"answers", "accepted_answer_id", "last_edit_date"} & set(item)
    assert (item["answer_count"], item["is_answered"]) == (0, False)
    assert item["last_activity_date"] == 1000
    assert "closed_date" not in api.question(3)
    assert api.ids("/questions/1/answers") == api.ids("/questions/1/linked") == []


def test_answers_edits_and_links_show_once_past(api):
    item = api.question(1)
    assert (item["accepted_answer_id"], item["is_answered"]) == (11, True)
    assert item["last_edit_date"] == item["last_activity_date"] == 6000
    assert sorted(api.ids("/questions/1/linked")) == [2, 3]
    assert api.ids("/questions/2/linked") == [1]


def test_a_deleted_answer_vanishes(api, site, clock):
    site.add(Answer(12, 2, 9000, deleted_at=11_000))
    assert api.question(2)["answer_count"] == 1
    clock.jump_to(11_000)
    assert api.question(2)["answer_count"] == 0


def test_a_closure_names_its_original_at_once_and_is_no_activity(api, clock):
    clock.jump_to(4000)
    item = api.question(3)
    assert (item["closed_date"], item["last_activity_date"]) == (4000, 3000)
    assert originals(api, 3) == [1]


def test_a_duplicate_link_closes_a_question_and_a_later_one_waits(api, sandbox, site, clock):
    links = [Link(2, 1, LinkKind.DUPLICATE, 11_000), Link(2, 3, LinkKind.DUPLICATE, 12_000)]
    sandbox.sites["travel"] = PlayedSite("travel", site.questions.values(), links=links)
    assert "closed_date" not in api.question(2)
    clock.jump_to(11_000)
    assert (api.question(2)["closed_date"], originals(api, 2)) == (11_000, [1])
    clock.jump_to(12_000)
    assert originals(api, 2) == [1, 3]


def test_a_deleted_original_stays_listed(api, site):
    site.delete(1, 9000)
    assert (api.ids("/questions/1"), originals(api, 3)) == ([], [1])


def test_reopening_removes_the_closure(api, site):
    site.reopen(3)
    assert "closed_date" not in api.question(3)
    assert api.ids("/questions/1/linked") == [2]


def test_an_edit_shows_from_its_date(api, site, clock):
    site.edit(2, 12_000, body="<p>Later</p>")
    site.edit(2, 11_000, title="Sleepers")
    assert api.question(2)["title"] == "Night trains"
    clock.jump_to(11_000)
    item = api.question(2, filter="withbody")
    assert (item["title"], item["body"], item["last_edit_date"]) == ("Sleepers", "", 11_000)
    assert site.questions[2].body == "<p>Later</p>"


def test_a_late_question_is_hidden_by_the_cache_for_a_site_minute(api, site, clock):
    assert api.ids("/questions", sort="creation") == [3, 2, 1]
    site.add(Question(5, 1500, "Late"))
    clock.advance(59)
    assert api.ids("/questions", sort="creation") == [3, 2, 1]
    clock.advance(1)
    assert api.ids("/questions", sort="creation") == [3, 2, 5, 1]


def test_a_dump_is_played(api, sandbox, tmp_path):
    date = 'CreationDate="1970-01-01T01:00:00.000"'
    (tmp_path / "Posts.xml").write_text(
        f'<posts><row Id="1" PostTypeId="1" {date} Title="One"/>'
        f'<row Id="2" PostTypeId="1" {date} Title="Two"/>'
        f'<row Id="3" PostTypeId="2" ParentId="1" {date}/></posts>'
    )
    (tmp_path / "PostLinks.xml").write_text(
        f'<postlinks><row PostId="2" RelatedPostId="1" LinkTypeId="3" {date}/></postlinks>'
    )
    sandbox.sites["travel"] = PlayedSite.from_dump("travel", Dump.open(tmp_path))
    assert (api.question(1)["answer_count"], originals(api, 2)) == (1, [1])
