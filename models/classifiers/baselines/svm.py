"""Saedi et al.'s support vector machine, with an RBF kernel."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from models.classifiers.baselines.svm_features import GET_THE_TAGGER, Features, common_grams, tagger
from models.classifiers.baselines.threshold import Floats, Threshold
from models.classifiers.classifier import TextPair
from models.classifiers.pair_model import Parts, WordModel
from models.classifiers.words.vectors import WordVectors
from models.training.job import Job, are_duplicates


@dataclass
class Svm(WordModel):
    """Keeps the fitted machine's numbers, because scikit-learn saves only to pickles."""

    most_pairs_among_rivals = 30_000  # Then it takes hours.

    features: Features
    spreads: Floats  # of the measures, which would otherwise be lost among the n-grams
    supports: sparse.csr_matrix
    weights: Floats
    gamma: float
    threshold: Threshold

    @classmethod
    def fit(cls, job: Job) -> Self:
        if not tagger():
            job.progress.say(
                "NLTK's tagger is missing, so every word but stop words counts as a noun. "
                f"{GET_THE_TAGGER} for the published features."
            )
        pairs = [one.texts for one in job.examples]
        known = common_grams(text for pair in pairs for text in pair)
        features = Features(known, job.word_vectors(), tagged=bool(tagger()))
        measures = np.stack([features.measures(one.texts) for one in job.each("Measuring pairs")])
        spreads = measures.std(0).clip(0.05)
        table = sparse.hstack([features.one_hot(pairs), measures / spreads], "csr")
        # scikit-learn's own choice, "scale", which it doesn't publish after fitting.
        gamma = 1 / table.shape[1] / max(1e-9, table.power(2).mean() - table.mean() ** 2)
        job.progress.say(f"Fitting the SVM. Its time grows as the square of {len(pairs):,} pairs.")
        machine = SVC(gamma=gamma, cache_size=1000).fit(table, are_duplicates(job.examples))
        supports, weights = machine.support_vectors_, machine.dual_coef_.toarray()[0]
        at = -float(machine.intercept_[0])
        model = cls(features, spreads, supports, weights, float(gamma), Threshold(at, 1))
        if job.validation:
            scores = model._scores([one.texts for one in job.validation])
            model.threshold = Threshold.fit(scores, are_duplicates(job.validation), at)
        return model

    def chances(self, pairs: Sequence[TextPair]) -> NDArray[np.float64]:
        return self.threshold.chances(self._scores(pairs))

    def _scores(self, pairs: Sequence[TextPair]) -> Floats:
        measures = np.stack([self.features.measures(pair) for pair in pairs]) / self.spreads
        table = sparse.hstack([self.features.one_hot(pairs), measures], "csr")
        blocks = (table[start : start + 256] for start in range(0, len(pairs), 256))
        return np.hstack([rbf_kernel(b, self.supports, self.gamma) @ self.weights for b in blocks])

    def parts(self) -> Parts:
        settings = {
            "known": self.features.known,
            "tagged": self.features.tagged,
            "shape": self.supports.shape,
            "gamma": self.gamma,
            "threshold": asdict(self.threshold),
        }
        arrays = {name: getattr(self.supports, name) for name in ("data", "indices", "indptr")}
        arrays |= {"spreads": self.spreads, "weights": self.weights}
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        return self.features.vectors.added_to(Parts(settings, tensors))

    @classmethod
    def from_parts(cls, parts: Parts, device: torch.device) -> Self:
        settings = parts.settings
        features = Features(settings["known"], WordVectors.taken_from(parts), settings["tagged"])
        arrays = {name: tensor.numpy() for name, tensor in parts.tensors.items()}
        stored = arrays["data"], arrays["indices"], arrays["indptr"]
        supports = sparse.csr_matrix(stored, tuple(settings["shape"]))
        threshold = Threshold(**settings["threshold"])
        return cls(
            features, arrays["spreads"], supports, arrays["weights"], settings["gamma"], threshold
        )
