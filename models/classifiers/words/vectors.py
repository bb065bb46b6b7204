"""Word vectors, which the models look up by stem, and the stop words that go with them."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor

from models.classifiers.pair_model import Parts
from models.classifiers.words.preprocessing import MAX_TOKENS, content_stems
from models.classifiers.words.stop_words import STOP_WORDS


class WordVectors:
    def __init__(
        self,
        words: Sequence[str],
        table: Tensor,
        stands_for: Mapping[str, str] | None = None,
        stop_words: Iterable[str] = STOP_WORDS,
    ) -> None:
        """`stands_for` gives the word whose vector a stem takes."""
        self.words, self.width, self._stands_for = list(words), table.shape[1], stands_for or {}
        self.stop_words = frozenset(stop_words)
        # The first row is for words without a vector.
        self._table = torch.cat([torch.zeros(1, self.width).half(), table.half()])
        rows = {word: row for row, word in reversed(list(enumerate(words, start=1)))}
        self._rows = rows | {stem: rows[word] for stem, word in self._stands_for.items()}

    @property
    def table(self) -> Tensor:
        return self._table[1:]

    def stems(self, text: str, limit: int = MAX_TOKENS) -> list[str]:
        return content_stems(text, self.stop_words, limit)

    def ids(self, stems: Iterable[str]) -> Tensor:
        return torch.tensor([self._rows.get(one, 0) for one in stems], dtype=torch.long)

    def __getitem__(self, ids: Tensor) -> Tensor:
        return self._table[ids].float()

    def added_to(self, parts: Parts) -> Parts:
        settings = parts.settings | {
            "words": self.words,
            "stands_for": self._stands_for,
            "stop_words": sorted(self.stop_words),
        }
        return Parts(settings, parts.tensors | {"word_vectors": self.table})

    @classmethod
    def taken_from(cls, parts: Parts) -> "WordVectors":
        settings = parts.settings
        words, stands_for = settings.pop("words"), settings.pop("stands_for")
        # A model that names no list was trained with scikit-learn's.
        stop_words = settings.pop("stop_words", ENGLISH_STOP_WORDS)
        return cls(words, parts.tensors.pop("word_vectors"), stands_for, stop_words)
