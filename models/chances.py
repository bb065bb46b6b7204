"""Between chances and log-odds. Importing SciPy for these would slow every command's start."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def softmax(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each row."""
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(odds / odds.sum(-1, keepdims=True))


def expit(logits: ArrayLike) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(np.negative(logits))))


def logit(chances: ArrayLike) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(chances) - np.log1p(np.negative(chances)))
