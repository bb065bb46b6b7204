import json
from dataclasses import replace

import numpy as np
import pytest

from bot.domain import Answer, Relation
from bot.jobs.matching.embed import index_site
from bot.matching.flagging import threshold
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.store.review import audits
from models.ranking.judgement import Judgement, relations_of
from tests.helpers.judging import BY_SIMILARITY, serve, version_with
from tests.helpers.sites import (
    LOCK_AGAIN,
    LOCK_BODY,
    SITE,
    answer,
    asked_again,
    demo_history,
    question,
)

RECENT = [post for post in demo_history()[0] if not isinstance(post, Answer)][-30:]
TWIN = question(1, 20, LOCK_AGAIN, body=LOCK_BODY, tags=("apt",))
ALIKE = question(2, 30, "Could not get lock /var/lib/dpkg/lock-frontend", body=LOCK_BODY)
OTHER = question(3, 40, "How do I change the wallpaper?")


def test_the_chance_flags_and_a_budget_moves_no_threshold(indexed_history, app_for):
    app = app_for()
    # The surest half of these questions agree 0.7 of the time, down to a chance of 0.6.
    version = version_with(app, replace(BY_SIMILARITY, quantiles=[0.82, 0.6, 0.2, 0.1]))
    scored = app.matcher_for(SITE, version).score([Query.when_asked(one) for one in RECENT])

    def leads(**flagging):
        matches = app_for(flagging=flagging).matcher_for(SITE, version).conclude(scored)
        firsts = [match.suggestions[0] for match in matches]
        return [one for one in firsts if one.target_answered]

    found = leads(agreement=0.7)
    assert {one.flagged for one in found} == {True, False}
    assert all(one.flagged == (one.probabilities["duplicate"] >= 0.6) for one in found)
    assert sum(one.flagged for one in leads(agreement=0.99)) < sum(one.flagged for one in found)
    assert leads(daily_budget=1) == leads(daily_budget=1000) == found


def test_a_loaded_matcher_follows_an_audit_of_another_process(indexed_history, app):
    matcher = app.matcher(SITE)
    line = matcher.threshold
    assert line == app.line(SITE)
    with app.database.write() as connection:
        id_ = audits.add(connection, SITE, "any", "Ann")
        audits.change(connection, id_, finished_at=1, shift=0.5)
    assert line < matcher.threshold == app.line(SITE)


def test_a_version_without_a_judgement_goes_by_its_own_spread(app):
    version = version_with(app, None)
    version = replace(version, calibration=replace(version.calibration, quantiles=[0.82, 0.6, 0.2]))
    assert threshold(version.spread, 0.7) == 0.6
    assert threshold(version.spread, 0.9) == 0.9  # Out of reach, so each must be that sure.


@pytest.fixture
def suggestions(app_for, load):
    def suggestions_(posts, site=SITE, change=lambda scored: scored):
        app = app_for()
        load(posts, site=site)
        index_site(app, site, Reporter())
        matcher = app.matcher_for(site, version_with(app))
        (scored,) = matcher.score([Query.when_asked(asked_again())])
        # The twin is the surest, whatever today's weights make of an answer.
        scored = replace(scored, scores=-5.0 * scored.shortlist.target)
        (match,) = matcher.conclude([change(scored)])
        return [(one.target_id, one.flagged) for one in match.suggestions], match.suggestions

    return suggestions_


def test_the_best_answered_target_is_flagged_and_leads(suggestions):
    flags, found = suggestions([TWIN, ALIKE, OTHER, answer(10, ALIKE.id, 29)])
    assert flags == [(ALIKE.id, True), (TWIN.id, False), (OTHER.id, False)]
    assert [one.rank for one in found] == [1, 2, 3]
    assert found[1].confidence > found[0].confidence


def test_nothing_is_flagged_if_only_unanswered_targets_pass(suggestions):
    late = answer(11, TWIN.id, days_ago=0)
    flags, found = suggestions([TWIN, ALIKE, OTHER, answer(10, OTHER.id, 29), late])
    assert flags == [(TWIN.id, False), (ALIKE.id, False), (OTHER.id, False)]
    assert found[0].relation is Relation.DUPLICATE


@pytest.mark.parametrize(
    ("site", "answers"), [(SITE, []), ("dba.meta", [answer(10, OTHER.id, 29)])]
)
def test_nothing_is_held_back_without_any_answers_or_on_a_meta_site(suggestions, site, answers):
    flags, _ = suggestions([TWIN, ALIKE, OTHER, *answers], site)
    assert flags == [(TWIN.id, True), (ALIKE.id, True), (OTHER.id, False)]


def test_a_target_with_another_code_is_no_duplicate(suggestions):
    def with_conflict(scored):
        conflict = {"codes_conflict": (scored.shortlist.target == TWIN.id).astype(float)}
        shortlist = replace(scored.shortlist, features=scored.shortlist.features | conflict)
        return replace(scored, shortlist=shortlist)

    flags, found = suggestions([TWIN, ALIKE, OTHER], change=with_conflict)
    assert flags[:2] == [(ALIKE.id, True), (TWIN.id, False)]
    assert found[1].relation is Relation.DIRECT
    assert found[1].probabilities["direct"] == pytest.approx(2 / 3, abs=0.01)


def test_a_conflict_changes_only_pairs_that_would_be_too_sure():
    judgement = Judgement({"x": [1.0, 0, 0, 0]}, [0, 1.0, 0, 0], [0.0])
    x = np.array([-3.0, 2, 900, 2])
    plain = judgement.probabilities({"x": x})
    found = judgement.probabilities({"x": x, "codes_conflict": np.array([1, 1, 1, np.nan])})
    assert found.argmax(1).tolist() == [1, 1, 1, 0]
    assert found.sum(1) == pytest.approx(1)
    assert found[[0, 3]] == pytest.approx(plain[[0, 3]])


def test_evaluate_counts_the_flags_that_backfill_makes_under_agreement(bot, app, indexed_history):
    serve(app)
    period, wanted = ("--site", SITE, "--since", "2025-01-01"), {"agreement": 0.5}
    figures = json.loads(bot("evaluate", *period, "--json", flagging=wanted).out)
    bot("backfill", *period, "--offline", flagging=wanted)
    lines = map(json.loads, bot("export", "--site", SITE).out.splitlines())
    flags = [line for line in lines if line["rank"] == 1 and line["flagged"]]
    configured = figures["as_configured"]
    assert configured == figures["wanted_agreement"]["0.5"]
    assert configured["share_flagged"] == pytest.approx(len(flags) / figures["questions"], abs=1e-4)
    lowest = min(line["probabilities"]["duplicate"] for line in flags)
    assert configured["threshold"] == pytest.approx(lowest, abs=1e-3)


def test_a_likelier_duplicate_in_second_place_flags_the_question(suggestions):
    def with_the_first_unlike(scored):
        similarity = np.where(scored.shortlist.target == ALIKE.id, 0.9, 0.2)
        features = scored.shortlist.features | {"similarity": similarity}
        return replace(scored, shortlist=replace(scored.shortlist, features=features))

    flags, found = suggestions([TWIN, ALIKE, OTHER], change=with_the_first_unlike)
    assert flags[:2] == [(ALIKE.id, True), (TWIN.id, False)]
    assert found[1].confidence > found[0].confidence


def test_a_relation_is_the_closest_that_reaches_its_cut():
    chances = np.array(
        [[0.4, 0, 0, 0.6], [0.1, 0.1, 0, 0.8], [0, 0.1, 0.25, 0.65], [0, 0, 0.2, 0.8]]
    )
    assert relations_of(chances, [0.4, 0.2, 0.3]).tolist() == [0, 1, 2, 3]
    assert relations_of(chances, None).tolist() == [3, 3, 3, 3]


def test_a_related_target_shows_the_chance_that_made_it_related(suggestions):
    chances = dict(zip(Relation, (0.35, 0.03, 0.02, 0.6), strict=True))
    one = replace(suggestions([TWIN, OTHER])[1][0], probabilities=chances)
    shown = [replace(one, relation=relation).chance_of_relation for relation in Relation]
    assert shown == pytest.approx([0.35, 0.38, 0.4, 0.6])
