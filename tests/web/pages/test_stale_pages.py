"""A form from a page that is out of date, and where a refusal is shown."""

from dataclasses import replace

import pytest

from bot.sandbox import CURATOR, MODERATOR, Fault
from bot.services.reviewing import flags_and_comments
from tests.helpers.sites import NOW, SITE, rows

REVIEW, FLAG, POST = f"/review/{SITE}/10", "as duplicate", "Post the comment"
VERDICTS = "SELECT target_id, verdict FROM verdicts"


@pytest.fixture
def curator(ask, signed_in):
    ask(10)
    return signed_in(CURATOR)


@pytest.fixture
def moderator(curator, signed_in):
    return signed_in(MODERATOR, curator.address)


@pytest.mark.parametrize(
    ("target", "verdict", "news"),
    [(1, "Wrong", "has judged it wrong"), (2, "Duplicate", "another original, question 2")],
)
def test_every_form_yields_to_a_verdict_that_it_did_not_show(
    live, database, curator, moderator, target, verdict, news
):
    page = moderator.get(REVIEW)
    curator.press(curator.get(f"{REVIEW}?target={target}"), verdict)
    for button in (FLAG, POST, "Duplicate", "Record it"):
        told = moderator.press(page, button, url="1")
        assert news in told.alert, button
    assert live.sandbox.flags == live.sandbox.comments == []
    assert rows(database, VERDICTS) == [(target, verdict.lower())]
    moderator.press(told, FLAG)
    assert [flag.target_id for flag in live.sandbox.flags] == [1]


def test_a_verdict_that_comes_while_the_site_is_read_stops_the_flag(
    live, curator, moderator, monkeypatch
):
    theirs, reread = curator.get(REVIEW), flags_and_comments.reread
    monkeypatch.setattr(
        flags_and_comments,
        "reread",
        lambda *given: curator.press(theirs, "Wrong") and reread(*given),
    )
    assert "has judged it wrong" in moderator.press(moderator.get(REVIEW), FLAG).alert
    assert live.sandbox.flags == []


def test_an_original_that_was_edited_is_shown_again_first(live, curator):
    page = curator.get(REVIEW)
    live.site.edit(1, NOW, title="Another matter")
    told = curator.press(page, FLAG)
    assert ("original was edited" in told.alert, live.sandbox.flags) == (True, [])
    assert "Flagged question 10" in curator.press(told, FLAG).text


def test_nothing_is_sent_for_a_question_that_the_reply_left_out(live, curator):
    live.sandbox.faults.choose = lambda asked: Fault.EMPTY_BY_ID if "pagesize" in asked else None
    assert "nothing was sent" in curator.press(curator.get(REVIEW), FLAG).alert.lower()
    assert live.sandbox.flags == []


def test_undo_says_that_a_flag_stands(curator):
    assert (
        "can't take back your flag"
        in curator.press(curator.press(curator.get(REVIEW), FLAG), "Undo").alert
    )


def test_a_closing_vote_is_known_by_its_reply_and_outlasts_the_cache(
    live, database, curator, moderator
):
    grants = live.sandbox.people.grants
    for token, grant in grants.items():  # The pages don't know that this person's vote closes.
        grants[token] = replace(grant, person=replace(grant.person, is_moderator=True))
    stale = moderator.get(REVIEW)
    assert "Closed question 10" in curator.press(curator.get(REVIEW), FLAG).text
    assert "has been closed" in moderator.press(stale, FLAG).alert
    assert rows(database, "SELECT state FROM queue_entries") == [("closed",)]


def test_a_stale_unpin_leaves_a_colleagues_block(database, operator, originals):
    pinned = operator.press(operator.get("/canonicals"), "Pin", question="1")
    operator.press(operator.get("/canonicals?list=blocked"), "Block", question="1")
    assert "was blocked" in operator.press(pinned, "Unpin").alert
    assert rows(database, "SELECT list_name FROM list_entries") == [("blocked",)]


def test_no_page_is_drawn_at_a_forms_address(curator):
    form = dict(curator.get(REVIEW).root.forms[1].form_values())
    script = curator.session.post(f"{curator.address}/undo", allow_redirects=False, timeout=60)
    assert script.status_code == 400
    curator.session.headers["Accept"] = "text/html"
    acts = [f"{REVIEW}/{act}" for act in ("verdict", "original", "comment", "flag")]
    for path in [*acts, "/undo", "/search", f"/canonicals/{SITE}/entry", "/nowhere"]:
        for fields in (form, {}):
            reply = curator.session.post(curator.address + path, fields, timeout=60)
            assert (reply.request.method, 'role="alert"' in reply.text) == ("GET", True), path


def test_an_answers_address_names_its_question_on_every_page(database, curator):
    curator.press(curator.get(REVIEW), "Record it", url="https://askubuntu.com/a/104")
    curator.press(curator.get("/canonicals"), "Pin", question="askubuntu.com/a/103")
    assert rows(database, VERDICTS) == [(4, "duplicate")]
    assert rows(database, "SELECT question_id FROM list_entries") == [(3,)]
