"""Shirani et al.'s SoftSVM: a linear SVM over soft cosines between two units' parts.

A soft cosine also counts words that differ, as far as they are related.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.svm import LinearSVC

from models.caching import remembered
from models.classifiers.classifier import TextPair
from models.classifiers.pair_model import Job, WordModel
from models.classifiers.parts import Parts
from models.classifiers.words.preprocessing import most_parts, unit_parts
from models.classifiers.words.vectors import WordVectors

Floats = NDArray[np.float64]

_SPELLING_WIDTH = 256


@dataclass(frozen=True)
class _SoftCosines:
    vectors: WordVectors
    parts: int
    texts: int
    # How many of the training texts have each stem.
    uses: dict[str, int]

    def of(self, pair: TextPair) -> list[float]:
        """For each part, with words related by identity, by meaning and by spelling."""
        parts = zip(*(unit_parts(text, self.parts) for text in pair), strict=True)
        return [cosine for newer, older in parts for cosine in self._of_part(newer, older)]

    def _of_part(self, newer: str, older: str) -> list[float]:
        bags = Counter(self.vectors.stems(newer)), Counter(self.vectors.stems(older))
        if not all(bags):
            return [0, 0, 0]
        words = sorted(bags[0] | bags[1])
        rarity = 1 + np.log((self.texts + 1) / np.array([self.uses.get(w, 1) for w in words]))
        x, y = (rarity * [bag[word] for word in words] for bag in bags)
        meanings = self.vectors[self.vectors.ids(words)].numpy()
        spellings = np.stack([_trigrams(word) for word in words])
        relations = np.eye(len(words)), _related(meanings), _related(spellings)
        return [x @ r @ y / np.sqrt((x @ r @ x) * (y @ r @ y)) for r in relations]


@dataclass
class SoftSvm(WordModel):
    cosines: _SoftCosines
    weights: Floats  # [classes, features + 1], the last being the bias
    classes: int

    @classmethod
    def fit(cls, job: Job) -> Self:
        texts = {text for one in job.examples for text in one.texts}
        vectors = job.word_vectors()
        uses = Counter(stem for text in texts for stem in set(vectors.stems(text)))
        cosines = _SoftCosines(vectors, most_parts(job.examples), len(texts), uses)
        table = np.array([cosines.of(one.texts) for one in job.each("Measuring pairs")])
        targets = np.array([one.target(job.classes) for one in job.examples])
        machine = LinearSVC(random_state=job.recipe.seed).fit(table, targets)
        fitted = np.column_stack([machine.coef_, machine.intercept_])
        # A class that the data lacks is never said.
        weights = np.zeros((job.classes, fitted.shape[1]))
        weights[:, -1] = -100
        weights[machine.classes_] = np.vstack([-fitted, fitted]) if len(fitted) == 1 else fitted
        margins, rows = _margins(table, weights), np.arange(len(table))
        sharpness = minimize_scalar(
            lambda by: -log_softmax(by * margins, axis=1)[rows, targets].sum(), bounds=(0.5, 20)
        )
        return cls(cosines, weights * sharpness.x, job.classes)

    def chances(self, pairs: Sequence[TextPair]) -> Floats:
        return softmax(_margins(np.array([*map(self.cosines.of, pairs)]), self.weights), axis=1)

    def parts(self) -> Parts:
        settings = {name: getattr(self.cosines, name) for name in ("parts", "texts", "uses")}
        return self.cosines.vectors.added_to(Parts(settings, {"weights": self.weights}))

    @classmethod
    def from_parts(cls, parts: Parts, device: str) -> Self:
        weights = parts.arrays["weights"]
        cosines = _SoftCosines(WordVectors.taken_from(parts), **parts.settings)
        return cls(cosines, weights, len(weights))


def _margins(table: Floats, weights: Floats) -> Floats:
    return table @ weights[:, :-1].T + weights[:, -1]


def _related(vectors: NDArray[np.float32]) -> Floats:
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return np.maximum((units @ units.T).clip(0) ** 2, np.eye(len(units)))


@remembered(megabytes=64)
def _trigrams(word: str) -> NDArray[np.float32]:
    marked = f" {word} "
    places = [zlib.crc32(marked[at : at + 3].encode()) % _SPELLING_WIDTH for at in range(len(word))]
    return np.bincount(places, minlength=_SPELLING_WIDTH).astype(np.float32)
