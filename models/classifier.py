"""What the bot asks of any model of pairs."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

TextPair = tuple[str, str]  # the newer unit, then the older


class Classifier(Protocol):
    def probabilities(self, pairs: Sequence[TextPair], retrieved: bool) -> NDArray[np.float64]:
        """[pairs, classes]. `retrieved` says that a search proposed them."""
        ...
