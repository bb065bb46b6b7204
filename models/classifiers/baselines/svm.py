"""Saedi et al.'s support vector machine, with an RBF kernel over five groups of features."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Self

import numpy as np
from nltk.tag import PerceptronTagger
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from torch.nn.functional import cosine_similarity

from models.caching import remembered
from models.classifiers.baselines.jaccard import LONGEST_GRAM, grams, jaccard
from models.classifiers.baselines.threshold import Floats, Threshold
from models.classifiers.classifier import TextPair
from models.classifiers.pair_model import Job, WordModel, are_duplicates
from models.classifiers.parts import Parts
from models.classifiers.words.preprocessing import stem, tokens
from models.classifiers.words.vectors import WordVectors
from models.errors import BadInput

GET_THE_TAGGER = "Run `python -m nltk.downloader averaged_perceptron_tagger_eng`"
_USES_ABOVE = 10
_NEGATIVE = frozenset(
    ("no", "not", "never", "nothing", "nobody", "none", "nowhere", "neither", "nor", "without")
)


@cache
def tagger() -> PerceptronTagger | None:
    try:
        return PerceptronTagger()
    except LookupError:
        return None


def common_grams(texts: Iterable[str]) -> list[str]:
    uses = Counter(gram for text in texts for gram in _grams(text))
    return sorted(gram for gram, count in uses.items() if count > _USES_ABOVE)


class Features:
    """Untagged, every word that is not a stop word counts as a noun."""

    def __init__(self, known: Sequence[str], vectors: WordVectors, tagged: bool) -> None:
        if tagged and not tagger():
            raise BadInput(f"This SVM was trained with NLTK's tagger. {GET_THE_TAGGER}.")
        self.known, self.vectors, self.tagged = known, vectors, tagged
        self._known = set(known)
        # The vectoriser refuses an empty vocabulary, which a few pairs give.
        self._one_hot = CountVectorizer(analyzer=_grams, vocabulary=known or [""], binary=True)

    def one_hot(self, pairs: Sequence[TextPair]) -> sparse.csr_matrix:
        return sparse.hstack([self._one_hot.transform(side) for side in zip(*pairs, strict=True)])

    def measures(self, pair: TextPair) -> NDArray[np.float64]:
        newer, older = ({*grams(_tokens(text))} for text in pair)
        overlaps = [
            jaccard({g for g in newer if len(g) == n}, {g for g in older if len(g) == n})
            for n in range(1, LONGEST_GRAM + 1)
        ]
        negatives = [sum(word.lower() in _NEGATIVE for word in _tokens(text)) for text in pair]
        nouns, verbs = zip(*map(self._nouns_and_verbs, pair), strict=True)
        rare_shared_nouns = len((set(nouns[0]) & set(nouns[1])) - self._known)
        x, y = (
            self.vectors[self.vectors.ids(nouns[side] + verbs[side])].sum(0) for side in range(2)
        )
        return np.array([*overlaps, *negatives, rare_shared_nouns, cosine_similarity(x, y, 0)])

    def _nouns_and_verbs(self, text: str) -> tuple[list[str], list[str]]:
        if not (self.tagged and (tags := tagger())):
            return self.vectors.stems(text), []
        found = tags.tag(list(_tokens(text)))
        nouns, verbs = ([stem(w) for w, tag in found if tag[:2] == kind] for kind in ("NN", "VB"))
        return nouns, verbs


@remembered(megabytes=128)
def _tokens(text: str) -> tuple[str, ...]:
    return tuple("not" if word.lower() == "n't" else word for word in tokens(text))


def _grams(text: str) -> list[str]:
    return [" ".join(gram) for gram in grams(_tokens(text))]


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
        return self.features.vectors.added_to(Parts(settings, arrays))

    @classmethod
    def from_parts(cls, parts: Parts, device: str) -> Self:
        settings = parts.settings
        features = Features(settings["known"], WordVectors.taken_from(parts), settings["tagged"])
        arrays = parts.arrays
        stored = arrays["data"], arrays["indices"], arrays["indptr"]
        supports = sparse.csr_matrix(stored, tuple(settings["shape"]))
        threshold = Threshold(**settings["threshold"])
        return cls(
            features, arrays["spreads"], supports, arrays["weights"], settings["gamma"], threshold
        )
