from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from models.evaluation import metrics
from models.evaluation.metrics import Outcome, Share
from models.ranking.calibration import Calibration, Observed


def observed(count, seed, asim_weight=1.0):
    """Questions with one target, whose true odds follow its score and ASIM's `duplicate`."""
    chance, found = np.random.default_rng(seed), []
    for _ in range(count):
        score, relations = chance.normal(-1, 1.5, 1), chance.dirichlet([2] * 4, 1)
        odds = score - 1.5 + asim_weight * np.log(4 * relations[:, 0])
        found.append(Observed(score, relations, chance.random(1) < expit(odds), 1))
    return found


def test_the_confidence_and_the_spread_of_chances_hold_on_later_questions():
    calibration, later = Calibration.fit(observed(6000, seed=0)), observed(6000, seed=1)
    confidence = np.concatenate([calibration.confidences(o.scores, o.relations) for o in later])
    right = np.concatenate([one.is_original for one in later])
    for least in (0.1, 0.3):
        sure = confidence >= least
        assert right[sure].mean() == pytest.approx(confidence[sure].mean(), abs=0.05)
    chances = [calibration.probabilities(one.scores, one.relations)[0, 0] for one in later]
    assert np.mean(calibration.quantiles) == pytest.approx(np.mean(chances), abs=0.01)


@pytest.mark.parametrize("asim_weight", [0, 1])
def test_asim_counts_as_far_as_it_predicts(asim_weight):
    calibration = Calibration.fit(observed(6000, 0, asim_weight))
    assert calibration.weights[2] == pytest.approx(asim_weight, abs=0.25)
    assert calibration.weights_without_asim[2:5] == [0, 0, 0]


def test_every_relation_can_show_however_rare_it_was_in_training():
    rare = [replace(one, relations=one.relations * [1, 0.01, 0.01, 1]) for one in observed(500, 0)]
    relations = np.concatenate([one.relations for one in rare])
    chances = Calibration.fit(rare).probabilities(np.full(len(rare), -50.0), relations)
    assert set(chances.argmax(1)) == {0, 1, 2, 3}


OUTCOMES = [
    Outcome(True, 1, 0.9),
    Outcome(False, None, 0.8, weight=2),
    Outcome(True, 1, 0.6),
    Outcome(True, 4, 0.4),
    Outcome(True, None, 0.2),
    Outcome(False, None, 0.01, weight=14),
]


def test_recall_is_over_duplicates_and_precision_over_all_questions():
    assert [metrics.recall(OUTCOMES, k).value for k in (1, 5)] == [0.5, 0.75]
    top = metrics.flagging_share(OUTCOMES, 0.25)
    assert (top.threshold, top.precision.value, top.coverage.value) == (0.4, 0.4, 0.5)
    assert metrics.curve(OUTCOMES) == [(0.25, 1), (0.5, 0.5)]
    assert metrics.merit(OUTCOMES) == pytest.approx((2.25 / 4 + 1.5 / 4) / 2)


def test_calibration_sets_each_bands_confidence_beside_its_precision():
    surest = metrics.calibration(OUTCOMES)[-1]
    assert (surest.questions, surest.mean_confidence, surest.precision.value) == (3, 0.8333, 0.3333)


@pytest.mark.parametrize("drawn", [50, 150, 1000])
def test_the_intervals_of_a_sample_hold_the_whole_replays_figures(drawn):
    generator = np.random.default_rng(0)
    duplicates = [Outcome(True, 1 + id_ % 2, generator.uniform(0.7, 1)) for id_ in range(60)]
    scores = generator.uniform(0, 0.96, 3000) ** 3

    def figures(some):
        others = [Outcome(False, None, score, len(scores) / len(some)) for score in some]
        every = duplicates + others
        flagged = metrics.flagging(every, [one for one in every if one.score > 0.85])
        top = metrics.flagging_share(every, 0.02)
        return flagged.precision, top.precision, top.coverage

    whole = figures(scores)
    samples = [figures(generator.choice(scores, drawn, replace=False)) for _ in range(40)]
    for truth, estimates in zip(whole, zip(*samples, strict=True), strict=True):
        assert sum(not one or one.low <= truth.value <= one.high for one in estimates) >= 38


def test_intervals_are_wilsons():
    assert Share.of(0.5, 100) == Share(0.5, 0.4038, 0.5962)
