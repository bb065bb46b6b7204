"""The five feature groups of Saedi et al.'s SVM."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from nltk.tag import PerceptronTagger
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from torch.nn.functional import cosine_similarity

from models.classifiers.baselines.jaccard import LONGEST_GRAM, grams, jaccard
from models.classifiers.classifier import TextPair
from models.classifiers.words.preprocessing import stem, tokens
from models.classifiers.words.vectors import WordVectors
from models.encoder.caching import remembered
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
