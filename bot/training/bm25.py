"""BM25 over a site's questions as of a time: the lexical baseline of the replay."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import cache

import numpy as np
from nltk.stem import PorterStemmer
from sklearn.feature_extraction.text import CountVectorizer

from bot.domain import Question
from models.text import UnitText
from models.words.stop_words import STOP_WORDS

_K1, _B = 1.2, 0.75
_stem = cache(PorterStemmer().stem)


def _terms(question: Question) -> list[str]:
    text = UnitText.from_html(question.title, question.body).question.lower()
    return [_stem(word) for word in re.findall(r"\w+", text) if word not in STOP_WORDS]


class Bm25:
    def __init__(self, oldest_first: Iterable[Question]) -> None:
        self._ids: list[int] = []
        self._dates: list[int] = []

        def noted(question: Question) -> list[str]:
            self._ids.append(question.id)
            self._dates.append(question.created_at)
            return _terms(question)

        counter = CountVectorizer(analyzer=noted)
        self._counts = counter.fit_transform(oldest_first).tocsc()
        self._columns = counter.vocabulary_
        self._lengths = np.asarray(self._counts.sum(axis=1)).ravel()

    def best(self, question: Question, count: int) -> tuple[list[int], list[float]]:
        """Even the word statistics come only from earlier questions."""
        earlier = bisect_left(self._dates, question.created_at)
        scores = np.zeros(earlier)
        mean_length = max(1, self._lengths[:earlier].sum()) / max(1, earlier)
        terms = Counter(_terms(question))
        for term in sorted(terms.keys() & self._columns.keys()):
            column = self._columns[term]
            postings = slice(*self._counts.indptr[column : column + 2])
            rows, counts = self._counts.indices[postings], self._counts.data[postings]
            rows, counts = rows[rows < earlier], counts[rows < earlier]
            rarity = np.log1p((earlier - len(rows) + 0.5) / (len(rows) + 0.5))
            length = 1 - _B + _B * self._lengths[rows] / mean_length
            scores[rows] += terms[term] * rarity * counts * (_K1 + 1) / (counts + _K1 * length)
        best = [row for row in np.argsort(-scores, kind="stable")[:count] if scores[row] > 0]
        return [self._ids[row] for row in best], [float(scores[row]) for row in best]
