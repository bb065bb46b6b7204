"""How well a model classes labelled pairs: in the papers' terms, and against judged pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_auc_score

from models.classifiers.classifier import Example, classified
from models.classifiers.pair_model import Embedder, PairModel
from models.evaluation.metrics import Share
from models.pairs import DIRECT, DUPLICATE, RELATIONS
from models.ranking.calibration import Floats

_NAMES = {2: ("duplicate", "non-duplicate"), 4: RELATIONS}
_BINS = 10


@dataclass(frozen=True)
class ClassFigures:
    precision: float
    recall: float
    f1: float
    pairs: int


@dataclass(frozen=True)
class PairReport:
    pairs: int
    accuracy: float
    # Each pair has one class, so this equals the accuracy.
    micro_f1: float
    # Their 95% interval, which takes the pairs to be independent.
    interval: tuple[float, float]
    # The next three are means over the classes that occur.
    precision: float
    recall: float
    macro_f1: float
    classes: dict[str, ClassFigures]
    # A row for each true class, and a column for each class said.
    confusion: list[list[int]]

    @classmethod
    def of(cls, examples: Sequence[Example], said: NDArray[np.intp], classes: int) -> "PairReport":
        return cls.of_labels([one.target(classes) for one in examples], said, classes)

    @classmethod
    def of_labels(cls, truth: Sequence[int], said: NDArray[np.intp], classes: int) -> "PairReport":
        labels = range(classes)
        *each, counts = precision_recall_fscore_support(
            truth, said, labels=labels, average=None, zero_division=0
        )
        right = Share.of(float(np.mean(said == truth)), len(truth))
        precision, recall, f1 = (round(float(values[counts > 0].mean()), 4) for values in each)
        rows = zip(_NAMES[classes], np.round(each, 4).T.tolist(), counts.tolist(), strict=True)
        return cls(
            pairs=len(truth),
            accuracy=right.value,
            micro_f1=right.value,
            interval=(right.low, right.high),
            precision=precision,
            recall=recall,
            macro_f1=f1,
            classes={name: ClassFigures(p, r, f, int(count)) for name, (p, r, f), count in rows},
            confusion=confusion_matrix(truth, said, labels=labels).tolist(),
        )

    @property
    def margin(self) -> float:
        return (self.interval[1] - self.interval[0]) / 2


def decisions(
    model: PairModel,
    embedder: Callable[[], Embedder],
    examples: Sequence[Example],
    classes: int,
    advance: Callable[[int], object],
) -> NDArray[np.intp]:
    """Each example's class, out of the data's two or four."""
    chances = classified(model.classifier(embedder), examples, advance)
    if classes == len(RELATIONS):
        return chances.argmax(1)
    # A four-class model expects one duplicate in four pairs, so it is held to that.
    return (chances[:, DUPLICATE] <= 1 / model.classes).astype(np.intp)


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    pairs: int
    mean_chance: float
    observed: Share


@dataclass(frozen=True)
class JudgedReport:
    relations: PairReport
    # For telling `duplicate` from the rest. None unless the labels hold both.
    auc: float | None
    cosine_auc: float | None
    # Of the pairs that were called `duplicate`. None if there are none.
    called_duplicate: int
    labelled_duplicate_or_direct: Share | None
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


def _share(truth: NDArray[np.bool_]) -> Share:
    return Share.of(float(truth.mean()), len(truth))


def _bins(chances: Floats, truth: NDArray[np.bool_]) -> list[Bin]:
    places, bins = np.minimum((chances * _BINS).astype(int), _BINS - 1), []
    for place in np.unique(places).tolist():
        inside = places == place
        mean, observed = round(float(chances[inside].mean()), 4), _share(truth[inside])
        bins.append(Bin(place / _BINS, (place + 1) / _BINS, int(inside.sum()), mean, observed))
    return bins
