"""How well the chances of the four relations agree with judged pairs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from models.evaluation.metrics import Estimate
from models.evaluation.pair_report import PairReport
from models.pairs import DIRECT, DUPLICATE, RELATIONS
from models.ranking.calibration import Floats

_BINS = 10


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    pairs: int
    mean_chance: float
    observed: Estimate


@dataclass(frozen=True)
class JudgedReport:
    relations: PairReport
    # For telling `duplicate` from the rest. None unless the labels hold both.
    auc: float | None
    cosine_auc: float | None
    # Of the pairs that were called `duplicate`. None if there are none.
    called_duplicate: int
    labelled_duplicate_or_direct: Estimate | None
    # Of the chance of `duplicate`. The error is the mean gap, with each bin weighed by its pairs.
    calibration: list[Bin]
    calibration_error: float

    @classmethod
    def of(
        cls, labels: NDArray[np.int64], said: NDArray[np.int64], chances: Floats, cosines: Floats
    ) -> "JudgedReport":
        is_duplicate = labels == DUPLICATE
        useful = np.isin(labels[said == DUPLICATE], (DUPLICATE, DIRECT))
        bins = _bins(chances[:, DUPLICATE], is_duplicate)
        gaps = sum(one.pairs * abs(one.mean_chance - one.observed.value) for one in bins)
        return cls(
            relations=PairReport.of_labels(labels.tolist(), said, len(RELATIONS)),
            auc=_auc(is_duplicate, chances[:, DUPLICATE]),
            cosine_auc=_auc(is_duplicate, cosines),
            called_duplicate=len(useful),
            labelled_duplicate_or_direct=_share(useful) if len(useful) else None,
            calibration=bins,
            calibration_error=round(gaps / len(labels), 4),
        )


def _auc(truth: NDArray[np.bool_], scores: Floats) -> float | None:
    return round(float(roc_auc_score(truth, scores)), 4) if 0 < truth.sum() < len(truth) else None


def _share(truth: NDArray[np.bool_]) -> Estimate:
    return Estimate.of(float(truth.mean()), len(truth))


def _bins(chances: Floats, truth: NDArray[np.bool_]) -> list[Bin]:
    places, bins = np.minimum((chances * _BINS).astype(int), _BINS - 1), []
    for place in np.unique(places).tolist():
        inside = places == place
        mean, observed = round(float(chances[inside].mean()), 4), _share(truth[inside])
        bins.append(Bin(place / _BINS, (place + 1) / _BINS, int(inside.sum()), mean, observed))
    return bins
