"""Flags and comments, from the button to the sandbox."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.errors import UserError
from bot.sandbox import CURATOR, MODERATOR
from bot.services.reviewing import flags_and_comments
from bot.stackexchange.api import personal
from bot.store.operating.key_values import KeyValueStore
from tests.helpers.sites import NOW, SHARED, SITE, rows

REVIEW = f"/review/{SITE}/10"
FLAG, POST = "as duplicate", "Post the comment"
LOG = "SELECT kind, state FROM site_writes"


@pytest.fixture
def curator(ask, signed_in):
    ask(10)
    return signed_in(CURATOR, api={"timeout_seconds": 3})


@pytest.mark.usefixtures("database_url")
@pytest.mark.parametrize("in_header", [False, True])
def test_a_flag_arrives_once_in_the_persons_name(live, ask, database, signed_in, in_header):
    ask(10)
    curator = signed_in(CURATOR, api={"key_in_header": in_header})
    page = curator.get(REVIEW)
    assert "closes the question at once" in page.text
    curator.press(page, FLAG)
    assert "not sent again" in curator.press(page, FLAG).alert
    (flag,) = live.sandbox.flags
    assert (flag.question_id, flag.target_id, flag.by) == (10, 1, CURATOR)
    assert rows(database, "SELECT target_id, verdict FROM verdicts") == [(1, "duplicate")]
    assert "flagged question 10 as a duplicate of 1 sent" in curator.get("/activity").text


def test_a_flag_that_was_raised_on_the_site_is_never_retracted(live, database, curator):
    (token,) = (t for t, grant in live.sandbox.people.grants.items() if grant.person == CURATOR)
    on_the_site = personal.PersonalApi(live.settings().api, KeyValueStore(database), token)
    on_the_site.flag(SITE, 10, on_the_site.duplicate_option(SITE, 10), 2)
    assert "already flagged" in curator.press(curator.get(REVIEW), FLAG).alert
    assert [flag.is_retraction for flag in live.sandbox.flags] == [False]


def test_another_persons_proposal_is_not_endorsed(live, curator, signed_in):
    curator.press(curator.get(f"{REVIEW}?target=2"), FLAG)
    moderator = signed_in(MODERATOR, curator.address)
    moderator.press(moderator.get(f"{REVIEW}?target=1"), "Close as duplicate")
    assert [flag.target_id for flag in live.sandbox.flags] == [2, 1]
    assert live.site.closure(live.site.questions[10], NOW).original_ids == (1,)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the recorded API replies")
def test_the_duplicate_option_is_found_in_a_recorded_reply():
    recorded = json.loads((SHARED / "api-samples" / "18-flag-options.json").read_bytes())
    assert personal.choose_duplicate_option(recorded["items"]) == 45465


@pytest.mark.parametrize("target", [{"question": {"question_id": 7}}, {"question_id": 7}, {}])
def test_a_vote_for_a_target_that_is_filled_in_counts_as_a_flag(target):
    filled_in = {"option_id": 1, "is_retraction": True} | target
    with pytest.raises(UserError, match="already flagged"):
        personal.choose_duplicate_option(
            [filled_in, {"option_id": 2, "requires_question_id": True}]
        )


def test_a_message_to_the_moderators_does_not_count_as_one():
    message = {"option_id": 1, "requires_comment": True, "has_flagged": True}
    free = {"option_id": 2, "requires_question_id": True}
    assert personal.choose_duplicate_option([message, free]) == 2


def test_clicks_that_come_at_once_send_one_comment(live, curator, monkeypatch):
    page, together, reread = curator.get(REVIEW), threading.Barrier(3), flags_and_comments.reread
    monkeypatch.setattr(
        flags_and_comments, "reread", lambda *given: (reread(*given), together.wait(60))[0]
    )
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: curator.press(page, POST), range(3)))
    assert len(live.sandbox.comments) == 1


def test_a_comment_outlives_a_rematch_and_is_shown_after_a_sign_out(live, ask, curator):
    page = curator.get(REVIEW)
    ask(10, targets=(4,))
    curator.press(page, POST)
    assert len(live.sandbox.comments) == 1
    curator.press(page, "Sign out")
    assert "My own careful words" in curator.press(page, POST, comment="My own careful words").text


@pytest.mark.parametrize("button", [FLAG, POST])
@pytest.mark.parametrize("meanwhile", ["closed", "deleted", "edited"])
def test_the_question_is_read_again_just_before(live, curator, database, button, meanwhile):
    page = curator.get(REVIEW)
    match meanwhile:
        case "closed":
            live.site.close(10, NOW)
        case "deleted":
            live.site.delete(10, NOW)
        case "edited":
            live.site.edit(10, NOW, title="Something else")
    assert f"has been {meanwhile}" in curator.press(page, button).alert
    assert live.sandbox.flags == live.sandbox.comments == rows(database, LOG) == []


def test_an_unanswered_original_is_not_flagged(live, ask, curator):
    ask(11, targets=(5,))
    refused = curator.press(curator.get(f"/review/{SITE}/11"), FLAG)
    assert refused.alert.endswith("refuse the flag. Nothing was sent.")
    assert live.requests("/questions/{id}/flags/add") == []


def test_a_comment_is_drafted_with_links_and_sent_as_edited(live, curator):
    page = curator.get(REVIEW)
    (draft,) = page.all("//textarea/text()")
    assert "(https://askubuntu.com/q/1)" in draft
    assert "(https://askubuntu.com/q/2)" in draft
    refused = curator.press(page, POST, comment="</textarea> no")
    assert "15 to 600" in refused.alert
    assert refused.all("//dialog[@open]//textarea/text()") == ["</textarea> no"]
    curator.press(refused, POST, comment=f"Hello!\r\n{draft}")
    assert [(one.post_id, one.by, one.body) for one in live.sandbox.comments] == [
        (10, CURATOR, f"Hello! {draft}")
    ]


def test_a_drafted_comment_links_an_answer_but_no_rejected_or_unanswered_target(ask, curator):
    def draft(target):
        text = "".join(curator.get(f"{REVIEW}?target={target}").all("//textarea/text()"))
        return "asked before" in text, re.findall(r"\.com/([aq]/\d+)", text)

    ask(10, targets=(1, 5, 3))
    assert draft(1) == draft(5) == (False, ["a/101", "q/1"])
    curator.press(curator.get(f"{REVIEW}?target=1"), "Wrong")
    assert draft(1) == (False, [])
    curator.press(curator.get(f"{REVIEW}?target=3"), "Duplicate")
    assert draft(3) == (True, ["q/3", "a/103"])


def test_a_second_reviewers_comment_is_stopped_until_they_have_read_the_first(
    live, curator, signed_in
):
    moderator = signed_in(MODERATOR, curator.address)
    mine, theirs = curator.get(REVIEW), moderator.get(REVIEW)
    curator.press(mine, POST)
    own_words = {"comment": "The second answer there is the one to try."}
    told = moderator.press(theirs, POST, **own_words)
    assert "sandbox-curator has commented since you opened this: “[This answer]" in told.alert
    assert "this same comment" in moderator.press(moderator.get(REVIEW), POST).alert
    assert len(live.sandbox.comments) == 1
    moderator.press(told, POST)
    assert live.sandbox.comments[1].body == own_words["comment"]


def test_no_comment_points_to_a_deleted_original(live, curator):
    page = curator.get(REVIEW)
    live.site.delete(1, NOW)
    assert "original has been deleted" in curator.press(page, POST).alert
    assert live.sandbox.comments == []


def test_the_daily_cap_is_each_persons_own(live, ask, signed_in):
    ask(10)
    ask(11)
    curator = signed_in(CURATOR, web={"daily_writes": 1})
    curator.press(curator.get(REVIEW), POST)
    assert "cap of 1" in curator.press(curator.get(f"/review/{SITE}/11"), FLAG).alert
    moderator = signed_in(MODERATOR, curator.address)
    moderator.press(moderator.get(f"/review/{SITE}/11"), FLAG)
    assert [flag.by for flag in live.sandbox.flags] == [MODERATOR]


def test_without_write_access_the_link_is_offered_for_copying(live, ask, signed_in, database):
    ask(10)
    reader = signed_in(MODERATOR, sign_in={"writing": False})
    page = reader.get(REVIEW)
    assert page.all("//a[@data-key='g']/@data-copies") == ["https://askubuntu.com/q/1"]
    assert not page.all("//*[@data-key='F']")
    forged = reader.post(f"{REVIEW}/flag?target=1", dict(page.root.forms[0].form_values()))
    assert "write access" in forged.alert
    assert rows(database, "SELECT sealed_token FROM sign_ins") == [(None,)]
