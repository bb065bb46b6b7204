"""What the services hold to by themselves, whoever calls them."""

import pytest

from bot.domain import Span, TargetRule, Verdict
from bot.services.accounts.reviewers import Reviewer, operator
from bot.services.canonicals import entries
from bot.services.check import check
from bot.services.curating import browsing, editing
from bot.services.errors import NoLongerSuggested, NotFound
from bot.services.operating.export import export
from bot.services.operating.status import status
from bot.services.questions import stored_or_fetched, stored_question
from bot.services.reviewing import verdicts
from bot.services.reviewing.activity import activity
from bot.services.reviewing.flags_and_comments import comment, flag
from bot.services.reviewing.queue import View, claim_next, queue_page
from bot.services.reviewing.review import open_review
from bot.services.reviewing.seen import SeenPair
from bot.services.trust import audit
from bot.services.trust.report import report
from tests.helpers.sites import SITE, question, rows
from tests.helpers.visitor import store_match

PAIR, VIEW = SeenPair(SITE, 10, 1), View((SITE,))


@pytest.fixture(autouse=True)
def _matched(load, database):
    load([question(id_, 100) for id_ in (1, 2, 3)])
    store_match(database, question(10), targets=(1,))


def test_each_refuses_a_site_that_the_reviewer_may_not_review(app, live):
    stranger = Reviewer("account 1", "Ann", ("travel",), access_token="token")
    for service, *arguments in [
        (verdicts.decide, PAIR, Verdict.WRONG),
        (verdicts.name_original, PAIR, "2"),
        (verdicts.skip, SITE, 10),
        (verdicts.undo_on_pair, PAIR, verdicts.ChatMessage("room", 1, 1)),
        (flag, PAIR),
        (comment, PAIR, "This may have been asked before."),
        (entries.change_entries, SITE, [entries.Change(1, TargetRule.BLOCKED)]),
        (check, SITE, "10"),
        (queue_page, VIEW),
        (claim_next, VIEW),
        (browsing.topics_page, SITE, None, None, 1),
        (browsing.topic_page, SITE, 1),
        (browsing.topic, SITE, 1),
        (browsing.next_topic, SITE, None, None),
        (browsing.claim_member, SITE, 1),
        (editing.make_canonical, SITE, 1, 10),
        (editing.take_out, SITE, 1, 10),
        (editing.join, SITE, 1, "2"),
        (editing.group_again, SITE, None),
        (open_review, SITE, 10, 1),
        (activity, SITE),
        (entries.ranked, SITE, entries.Ranking.REJECTED),
        (entries.canonical, SITE, 1),
        (entries.pinned_and_blocked, SITE),
        (report, SITE, Span()),
        *(
            (act, SITE)
            for act in (audit.start, audit.prepare, audit.under_way, audit.ask_the_judge)
        ),
        *((act, SITE, 1) for act in (audit.abandon, audit.take_advice, audit.undo)),
        (audit.go_back, SITE, 1, 2),
        (audit.answer, SITE, 1, 1, "wrong"),
        (stored_question, SITE, "10"),
        (stored_or_fetched, SITE, "99"),
        (lambda *given: list(export(*given)), SITE, Span()),
    ]:
        with pytest.raises(NotFound, match="you may not review it"):
            service(app, stranger, *arguments)
    assert status(app, Reviewer("account 1", "Ann", ())) == {}
    assert not live.sandbox.requests


def test_a_verdict_needs_a_suggested_target_unless_the_person_chose_it(app, database):
    with pytest.raises(NoLongerSuggested):
        verdicts.decide(app, operator(app), SeenPair(SITE, 10, 2), Verdict.DUPLICATE)
    with pytest.raises(NotFound, match="not stored"):
        verdicts.decide(app, operator(app), SeenPair(SITE, 10, 99, any_target=True), Verdict.WRONG)
    verdicts.decide(app, operator(app), SeenPair(SITE, 10, 2, any_target=True), Verdict.WRONG)
    assert rows(database, "SELECT target_id FROM decisions") == [(2,)]
