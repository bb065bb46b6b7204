"""An audit's arithmetic: which pairs to draw, what the answers show, and how far the line moves.

*Agreement* is the share of likely duplicates that a reviewer calls duplicates. Thirty answers are
too few to count it at every line, so they fit a curve from the bot's chance to the reviewer's.
The constants were chosen on synthetic sites.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.evaluation.metrics import Share

Floats = NDArray[np.float64]


# SciPy has both, but is too slow to import for `bot status`.
def logit(chances: Any) -> Any:
    return np.log(chances / (1 - chances))


def expit(log_odds: Any) -> Any:
    return 1 / (1 + np.exp(-log_odds))


PAIRS = 30
# Of those, how many are drawn from above the line and from just under it. The rest are far under.
_ABOVE, _NEAR = 14, 10
# Under this the bot does not call a pair a duplicate, whatever the line.
LOWEST_LINE = 0.4
# One audit moves the line by at most this in log-odds, and changes the number of likely duplicates
# by at most this factor.
_LONGEST_STEP, _MOST_CHANGE = 0.6, 2
# No audit leaves fewer likely duplicates than this share of the questions.
_FEWEST_SHARE = 0.005
# A line whose agreement is this near to the setting is left alone. Closer would be chasing luck.
_NEAR_ENOUGH = 0.03
# Nobody would notice a smaller change in the number of likely duplicates.
_LEAST_CHANGE = 0.15

# The curves that are weighed: how much bolder or more timid than its chances the bot is, how steep
# the curve is, and how often the reviewer slips. Slips show in the answers on plain non-duplicates.
_PIVOT = logit(0.6)
_OFFSET, _SLOPE, _SLIPS = (
    grid.reshape(-1, 1)
    for grid in np.meshgrid(np.linspace(-4, 4, 65), np.linspace(0.4, 2, 5), [0, 0.1, 0.2])
)
_PRIOR = (-((_OFFSET / 0.8) ** 2 + ((_SLOPE - 1.1) / 0.4) ** 2) / 2 - 3 * _SLIPS).ravel()


def draw(
    chances: Floats, line: float, random: np.random.Generator, besides: Collection[int] = ()
) -> list[int]:
    """Rows of `chances`, in a random order. Each band's are spread evenly from a random start."""
    order = np.argsort(-chances, kind="stable")
    above = int((chances >= line).sum())
    bands = np.split(order, [above, above + max(2 * above, PAIRS)])
    drawn: list[int] = []
    # What a band lacks comes from the next, and at last from any.
    for band, so_far in zip([*bands, order], (_ABOVE, _ABOVE + _NEAR, PAIRS, PAIRS), strict=True):
        rows = band[~np.isin(band, [*besides, *drawn])]
        if count := min(len(rows), so_far - len(drawn)):
            places = (np.arange(count) + random.random()) * len(rows) / count
            drawn += rows[places.astype(int)].tolist()
    return list(random.permutation(drawn).tolist())


class Findings:
    """What the answers say about a site whose recent questions have these `chances`."""

    def __init__(self, chances: Floats, answers: Sequence[tuple[float, bool]]) -> None:
        """An answer is a pair's chance, and whether the reviewer called it a duplicate."""
        self._chances, self._answers = -np.sort(-chances), answers
        called = _SLIPS + (1 - 2 * _SLIPS) * _curves(np.array([chance for chance, _ in answers]))
        fit = np.log(np.where([said for _, said in answers], called, 1 - called)).sum(1) + _PRIOR
        self._weights = np.exp(fit - np.logaddexp.reduce(fit))

    def count(self, line: float) -> int:
        return int((self._chances >= line).sum())

    def agreement(self, line: float) -> Share | None:
        """With an interval of 95% or more. None if no question reaches the line."""
        if not (count := self.count(line)):
            return None
        each = _curves(self._chances[:count]).mean(1)
        low, high = np.quantile(each, [0.025, 0.975], weights=self._weights, method="inverted_cdf")
        # No curve may fit the site, so the interval also holds that of a plain count.
        if said := [said for chance, said in self._answers if chance >= line]:
            counted = Share.of(sum(said) / len(said), len(said))
            low, high = min(low, counted.low), max(high, counted.high)
        return Share(float(self._weights @ each), float(low), float(high))

    def missed(self, line: float) -> float:
        """How many questions under the line a reviewer would call duplicates of their target."""
        under = self._chances[self.count(line) :]
        return float(self._weights @ _curves(under[under > 0]).sum(1))

    def better_line(self, line: float, wanted: float) -> float:
        """The nearest within one step whose agreement is about `wanted`, or else the whole step."""
        now = self.count(line)
        lowest, highest = expit(logit(line) + np.array([-_LONGEST_STEP, _LONGEST_STEP]))
        fewest = max(now / _MOST_CHANGE, _FEWEST_SHARE * len(self._chances), self.count(highest))
        most = min(max(int(now * _MOST_CHANGE), _ABOVE), self.count(max(lowest, LOWEST_LINE)))
        sums = (self._weights @ _curves(self._chances[: max(now, most)])).cumsum()
        # By the number of likely duplicates. Where there are none, it can only get bolder.
        gaps = np.r_[1, sums / np.arange(1, len(sums) + 1) - wanted]
        count = now
        while gaps[count] > _NEAR_ENOUGH and count < most:
            count += 1
        while gaps[count] < -_NEAR_ENOUGH and math.ceil(fewest) < count <= now:
            count -= 1
        if abs(count - now) <= _LEAST_CHANGE * now:
            return line
        # A little under, so that rounding can't put that question on the other side.
        return min(float(self._chances[count - 1]) - 1e-9, float(highest))


def _curves(chances: Floats) -> Floats:
    """[curves, chances]: the chance that a careful reviewer says duplicate."""
    found: Floats = expit(_PIVOT + _OFFSET + _SLOPE * (logit(chances.clip(1e-3, 0.999)) - _PIVOT))
    return found
