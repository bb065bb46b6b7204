from dataclasses import replace
from functools import partial
from itertools import accumulate

import pytest

from bot.domain import DAY, Answer, Question, Relation, TargetRule, Verdict
from bot.errors import UserError
from bot.jobs.matching.embed import index_site
from bot.matching import retrievers
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.store.content import links, posts
from bot.store.review import verdicts
from tests.helpers.judging import serve
from tests.helpers.sites import NOW, SITE, answer, closure, demo_history, question
from tests.helpers.stored_rows import set_rule

ASKED = question(100, 1, "My laptop's screen stays black after I log in")
ORIGINAL = question(1, 90, "How do I install the proprietary NVIDIA driver?")
SMALL_SITE = [
    ORIGINAL,
    answer(2, 1, 89),
    question(3, 50, "Black screen after logging in"),
    question(4, 40, "Only a black screen and a cursor after login"),
    question(5, 30, "How do I change the lock screen's wallpaper?"),
    ASKED,
]


@pytest.fixture
def match(app):
    def match_(query=None, site=SITE, nearest=50):
        index_site(app, site, Reporter())
        matcher = app.matcher(site)
        # On so small a site, every answer is among the nearest.
        others = [one for one in retrievers.RETRIEVERS[1:] if one is not retrievers.by_answers]
        fewer = [partial(retrievers.nearest, count=nearest), *others]
        matcher.reader = replace(matcher.reader, retrievers=fewer)
        (found,) = matcher.match([query or Query.when_asked(ASKED)])
        return {one.target_id: one for one in found.suggestions}

    return match_


def test_nothing_dated_after_a_question_changes_its_suggestions(load, match):
    every_post, every_link = demo_history()
    load(every_post, every_link)
    closed = {link.source_id for link in every_link if link.kind == "duplicate"}
    duplicates = [post for post in every_post if post.id in closed]
    for asked in (duplicates[8], duplicates[20]):

        def as_it_was(post, now=asked.created_at):
            later = isinstance(post, Question) and (post.closed_at or 0) > now
            return replace(post, score=0, **({"closed_at": None} if later else {}))

        site = f"until{asked.id}"
        load(
            [as_it_was(post) for post in every_post if post.created_at <= asked.created_at],
            [link for link in every_link if link.created_at <= asked.created_at],
            site=site,
        )
        whole, cut = (match(Query.when_asked(asked), name) for name in (SITE, site))
        assert list(whole) == list(cut)
        assert len(whole) == 10
        for target, one in whole.items():
            assert one.confidence == pytest.approx(cut[target].confidence, abs=1e-3)
            assert one.probabilities == pytest.approx(cut[target].probabilities, abs=1e-3)
            assert one.target_answered == cut[target].target_answered
        with_the_future = match(Query(asked, NOW))
        assert [one.confidence for one in with_the_future.values()] != pytest.approx(
            [one.confidence for one in whole.values()], abs=1e-3
        )


def test_a_new_closure_counts_at_once_and_finds_an_original_worded_differently(
    load, match, database
):
    match = partial(match, nearest=3)
    load(SMALL_SITE)
    assert ORIGINAL.id not in match()
    with database.write() as connection:
        links.save(connection, SITE, [closure(3, 1, 49), closure(4, 1, 39)], NOW)
    assert match()[ORIGINAL.id].rank == 1


def test_targets_are_marked_as_duplicates_or_unanswered(load, match):
    newer = question(101, 0.5, "A guide to black screens")
    load([*SMALL_SITE, newer, answer(6, 5, 0.5)], [closure(4, 3, 39), closure(3, 101, 0.4)])
    found = match(Query(ASKED, NOW - DAY // 10))
    originals = {id_: one.target_original_id for id_, one in found.items()}
    assert originals == {1: None, 3: 101, 4: 101, 5: None}
    assert [id_ for id_, one in match().items() if one.target_answered] == [1]


def test_no_target_is_the_question_or_newer_or_deleted_or_would_close_a_circle(
    load, match, database
):
    newer = question(101, 0.5, ASKED.title)
    load([*SMALL_SITE, newer], [closure(4, 3, 39), closure(3, 101, 0.4), closure(101, 100, 0.3)])
    match()
    with database.write() as connection:
        posts.mark_deleted(connection, SITE, [5], NOW)
    assert list(match(Query(ASKED, NOW))) == [1]


def test_hindsight_offers_a_newer_original(load, match):
    load([*SMALL_SITE, question(101, 0.5, ASKED.title), answer(102, 101, 0.2)])
    found = match(Query(ASKED, NOW, hindsight=True))
    assert (found[101].rank, found[101].target_answered) == (1, True)
    assert ASKED.id not in found


def test_a_pinned_question_is_considered_and_a_blocked_one_is_not(load, match, database):
    match = partial(match, nearest=2)
    load(SMALL_SITE)
    assert match().keys() == {3, 4}
    with database.write() as connection:
        set_rule(connection, SITE, 1, TargetRule.PINNED)
        set_rule(connection, SITE, 3, TargetRule.BLOCKED)
    assert match().keys() == {1, 4}
    assert match(Query.replayed(ASKED)).keys() == {3, 4}


def test_a_rejected_pair_stays_away_and_a_confirmed_one_counts_like_a_closure(
    load, match, database
):
    load(SMALL_SITE)
    before = match(Query(ASKED, NOW))
    with database.write() as connection:
        verdicts.give_verdict(connection, SITE, ASKED.id, 5, Verdict.WRONG, "mod", NOW - 1)
        verdicts.give_verdict(connection, SITE, 3, 1, Verdict.DUPLICATE, "mod", NOW - DAY)
    after = match(Query(ASKED, NOW))
    assert before.keys() - after.keys() == {3, 5}
    assert 5 not in match(Query.when_asked(ASKED))
    assert 3 in match(Query(ASKED, NOW, curated=False))
    assert after[1].confidence > 2 * before[1].confidence


@pytest.mark.parametrize("judges", [True, False])
def test_relation_and_confidence_agree_and_a_higher_agreement_flags_fewer(
    indexed_history, app_for, judges
):
    if not judges:
        serve(app_for(), judgement=None)
    asked = [post for post in demo_history()[0] if not isinstance(post, Answer)][-40:]
    flagged = []
    for agreement in (0.3, 0.9):
        matcher = app_for(flagging={"agreement": agreement}).matcher(SITE)
        matches = matcher.match([Query.when_asked(one) for one in asked])
        flagged.append(sum(match.flagged for match in matches))
        for match in matches:
            confidences = [one.confidence for one in match.suggestions[match.flagged :]]
            # Two may have been moved into the first five for their answers.
            early, late = confidences[: 5 - match.flagged], confidences[5 - match.flagged :]
            for some in (early, late):
                assert some == sorted(some, reverse=True)
            assert sum(one < max(late, default=0) for one in early) <= 2
            for one in match.suggestions:
                assert sum(one.probabilities.values()) == pytest.approx(1)
                expected = max(one.probabilities, key=one.probabilities.get)
                if judges:
                    totals, cuts = (
                        accumulate(one.probabilities.values()),
                        matcher.version.judgement.cuts,
                    )
                    each = zip(Relation, totals, [*cuts, 0], strict=True)
                    expected = next(relation for relation, total, cut in each if total >= cut)
                assert one.relation == expected
                # A judgement's chance is a curator's, and is not built on the confidence.
                assert judges or one.probabilities[Relation.DUPLICATE] >= one.confidence
                assert one.relation is Relation.DUPLICATE or not one.flagged
    assert flagged[0] > flagged[1]


def test_another_encoder_is_refused_until_it_is_trained_for(load, app_for):
    load(SMALL_SITE)
    with pytest.raises(UserError, match="bot train --site askubuntu"):
        app_for(model={"encoder": "another/encoder"}).matcher(SITE)
