import numpy as np
import pytest
from scipy.special import expit, logit

from models.judgement import Judgement
from models.recalibration import recalibrated

# Its chance of `duplicate` is expit(x).
SHIPPED = Judgement({"x": [1.0, 0, 0, 0]}, [np.log(3), 0, 0, 0], [0.0])


def questions(seed, count, error):
    """Best targets' log-odds, and whether they are duplicates on a site where those are off."""
    draw = np.random.default_rng(seed)
    x = draw.normal(-2.5, 2, count)
    return x, draw.random(count) < expit(x + error)


def judged(x, duplicate, start=SHIPPED):
    nobody = np.zeros(len(x), bool)
    return recalibrated(start, {"x": x}, duplicate, nobody, nobody)


def after_flags(seed, verdicts, error):
    x, duplicate = questions(seed, 20_000, error)
    flagged = np.flatnonzero(x > -0.3)[:verdicts]
    return judged(x[flagged], duplicate[flagged])


def chance(judgement, x):
    return judgement.probabilities({"x": np.asarray(x, float)})[:, 0]


@pytest.mark.parametrize("count", [0, 5, 19])
def test_a_handful_of_verdicts_changes_nothing(count):
    assert judged(np.ones(count), np.zeros(count, bool)) == SHIPPED


def test_the_luck_of_two_dozen_verdicts_moves_it_little():
    moved = [chance(after_flags(seed, 24, 0), [logit(0.7)])[0] - 0.7 for seed in range(40)]
    assert np.abs(moved).mean() < 0.04
    assert np.abs(moved).max() < 0.13


@pytest.mark.parametrize("error", [-1.5, 0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_hundred_verdicts_on_flags_bring_agreement_to_what_is_wanted(seed, error):
    x, duplicate = questions(100 + seed, 100_000, error)
    judgement = after_flags(seed, 400, error).spread_over(expit(x[:1000]), [1] * 1000)
    seen = x > -0.3
    assert chance(judgement, x[seen]).mean() == pytest.approx(duplicate[seen].mean(), abs=0.06)
    flagged = chance(judgement, x) >= judgement.threshold_for_agreement(0.7)
    assert duplicate[flagged].mean() == pytest.approx(0.7, abs=0.08)


def test_verdicts_on_flags_are_not_taken_for_how_common_duplicates_are():
    x, duplicate = questions(9, 100_000, 0)
    assert duplicate[x > -0.3].mean() > 3 * duplicate.mean()
    assert chance(after_flags(0, 1000, 0), x).mean() == pytest.approx(duplicate.mean(), abs=0.01)


def test_the_same_verdicts_count_once():
    x, duplicate = questions(0, 200, -1)
    once = judged(x, duplicate)
    assert once != SHIPPED
    assert judged(x, duplicate, once) == once


def test_the_likelier_pair_stays_the_likelier_whatever_reviewers_say():
    x = np.linspace(-4, 3, 1000)
    assert (np.diff(chance(judged(x, x < -1), x)) > 0).all()


def test_related_and_wrong_share_out_what_is_not_a_duplicate():
    x, place = np.zeros(300), np.arange(300) % 10
    found = recalibrated(SHIPPED, {"x": x}, place < 5, place == 5, place > 5)
    chances = found.probabilities({"x": x[:1]})[0]
    assert chances == pytest.approx([0.5, 0.05, 0.05, 0.4], abs=0.03)
