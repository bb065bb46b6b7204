"""Turns what is known of a pair into the chances of how a curator would judge it.

It is a logistic regression over the four relations. Its screen is a second one, for pairs that have
not been read by ASIM, whose columns from it are then NaN.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat

from models.chances import softmax
from models.pairs import DIRECT, DUPLICATE, INDIRECT, ISOLATED
from models.ranking.calibration import Floats

Columns = Mapping[str, Floats]  # a value for each pair, under each input's name
_ForEachRelation = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]
_OTHERS = [DIRECT, INDIRECT, ISOLATED]
# Nothing more is read of a pair whose chance of `duplicate` the screen puts below this.
SCREEN_CUT = 0.04
# Begins the name of the column for a kind of difference.
DIFFERS = "differs_"
_CLASSIFIERS = "log_duplicate"


@dataclass(frozen=True)
class Screen:
    weights: dict[str, _ForEachRelation]
    bias: _ForEachRelation


@dataclass(frozen=True)
class Judgement:
    weights: dict[str, _ForEachRelation]  # by the input's name
    bias: _ForEachRelation
    # The best target's chance of `duplicate` for evenly spaced questions, highest first.
    quantiles: Annotated[list[FiniteFloat], Field(min_length=1)]
    screen: Screen | None = None
    # The chance of that relation or a closer one at which a pair is called `duplicate`, `direct`
    # and `indirect`. Without these it gets the likeliest, which is seldom one in the middle.
    cuts: Annotated[list[FiniteFloat], Field(min_length=3, max_length=3)] | None = None

    def worth_reading(self, columns: Columns) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Of unread pairs, those to search for differences, and those of them for the classifier.

        The classifier costs far more, and hardly ever doubles a chance. So it gets only the pairs
        that are halfway to being called a duplicate.
        """
        if not self.screen:
            return (every := np.ones(len(columns[_CLASSIFIERS]), bool)), every
        chances = self.probabilities(columns)[:, DUPLICATE]
        halfway = self.cuts[DUPLICATE] / 2 if self.cuts else 0
        return chances >= SCREEN_CUT, chances >= max(SCREEN_CUT, halfway)

    def probabilities(self, columns: Columns) -> Floats:
        """[pairs, 4]. Where codes conflict, another relation is at least twice as likely."""
        logits = _weighed(columns, self)
        if self.screen and (unread := np.isnan(columns[_CLASSIFIERS])).any():
            screened = _weighed(columns, self.screen)
            screened[:, DUPLICATE] += self.against(columns)
            logits[unread] = screened[unread]
        rows = conflicting(columns, len(logits))
        likeliest_other = logits[rows][:, _OTHERS].max(1)
        logits[rows, DUPLICATE] = np.minimum(logits[rows, DUPLICATE], likeliest_other - np.log(2))
        return softmax(logits)

    def against(self, columns: Columns) -> Floats | float:
        """What each pair's differences add to its log-odds of `duplicate`."""
        names = [name for name in self.weights if name.startswith(DIFFERS)]
        return sum((self.weights[name][DUPLICATE] * columns[name] for name in names), 0.0)


def relations_of(chances: Floats, cuts: Sequence[float] | None) -> NDArray[np.int64]:
    """The closest relation that reaches its cut."""
    if cuts is None:
        return np.asarray(chances.argmax(1))
    return np.asarray((chances.cumsum(1) >= [*cuts, 0]).argmax(1))


def conflicting(columns: Columns, pairs: int) -> NDArray[np.bool_]:
    """The pairs that name different error codes or devices, which models read as the same."""
    return np.asarray(columns.get("codes_conflict", np.zeros(pairs)) == 1)


def table_of(columns: Columns, names: Sequence[str]) -> Floats:
    """NaN means that there was nothing to measure, which counts for nothing."""
    return np.nan_to_num(np.column_stack([columns[name] for name in names]))


def _weighed(columns: Columns, model: Judgement | Screen) -> Floats:
    table = table_of(columns, list(model.weights))
    return np.asarray(table @ list(model.weights.values()) + model.bias, float)
