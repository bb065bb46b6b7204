"""GloVe (Pennington et al. 2014), on text that is preprocessed as the models will read it."""

import warnings
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch.nn.functional import normalize

from models.classifiers.monitor import Progress
from models.classifiers.words.preprocessing import content_stems
from models.classifiers.words.vectors import WordVectors
from models.errors import BadInput
from models.text.stop_words import STOP_WORDS

WIDTH = 300
# These two bound the memory, whatever the site's size.
_MOST_TOKENS = 20_000_000
_MOST_WORDS = 50_000
_FEWEST_USES = 2
_WINDOW = 10
_FULL_WEIGHT_AT, _WEIGHT_POWER = 100, 0.75
_STEPS, _LEARNING_RATE = 40, 0.02
# In a small corpus a rare word's vector stays short, and a network would overlook it.
_LENGTH = 6


def train_glove(texts: Iterable[str], seed: int, progress: Progress) -> WordVectors:
    words, ids = _numbered(texts)
    counts = _cooccurrences(ids, len(words))
    if not counts.nnz:
        raise BadInput("There is too little text to learn word vectors from. Give --vectors.")
    chance = torch.Generator().manual_seed(seed)
    # Two more columns hold each side's bias, facing a constant 1 on the other side.
    word, context = (0.03 * torch.randn(len(words), WIDTH + 2, generator=chance) for _ in range(2))
    optimiser = torch.optim.Adam([word, context], _LEARNING_RATE, fused=True)
    weights = np.minimum(1, counts.data / _FULL_WEIGHT_AT) ** _WEIGHT_POWER
    with warnings.catch_warnings(), progress.task("Training GloVe", _STEPS) as advance:
        warnings.filterwarnings("ignore", "Sparse")
        logs = torch.sparse_csr_tensor(
            torch.from_numpy(counts.indptr),
            torch.from_numpy(counts.indices),
            torch.from_numpy(np.log(counts.data)),
            counts.shape,
        )
        # Each step takes all the counts, as sparse products: many times quicker than batches.
        for _ in range(_STEPS):
            word[:, -1] = context[:, -2] = 1
            errors = torch.sparse.sampled_addmm(logs, word, context.T, beta=-1).values().numpy()
            slopes = sparse.csr_array((weights * errors, counts.indices, counts.indptr), logs.shape)
            word.grad = torch.from_numpy(slopes @ context.numpy())
            context.grad = torch.from_numpy(slopes.T @ word.numpy())
            optimiser.step()
            advance(1)
    table = (word + context)[:, :WIDTH]
    return WordVectors(words, _LENGTH * normalize(table - table.mean(0)))


def _numbered(texts: Iterable[str]) -> tuple[list[str], NDArray[np.int32]]:
    """The words, commonest first, and the corpus as their places. -1 is a gap or a rare word."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    corpus, tokens = array("i"), 0
    for text in texts:
        stems = content_stems(text, STOP_WORDS, limit=None)
        corpus.extend([*(numbers[one] for one in stems), *[-1] * _WINDOW])
        if (tokens := tokens + len(stems)) >= _MOST_TOKENS:
            break
    ids, seen = np.asarray(corpus), list(numbers)
    uses = np.bincount(ids[ids >= 0], minlength=len(seen))
    kept = np.argsort(-uses, kind="stable")[: min(_MOST_WORDS, np.sum(uses >= _FEWEST_USES))]
    places = np.full(len(seen) + 1, -1, np.int32)
    places[kept] = np.arange(len(kept))
    return [seen[number] for number in kept], places[ids]


def _cooccurrences(ids: NDArray[np.int32], words: int) -> sparse.csr_array:
    counts = sparse.csr_array((words, words), dtype=np.float32)
    for distance in range(1, _WINDOW + 1):
        left, right = ids[:-distance], ids[distance:]
        both = (left >= 0) & (right >= 0)
        weights = np.full(both.sum(), 1 / distance, np.float32)
        counts += sparse.csr_array((weights, (left[both], right[both])), (words, words))
    return (counts + counts.T).tocsr()
