"""An audit's arithmetic, on synthetic sites."""

import itertools

import numpy as np
import pytest
from scipy.special import expit, logit

from benchmarks.audits import Site, play
from bot.services.trust.method import LOWEST_LINE, PAIRS, Findings, draw

LINE = 0.6
CHANCES = expit(np.random.default_rng(0).normal(-1.2, 1.2, 1000))


def test_a_draw_spans_the_chances_in_no_order_and_repeats_nothing():
    first = draw(CHANCES, LINE, np.random.default_rng(1))
    drawn = CHANCES[first]
    assert (len(set(first)), (drawn >= LINE).sum()) == (PAIRS, 14)
    assert drawn.min() < 0.1
    assert list(drawn) != sorted(drawn, reverse=True)
    assert not set(first) & set(draw(CHANCES, LINE, np.random.default_rng(1), besides=first))
    assert sorted(draw(CHANCES[:9], LINE, np.random.default_rng(1))) == list(range(9))


def test_no_run_of_audits_silences_a_site_and_none_does_more_than_halve_it():
    line, answers, counts = LINE, [], [(CHANCES >= LINE).sum()]
    for seed in range(12):
        answers += [
            (CHANCES[row], False) for row in draw(CHANCES, line, np.random.default_rng(seed))
        ]
        line = Findings(CHANCES, answers).better_line(line, 0.7)
        counts.append((line <= CHANCES).sum())
    assert all(2 * after >= before for before, after in itertools.pairwise(counts))
    assert counts[-1] == 5


def test_a_reviewer_who_agrees_with_everything_at_most_doubles_it():
    findings = Findings(CHANCES, [(chance, True) for chance in CHANCES[:PAIRS]])
    assert findings.count(findings.better_line(LINE, 0.7)) == 2 * findings.count(LINE)
    assert findings.better_line(LOWEST_LINE, 0.7) == LOWEST_LINE


def test_the_interval_holds_a_plain_count_that_no_curve_fits():
    answers = [(0.8, False)] * 6 + [(0.5, True)] * 20
    assert Findings(CHANCES, answers).agreement(LINE).low == 0


def test_a_silent_site_is_given_a_voice():
    low = CHANCES[CHANCES < LINE]
    findings = Findings(low, [(chance, chance > 0.4) for chance in low[:PAIRS]])
    assert findings.agreement(LINE) is None
    assert findings.count(findings.better_line(LINE, 0.7)) > 0


@pytest.mark.parametrize("bias", [-0.7, 0.9], ids=["too bold", "too timid"])
def test_two_audits_bring_agreement_near_the_setting(bias):
    random = np.random.default_rng(2)
    chances = expit(random.normal(-1.2, 1.2, 20_000))
    site = Site(chances, random.random(len(chances)) < expit(logit(chances) + bias))
    assert abs(site.agreement(LINE) - 0.7) > 0.1
    lines, held = zip(*(play(site, LINE, 0.7, seed, errs=0) for seed in range(15)), strict=True)
    assert abs(site.agreement(np.median(lines)) - 0.7) < 0.08
    assert np.mean(held) >= 0.8
