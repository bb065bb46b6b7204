"""Saedi et al.'s rule: the Jaccard index of two questions' stemmed 1- to 4-grams."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import asdict
from typing import Self

import numpy as np
from nltk.util import everygrams
from numpy.typing import NDArray

from models.classifiers.baselines.threshold import Threshold
from models.classifiers.classifier import TextPair
from models.classifiers.pair_model import Job, WordModel, are_duplicates
from models.classifiers.parts import Parts
from models.classifiers.words.preprocessing import stem, tokens

LONGEST_GRAM = 4


def grams(words: Iterable[str]) -> list[tuple[str, ...]]:
    return list(everygrams([stem(word) for word in words], max_len=LONGEST_GRAM))


def jaccard(one: Set[object], other: Set[object]) -> float:
    return len(one & other) / max(1, len(one | other))


class Jaccard(WordModel):
    def __init__(self, threshold: Threshold) -> None:
        self.threshold = threshold

    @classmethod
    def fit(cls, job: Job) -> Self:
        scores = _scores(one.texts for one in job.each("Counting shared n-grams"))
        threshold = Threshold.fit(scores, are_duplicates(job.examples))
        job.progress.say(f"The best threshold is {threshold.at:.3f}.")
        return cls(threshold)

    def chances(self, pairs: Sequence[TextPair]) -> NDArray[np.float64]:
        return self.threshold.chances(_scores(pairs))

    def parts(self) -> Parts:
        return Parts(asdict(self.threshold), {})

    @classmethod
    def from_parts(cls, parts: Parts, device: str) -> Self:
        return cls(Threshold(**parts.settings))


def _scores(pairs: Iterable[TextPair]) -> NDArray[np.float64]:
    return np.array([jaccard(*(set(grams(tokens(text))) for text in pair)) for pair in pairs])
