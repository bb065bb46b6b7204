"""What a well-fitting answer does for its thread. The ranker and the judgement know only questions.

It gives the thread a place among the first results, and may make it related. It never makes a
duplicate, and never changes which result is first.
"""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from bot.matching.answers.choosing import Chosen
from bot.matching.rows import Floats
from models.pairs import DIRECT, DUPLICATE

# So many threads of the best fit have a claim, and so many of them may pass others for it.
_CLAIMS, _MOVED, _FIRST_PLACES = 4, 2, 5
_LEAST_FIT = 0.75
# An answer is as likely as not to be worth a link at this fit, if it is also this far ahead of its
# rivals' median. On a narrow site everything fits well, and on a small one anything is ahead.
_EVEN_FIT, _EVEN_LEAD, _STEEPNESS = 1.0, 0.45, 12.0


def claims(chosen: Chosen) -> dict[int, float]:
    """The threads that fit best, in order, each with the chance that its answer is worth a link."""
    fits = {id_: one.fit for id_, one in chosen.items()}
    best = sorted(fits, key=lambda id_: (-fits[id_], id_))[:_CLAIMS]
    even = max(_EVEN_FIT, median(fits.values() or [0]) + _EVEN_LEAD)
    fitting = (id_ for id_ in best if fits[id_] >= _LEAST_FIT)
    return {id_: 1 / (1 + math.exp(_STEEPNESS * (even - fits[id_]))) for id_ in fitting}


def with_places(order: Sequence[int], claiming: Sequence[int]) -> list[int]:
    """The same order, but that claimants take the last of the first places if they need to."""
    first = list(order[:_FIRST_PLACES])
    moved = [one for one in claiming if one not in first][:_MOVED]
    displaced = [one for one in reversed(first[1:]) if one not in claiming][: len(moved)]
    ahead = {*first, *moved}.difference(displaced)
    return sorted(order, key=lambda one: one not in ahead)


def with_answers(chances: Floats, promised: Floats) -> Floats:
    """Raises the chance of `direct` to what is promised, at the looser relations' cost."""
    raised, looser = chances.copy(), chances[:, DIRECT + 1 :].sum(1)
    gain = (promised - chances[:, DUPLICATE] - chances[:, DIRECT]).clip(0)
    raised[:, DIRECT] += gain
    raised[:, DIRECT + 1 :] *= 1 - np.divide(gain, looser, where=gain > 0, out=0 * gain)[:, None]
    return raised
