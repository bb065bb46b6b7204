"""Moves a judgement towards the verdicts of one site's reviewers.

Reviewers see mostly what was flagged, so their verdicts say nothing about how common duplicates
are. They do say how often a pair with a given chance is one. That alone is fitted here, and a
range of chances that nobody judged moves only a little with its neighbours.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from models.calibration import Floats
from models.judgement import KNOTS, NO_SHIFTS, Columns, Judgement, conflicting

FEWEST_VERDICTS = 20
# Before any verdict, a shift of the log-odds is taken to be about this large. It takes about
# twenty verdicts to earn half of a shift.
_SPREAD = 0.5
_LIKENESS_OF_NEIGHBOURS = 0.6

Bools = NDArray[np.bool_]


def recalibrated(
    judgement: Judgement, columns: Columns, duplicate: Bools, related: Bools, unrelated: Bools
) -> Judgement:
    """A pair that is none of the three is known only not to be a duplicate.

    It starts from the unshifted weights, so the same verdicts always give the same result.
    """
    if len(duplicate) < FEWEST_VERDICTS:
        return judgement.unshifted()
    odds, isolated_odds = judgement.unshifted_log_odds(columns)
    # These are held down by a rule, which no verdict changes.
    free = ~conflicting(columns, len(duplicate))
    others = free & (related | unrelated)
    shifts = _shifts(odds[free], odds[free], duplicate[free])
    # A pair that was likelier than another must stay so.
    rise = np.divide(KNOTS, 2)
    shifts = np.minimum.accumulate((shifts + rise)[::-1])[::-1] - rise
    isolated = _shifts(odds[others], isolated_odds[others], unrelated[others])
    return replace(
        judgement,
        duplicate_shifts=tuple(shifts.round(3).tolist()),
        isolated_shifts=tuple(isolated.round(3).tolist()),
    )


def _shifts(places: Floats, log_odds: Floats, truth: Bools) -> Floats:
    """The likeliest shift at each knot, where `places` says how near each pair is to which."""
    knots = np.arange(len(KNOTS))
    table = np.column_stack([np.interp(places, KNOTS, knots == knot) for knot in knots])
    stiffness = np.linalg.inv(_SPREAD**2 * _LIKENESS_OF_NEIGHBOURS ** abs(knots - knots[:, None]))

    def loss_and_slope(shifts: Floats) -> tuple[float, Floats]:
        logits, pull = log_odds + table @ shifts, stiffness @ shifts
        loss = (np.logaddexp(0, logits) - truth * logits).sum() + shifts @ pull / 2
        return loss, table.T @ (expit(logits) - truth) + pull

    found: Floats = minimize(loss_and_slope, NO_SHIFTS, jac=True, method="L-BFGS-B").x
    return found
