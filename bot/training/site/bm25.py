"""BM25 over a site's questions as of a time: the lexical baseline of the replay.

A fair baseline must search every earlier question, so it reads the whole site once. Its postings
lie in a temporary file, and it works on one part of them at a time, so its memory is bounded.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.domain import Question
from models.classifiers.words.preprocessing import stem
from models.text.preparation import UnitText
from models.text.stop_words import STOP_WORDS

Ints = NDArray[np.int64]

_K1, _B = 1.2, 0.75
_PART = 20_000


def _terms(question: Question) -> Counter[str]:
    text = UnitText.from_html(question.title, question.body).question.lower()
    return Counter(stem(word) for word in re.findall(r"\w+", text) if word not in STOP_WORDS)


class _Part(NamedTuple):
    # A row for each question, oldest first.
    ids: Ints
    dates: Ints
    lengths: Ints
    # A row for each term of each question, in order of the term's hash and then of the question.
    hashes: Ints
    rows: Ints
    counts: Ints

    @classmethod
    def of(cls, questions: Iterable[Question]) -> "_Part":
        about, postings = [], [np.empty((0, 3), np.int64)]
        for row, question in enumerate(questions):
            terms = _terms(question)
            about.append((question.id, question.created_at, terms.total()))
            found = [(hash(term), row, count) for term, count in terms.items()]
            postings.append(np.array(found, np.int64).reshape(-1, 3))
        joined = np.concatenate(postings)
        in_order = joined[joined[:, 0].argsort(kind="stable")]
        return cls(*np.array(about, np.int64).reshape(-1, 3).T, *in_order.T)

    def postings(self, hashes: Ints, earlier: int) -> Iterator[slice]:
        """For each term, its rows among the first `earlier` questions."""
        starts, ends = self.hashes.searchsorted(hashes), self.hashes.searchsorted(hashes, "right")
        for start, end in zip(starts, ends, strict=True):
            yield slice(start, start + self.rows[start:end].searchsorted(earlier))


class Bm25:
    def __init__(self, oldest_first: Iterable[Question]) -> None:
        questions, places, size = iter(oldest_first), [], 0
        with TemporaryFile() as file:
            while len((part := _Part.of(islice(questions, _PART))).ids):
                for column in part:
                    file.write(column.tobytes())
                    places.append(slice(size, size := size + len(column)))
            file.flush()
            stored = np.asarray(np.memmap(file, np.int64, "r")) if size else np.empty(0, np.int64)
        columns, width = [stored[place] for place in places], len(_Part._fields)
        self._parts = [_Part(*columns[n : n + width]) for n in range(0, len(columns), width)]

    def best(self, question: Question, count: int) -> tuple[list[int], list[float]]:
        """Even the word statistics come only from earlier questions."""
        terms = sorted(_terms(question).items())
        hashes = np.array([hash(term) for term, _ in terms], np.int64)
        searched: list[tuple[_Part, Sequence[slice]]] = []
        size, length, holders = 0, 0, np.zeros(len(terms))
        for part in self._parts:
            if earlier := int(part.dates.searchsorted(question.created_at)):
                searched.append((part, postings := list(part.postings(hashes, earlier))))
                size, length = size + earlier, length + int(part.lengths[:earlier].sum())
                holders += [one.stop - one.start for one in postings]
        weights = np.log1p((size - holders + 0.5) / (holders + 0.5)) * [n for _, n in terms]
        mean_length = max(1, length) / max(1, size)

        best: list[tuple[int, float]] = []
        for part, places in searched:
            scores = np.zeros(len(part.ids))
            for weight, place in zip(weights, places, strict=True):
                rows, counts = part.rows[place], part.counts[place]
                norm = 1 - _B + _B * part.lengths[rows] / mean_length
                scores[rows] += weight * counts * (_K1 + 1) / (counts + _K1 * norm)
            first = np.argsort(-scores, kind="stable")[:count]
            best += [(int(part.ids[row]), float(scores[row])) for row in first if scores[row] > 0]
            best = sorted(best, key=lambda one: -one[1])[:count]
        return [id_ for id_, _ in best], [score for _, score in best]
