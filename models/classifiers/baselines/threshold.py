"""Turns a score into a decision, and into probabilities that agree with it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Threshold:
    at: float
    slope: float

    @classmethod
    def fit(cls, scores: Floats, truth: NDArray[np.bool_], at: float | None = None) -> "Threshold":
        """Unless it is given, the threshold is the one with the best accuracy."""
        at = _most_accurate(scores, truth) if at is None else at
        margins = np.where(truth, scores - at, at - scores)
        best = minimize_scalar(lambda s: np.logaddexp(0, -s * margins).sum(), bounds=(0.5, 50))
        return cls(at, float(best.x))

    def chances(self, scores: Floats) -> Floats:  # -> [pairs, 2]
        duplicate = expit(self.slope * (scores - self.at))
        return np.column_stack([duplicate, 1 - duplicate])


def _most_accurate(scores: Floats, truth: NDArray[np.bool_]) -> float:
    values, places = np.unique(scores, return_inverse=True)
    # Raising the threshold past a value wins its other pairs, and loses its duplicates.
    gains = np.bincount(places, np.where(truth, -1, 1)).cumsum()
    halfway = (values + np.append(values[1:], values[-1] + 0.01)) / 2
    return float(halfway[gains.argmax()])
