"""What the bot asks of any model of pairs, and what one learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from models.pairs import DUPLICATE, ISOLATED, RELATIONS

TextPair = tuple[str, str]  # the newer unit, then the older

# What a classifier makes of a long text can be a hundred times its size.
_AT_ONCE = 512


@dataclass(frozen=True, slots=True)
class Example:
    texts: TextPair
    label: int
    site: str = ""
    retrieved: bool = False
    # Of each relation, where that says more than the label. Only the bot's ASIM reads them.
    chances: tuple[float, ...] | None = None

    def target(self, classes: int) -> int:
        """With two classes, all that is not a duplicate is the second."""
        return min(self.label, classes - 1)


class Classifier(Protocol):
    def probabilities(self, pairs: Sequence[TextPair], retrieved: bool) -> NDArray[np.float64]:
        """[pairs, 4]. `retrieved` says that a search proposed them."""
        ...


def four_columns(chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """A two-class model says only `duplicate` or `isolated`."""
    if chances.shape[1] == len(RELATIONS):
        return chances
    widened = np.zeros((len(chances), len(RELATIONS)))
    widened[:, [DUPLICATE, ISOLATED]] = chances
    return widened


def classified(
    classifier: Classifier,
    examples: Sequence[Example],
    advance: Callable[[int], object] = lambda count: None,
) -> NDArray[np.float64]:
    """[examples, 4], for any number of them."""
    found = np.empty((len(examples), len(RELATIONS)))
    for retrieved in (False, True):
        rows = [row for row, one in enumerate(examples) if one.retrieved is retrieved]
        for some in chunked(rows, _AT_ONCE):
            found[some] = classifier.probabilities([examples[r].texts for r in some], retrieved)
            advance(len(some))
    return found
