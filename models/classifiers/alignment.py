"""ASIM's attention between two texts, word by word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.chances import softmax

# In place of a piece that goes on with a word. One that belongs to no word is empty.
_GOES_ON = "##"


@dataclass(frozen=True)
class Alignment:
    newer_words: list[str]
    older_words: list[str]
    # [newer, older]. Each row is that word's attention over the older words, and sums to 1.
    weights: NDArray[np.float64]

    @classmethod
    def of_pieces(
        cls, newer: Sequence[str], older: Sequence[str], scores: NDArray[np.float64]
    ) -> "Alignment":
        """A word gives the mean attention of its pieces, and gets the sum of theirs."""
        (newer_words, rows), (older_words, columns) = _words(newer), _words(older)
        if not (newer_words and older_words):
            return cls(newer_words, older_words, np.zeros((len(newer_words), len(older_words))))
        attention = softmax(np.where(columns.any(0), scores, -np.inf))
        weights = rows / rows.sum(1, keepdims=True) @ attention @ columns.T
        return cls(newer_words, older_words, weights)


def _words(pieces: Sequence[str]) -> tuple[list[str], NDArray[np.bool_]]:
    """The words, and [words, pieces] saying which pieces make each."""
    words = [piece for piece in pieces if piece not in ("", _GOES_ON)]
    begun = np.cumsum([piece not in ("", _GOES_ON) for piece in pieces])
    owners = np.where([bool(piece) for piece in pieces], begun - 1, -1)
    return words, owners == np.arange(len(words))[:, None]
