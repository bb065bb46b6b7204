"""The final stage: the ranker's scores and ASIM's probabilities become one confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat

from models.chances import expit
from models.pairs import DIRECT, DUPLICATE, INDIRECT, ISOLATED

Floats = NDArray[np.float64]

# The weights, in order: score, rivals, duplicate, direct, indirect, bias.
_ASIM_INPUTS = slice(2, 5)
_UNFITTED = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
_Weights = Annotated[list[FiniteFloat], Field(min_length=6, max_length=6)]
# Pulls each weight to its earlier value, which matters only where closures are few.
_STIFFNESS = np.array([10, 10, 10, 10, 10, 0.1])
_QUANTILES = 400
# People link few of the pairs that are related, so by the counts of links no shortlisted pair
# would ever be `direct` or `indirect`. Relations assume this mix in a shortlist instead.
_SHOWN_MIX = np.array([0.14, 0.23, 0.23, 0.40])


@dataclass(frozen=True)
class Observed:
    """One question's shortlist, and what the community then did."""

    scores: Floats  # [targets]
    relations: Floats  # [targets, 4]
    is_original: NDArray[np.bool_]
    # How many of the period's questions it stands for.
    weight: float


@dataclass(frozen=True)
class Calibration:
    weights: _Weights
    # For comparison: the same stage, fitted as if there were no ASIM.
    weights_without_asim: _Weights
    # The best chance of `duplicate` that `probabilities` gave evenly spaced questions, highest
    # first. Earlier releases stored the best confidence, which is a little lower.
    quantiles: Annotated[list[FiniteFloat], Field(min_length=1)]
    # Turns the mix of classes that ASIM trained on into `_SHOWN_MIX`.
    class_weights: Annotated[Sequence[FiniteFloat], Field(min_length=4, max_length=4)] = (
        1,
        1,
        1,
        1,
    )

    @classmethod
    def fit(cls, observed: Sequence[Observed], base: "Calibration | None" = None) -> "Calibration":
        table = np.concatenate([_inputs(one.scores, one.relations) for one in observed])
        truth = np.concatenate([one.is_original for one in observed])
        weight = np.concatenate([np.full(len(one.scores), one.weight) for one in observed])
        weights = _logistic(table, truth, weight, base.weights if base else _UNFITTED)
        table[:, _ASIM_INPUTS] = 0
        without = _logistic(table, truth, weight, base.weights_without_asim if base else _UNFITTED)
        mix = weight @ np.concatenate([one.relations for one in observed]) / weight.sum()
        fitted = cls(weights, without, [], _class_weights(mix))
        best = [fitted.probabilities(o.scores, o.relations)[:, DUPLICATE].max() for o in observed]
        return replace(fitted, quantiles=quantiles_of(best, [one.weight for one in observed]))

    def confidences(self, scores: Floats, relations: Floats, use_asim: bool = True) -> Floats:
        """A pair that ASIM has not read has NaN for its relations."""
        if not len(scores):
            return scores
        inputs, unread = _inputs(scores, relations), np.isnan(relations[:, 0]) | (not use_asim)
        inputs[unread, _ASIM_INPUTS] = 0
        logits = np.where(unread, inputs @ self.weights_without_asim, inputs @ self.weights)
        return expit(logits)

    def probabilities(self, scores: Floats, relations: Floats) -> Floats:
        """For a version without a judgement.

        Either the community would close the question, or the relation is as ASIM reads it.
        """
        confidences = self.confidences(scores, relations)
        weighted = relations * self.class_weights
        chances: Floats = weighted / weighted.sum(1, keepdims=True) * (1 - confidences[:, None])
        chances[:, DUPLICATE] += confidences
        return chances


def quantiles_of(chances: Sequence[float], weights: Sequence[float]) -> list[float]:
    """Evenly spaced, highest first."""
    places = 1 - (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    found = np.quantile(chances, places, weights=weights, method="inverted_cdf")
    return list(found.round(5).tolist())


def _class_weights(mix: Floats) -> list[float]:
    """A class that the classifier never says leaves its share to `isolated`."""
    never = mix == 0
    shown = _SHOWN_MIX + _SHOWN_MIX[never].sum() * (np.arange(len(mix)) == ISOLATED)
    return list(np.where(never, 1, shown / mix.clip(1e-9)).round(5).tolist())


def _inputs(scores: Floats, relations: Floats) -> Floats:
    logs = np.log(relations[:, [DUPLICATE, DIRECT, INDIRECT]].clip(1e-4))
    # A target is less likely the more its rivals score, since most closures name one original.
    rivals = np.full(len(scores), np.logaddexp.reduce(scores, initial=0))
    return np.column_stack([scores, rivals, logs - np.log(0.25), np.ones(len(scores))])


def _logistic(
    table: Floats, truth: NDArray[np.bool_], weight: Floats, earlier: Sequence[float]
) -> list[float]:
    from scipy.optimize import minimize  # Slow to import.

    def loss_and_slope(weights: Floats) -> tuple[float, Floats]:
        logits, moved = table @ weights, weights - np.asarray(earlier)
        loss = weight @ (np.logaddexp(0, logits) - truth * logits) + _STIFFNESS @ moved**2 / 2
        return loss, table.T @ (weight * (expit(logits) - truth)) + _STIFFNESS * moved

    return list(minimize(loss_and_slope, earlier, jac=True, method="L-BFGS-B").x.round(5).tolist())
