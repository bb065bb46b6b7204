import json
from dataclasses import replace

import numpy as np
import pytest

from bot.domain import Relation, Stage, timestamp
from bot.matching.query import Query
from models.classifiers.asim.model import PairClassifier
from models.pairs import DUPLICATE
from models.ranking.judgement import SCREEN_CUT
from tests.helpers.sites import SITE, demo_history

SINCE = "2025-01-01"


@pytest.fixture
def queries(indexed_history):
    late = [post for post in demo_history()[0] if post.created_at >= timestamp(SINCE)]
    return [Query.when_asked(post) for post in late if hasattr(post, "title")][:16]


@pytest.fixture(autouse=True)
def _no_claims(monkeypatch):
    """An answer that makes its thread related would hide which of the two stages had read it."""
    monkeypatch.setattr("bot.matching.scoring.claims", lambda chosen: {})


def pairs(matcher, queries):
    found = matcher.match(queries)
    return {(one.question_id, one.target_id): one for match in found for one in match.suggestions}


def test_asim_reads_only_what_could_be_a_duplicate(app_for, queries, monkeypatch):
    every = pairs(app_for(model={"read_every_pair": True}).matcher(SITE), queries)
    assert {one.judged_by for one in every.values()} == {Stage.CLASSIFIER}

    given, real = [], PairClassifier.probabilities

    def counted(classifier, texts, retrieved):
        given.extend(texts)
        return real(classifier, texts, retrieved)

    monkeypatch.setattr(PairClassifier, "probabilities", counted)
    screened = pairs(matcher := app_for().matcher(SITE), queries)
    assert screened.keys() == every.keys()
    read = {key for key, one in screened.items() if one.judged_by is Stage.CLASSIFIER}
    assert 0 < len(read) == len(given) < len(every) / 2
    assert {key for key, one in every.items() if one.relation is Relation.DUPLICATE} & read
    for key, one in screened.items():
        assert sum(one.probabilities.values()) == pytest.approx(1)
        assert one.confidence == pytest.approx(every[key].confidence, abs=0.05)
        if key in read:
            assert one.probabilities == pytest.approx(every[key].probabilities, abs=1e-4)
        else:
            assert one.chance < matcher.version.judgement.cuts[DUPLICATE] / 2
            assert every[key].relation is not Relation.DUPLICATE
            if one.chance >= SCREEN_CUT:
                assert one.differences == every[key].differences


def test_a_difference_counts_against_a_pair_that_asim_does_not_read(app, indexed_history):
    judgement = app.matcher(SITE).version.judgement
    columns = {name: np.zeros(2) for name in judgement.weights}
    columns |= {"log_duplicate": np.full(2, np.nan), "differs_direction": np.array([0.0, 1.0])}
    plain, opposite = judgement.probabilities(columns)[:, DUPLICATE]
    assert opposite < plain / 5


def test_a_query_or_a_version_without_a_screen_has_every_pair_read(app, queries):
    def stages(matcher, query):
        return {one.judged_by for one in pairs(matcher, [query]).values()}

    matcher, query = app.matcher(SITE), queries[0]
    assert Stage.SCREEN in stages(matcher, query)
    assert stages(matcher, replace(query, read_every_pair=True)) == {Stage.CLASSIFIER}
    older = replace(matcher.version, judgement=replace(matcher.version.judgement, screen=None))
    assert stages(app.matcher_for(SITE, older), query) == {Stage.CLASSIFIER}


def test_the_stage_is_stored_and_exported(app, queries, bot):
    bot("backfill", "--site", SITE, "--offline", "--since", SINCE)
    rows = map(json.loads, bot("export", "--site", SITE).out.splitlines())
    stored = {(row["question_id"], row["target_id"]): row["judged_by"] for row in rows}
    expected = {key: one.judged_by for key, one in pairs(app.matcher(SITE), queries).items()}
    assert expected.items() <= stored.items()
    assert set(expected.values()) == {Stage.CLASSIFIER, Stage.SCREEN}
