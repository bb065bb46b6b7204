"""Word vectors, which the models look up by stem, and GloVe's and word2vec's files of them."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from gzip import BadGzipFile
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor

from models.classifiers.parts import Parts
from models.classifiers.words.preprocessing import MAX_TOKENS, content_stems, stem
from models.errors import BadInput
from models.files import open_text, whole_file
from models.text.stop_words import STOP_WORDS

# A file puts the commonest words first, and a model keeps its own copy.
_MOST_WORDS = 200_000
# Stemming a stem seldom changes it, while it changes a third or more of ordinary words.
_WORDS_JUDGED, _STEMMED_SHARE = 5000, 0.85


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
        return Parts(settings, parts.arrays | {"word_vectors": self.table.numpy()})

    @classmethod
    def taken_from(cls, parts: Parts) -> "WordVectors":
        settings = parts.settings
        words, stands_for = settings.pop("words"), settings.pop("stands_for")
        # A model that names no list was trained with scikit-learn's.
        stop_words = settings.pop("stop_words", ENGLISH_STOP_WORDS)
        table = torch.from_numpy(parts.arrays.pop("word_vectors"))
        return cls(words, table, stands_for, stop_words)


def write_vectors(vectors: WordVectors, file: Path) -> None:
    with whole_file(file) as partial, open_text(partial, "wt") as out:
        for word, row in zip(vectors.words, vectors.table, strict=True):
            print(word, *(f"{value:.5g}" for value in row.tolist()), file=out)


def read_vectors(file: Path) -> WordVectors:
    """In a file of whole words, a stem takes the vector of its commonest word."""
    try:
        with open_text(file) as lines:
            entries = list(islice(_entries(file, lines), _MOST_WORDS))
    except (UnicodeDecodeError, EOFError, BadGzipFile, zlib.error):
        raise BadInput(
            f"{file} is binary, damaged or not UTF-8. Give GloVe's or word2vec's text format."
        ) from None
    if not entries:
        raise BadInput(f"{file} has no word vectors. Each line is a word and its numbers.")
    words, rows = zip(*entries, strict=True)
    commonest = words[:_WORDS_JUDGED]
    is_stemmed = sum(stem(word) == word for word in commonest) > _STEMMED_SHARE * len(commonest)
    # A rare fragment, such as "organ", must not take the place of "organization".
    firsts = {} if is_stemmed else {stem(word): word for word in reversed(words)}
    stands_for = {root: word for root, word in firsts.items() if root != word}
    return WordVectors(words, torch.from_numpy(np.stack(rows)), stands_for)


def _entries(file: Path, lines: Iterable[str]) -> Iterator[tuple[str, np.typing.NDArray[np.half]]]:
    # Only ASCII white space separates: a no-break space can be a word.
    numbered = ((n, line.rstrip(" \t\r\n").replace("\t", " ")) for n, line in enumerate(lines, 1))
    filled = ((number, line) for number, line in numbered if line)
    if not (first := next(filled, None)):
        return
    cells = first[1].split(" ")
    has_header = len(cells) == 2 and all(map(str.isdecimal, cells))
    width = int(cells[1]) if has_header else len(cells) - 1
    count = 0
    for number, line in filled if has_header else chain([first], filled):
        # Some of Stanford's words have spaces in them.
        word, *values = line.rsplit(" ", width)
        try:
            with np.errstate(over="ignore"):
                row = np.array(values, dtype=np.float32).astype(np.half)
        except ValueError:
            row = np.empty(0, np.half)
        if not width or len(row) != width or not np.isfinite(row).all():
            raise BadInput(
                f"{file}, line {number}: expected a word and {width or 'its'} numbers. "
                "Give a whole GloVe or word2vec text file."
            )
        count += 1
        yield word, row
    if has_header and count < int(cells[0]):
        raise BadInput(f"{file} is cut off: it has {count:,} of its {int(cells[0]):,} words.")
