"""Checking a question, and pinning one, on a site that has changed since it was stored."""

import json

import pytest

from bot.domain import TargetRule, Verdict
from bot.errors import UserError
from bot.jobs.matching.embed import index_site
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.sandbox import Fault
from bot.services.accounts.reviewers import Reviewer, operator
from bot.services.canonicals.entries import Change, change_entries
from bot.services.check import check
from bot.services.questions import site_of, stored_or_fetched
from bot.services.reviewing.seen import SeenPair
from bot.services.reviewing.verdicts import decide
from tests.helpers.sites import LOCK_AGAIN, NOW, SITE, answer, question, rows

PINNED, BLOCKED = TargetRule.PINNED, TargetRule.BLOCKED
TITLES = {
    1: "Could not get lock on /var/lib/dpkg/lock",
    2: "Wireless drops after suspend",
    3: "Wi-Fi is gone after waking from sleep",
    4: "My printer is not found",
}
ASKED = {id_: question(id_, 100 - id_, title) for id_, title in TITLES.items()}
RULES = "SELECT question_id, list_name FROM list_entries ORDER BY 1"


@pytest.fixture
def reviewer(live, load, app):
    """Of a small site, stored and embedded. Its last question has no answer."""
    posts = [*ASKED.values(), *(answer(100 + id_, id_, 50) for id_ in (1, 2, 3))]
    live.add(*posts)
    load(posts)
    index_site(app, SITE, Reporter())
    return operator(app)


def set_rules(app, reviewer, site, rules):
    return change_entries(app, reviewer, site, [Change.to_rule(*one) for one in rules.items()])


def offered(checked):
    return {target.question.id: target.is_newer for target in checked.targets}


def test_a_stored_question_is_read_again_and_marked(app, live, reviewer):
    assert check(app, reviewer, SITE, "1").notices == ()
    live.site.edit(4, NOW, title=LOCK_AGAIN)
    live.site.close(3, NOW, [2])
    live.site.delete(2, NOW)

    edited = check(app, reviewer, SITE, "4")
    assert (edited.match.question.title, edited.targets[0].question.id) == (LOCK_AGAIN, 1)
    assert edited.notices == ("Question 4 has been edited, and its new text was checked.",)
    assert check(app, reviewer, SITE, "3").notices == (
        "Question 3 is closed as a duplicate of https://askubuntu.com/q/2.",
    )
    assert check(app, reviewer, SITE, "2").notices == ("Question 2 has been deleted.",)


def test_the_stored_copy_answers_while_the_api_is_down(app, live, reviewer, bot):
    live.sandbox.fail_next(Fault.RATE_LIMITED)
    checked = check(app, reviewer, SITE, "3")
    assert checked.targets[0].question.id == 2
    assert "the stored copy was checked" in checked.notices[0]
    printed = bot("check", "--site", SITE, "3")
    assert (printed.code, "the stored copy was checked" in printed.err) == (0, True)
    assert (
        "stored copy was used" in set_rules(app, reviewer, SITE, {ASKED[2].id: PINNED}).warnings[0]
    )


def test_a_pinned_original_is_offered_to_an_older_question_but_not_in_a_replay(app, reviewer, bot):
    assert offered(check(app, reviewer, SITE, "2")) == {1: False}
    set_rules(app, reviewer, SITE, {ASKED[3].id: PINNED})
    assert offered(check(app, reviewer, SITE, "2")) == {3: True, 1: False}
    assert offered(check(app, reviewer, SITE, "1")) == {3: True}  # Nothing is older than it.
    assert "(pinned; newer than the question)" in bot("check", "--site", SITE, "2").out
    printed = json.loads(bot("check", "--site", SITE, "2", "--json").out)
    assert {row["target_id"]: row["target_newer"] for row in printed} == {3: True, 1: False}
    unaware = (
        Query.replayed(ASKED[2]),
        Query.when_asked(ASKED[2]),
        Query(ASKED[2], NOW, curated=False),
    )
    for match in app.matcher(SITE).match(unaware):
        assert [one.target_id for one in match.suggestions] == [1]


def test_a_pinned_question_that_was_not_stored_is_suggested_at_once(app, live, reviewer):
    live.add(question(9, 5, "No sound from the headphones"), answer(109, 9, 4))
    ruled = set_rules(app, reviewer, SITE, {stored_or_fetched(app, reviewer, SITE, "9").id: PINNED})
    assert (ruled.sentences, ruled.warnings) == (["Question 9 is pinned."], [])
    assert check(app, reviewer, SITE, title="Headphones are silent").targets[0].question.id == 9


def test_a_pin_is_refused_if_deleted_and_warned_of_if_closed_or_unanswered(
    app, live, reviewer, database, bot
):
    live.site.delete(1, NOW)
    live.site.close(3, NOW, [2])
    with pytest.raises(UserError, match="Question 1 has been deleted"):
        set_rules(app, reviewer, SITE, {2: BLOCKED, 4: PINNED, 1: PINNED})
    assert rows(database, RULES) == []
    printed = bot("targets", "--site", SITE, "--pin", "3", "--pin", "4", "--block", "1")
    closed, unanswered = printed.err.splitlines()
    assert closed.startswith("Question 3 is closed as a duplicate of https://askubuntu.com/q/2.")
    assert unanswered.startswith("Question 4 has no stored answer.")
    assert rows(database, RULES) == [(1, "blocked"), (3, "pinned"), (4, "pinned")]
    assert set_rules(app, reviewer, SITE, dict.fromkeys((1, 2, 3))).sentences == [
        "Question 1 is unblocked.",
        "Question 2 is neither pinned nor blocked.",
        "Question 3 is unpinned.",
    ]


def test_a_confirmed_duplicate_gives_way_to_its_original(app, reviewer):
    assert check(app, reviewer, SITE, title=TITLES[3]).targets[0].question.id == 3
    decide(app, reviewer, SeenPair(SITE, 3, 2, any_target=True), Verdict.DUPLICATE)
    found = list(offered(check(app, reviewer, SITE, title=TITLES[3])))
    assert (found[0], 3 in found) == (2, False)


@pytest.mark.parametrize(
    ("text", "site"),
    [
        ("https://travel.stackexchange.com/q/3", "travel"),
        (" askubuntu.com/a/3 ", SITE),
        ("3", "writing"),
        ("/q/3", "writing"),
        ("writers.stackexchange.com/q/3", "writing"),
        ("https://superuser.com/q/3", "writing"),
    ],
)
def test_an_address_names_its_site(text, site):
    reviewer = Reviewer("account 1", "Ann", (SITE, "travel", "writers", "writing"))
    assert site_of(reviewer, text, "writing") == site
