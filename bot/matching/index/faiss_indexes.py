"""The two kinds of FAISS index: an exact one, and a compact one for large sites.

A vector's label is its question's date above its id, so "asked before" is a range of labels,
which is tested inside the search.
"""

import math
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from bot.domain import END_OF_TIME
from bot.store.content.vectors import Vectors

Labels = NDArray[np.int64]

_ID_BITS = 31
# Of n vectors that are old enough, a compact search reads about this many times the root of n.
_READ = 250
# The dates of one label in this many are kept in order, to tell how many are old enough.
_SAMPLED = 61
_TRAINING_VECTORS_A_LIST = 40
# Bounds the memory of an exact search.
_QUERIES_AT_ONCE = 128


def labels_of(ids: Labels, dates: Labels) -> Labels:
    return dates << _ID_BITS | ids


def nothing_found(queries: int, count: int) -> tuple[Labels, Vectors]:
    return np.full((queries, count), -1), np.zeros((queries, count), np.float32)


def _first_label_at(date: int) -> int:
    return max(0, min(date, END_OF_TIME)) << _ID_BITS


def _ids_of(labels: Labels) -> Labels:
    return labels & (1 << _ID_BITS) - 1


class ExactIndex:
    def __init__(self, index: Any) -> None:
        self.faiss = index

    @classmethod
    def empty(cls, width: int) -> "ExactIndex":
        return cls(faiss.IndexIDMap(faiss.IndexFlatIP(width)))

    def add(self, labels: Labels, vectors: Vectors) -> None:
        self.faiss.add_with_ids(vectors, labels)

    def remove(self, labels: Labels) -> None:
        self.faiss.remove_ids(labels)

    def search(self, vectors: Vectors, count: int, before: Labels) -> tuple[Labels, Vectors]:
        """As `SiteIndex.search`.

        FAISS's own search tests one range of labels for all queries, and then reads every stored
        vector once for each of them. One product serves many queries in a single pass.
        """
        ids, cosines = nothing_found(len(vectors), count)
        if not (size := self.faiss.ntotal):
            return ids, cosines
        flat: Any = faiss.downcast_index(self.faiss.index)
        labels = faiss.vector_to_array(self.faiss.id_map)
        stored = faiss.rev_swig_ptr(flat.get_xb(), size * flat.d).reshape(size, flat.d)
        for start in range(0, len(vectors), _QUERIES_AT_ONCE):
            products = vectors[start : start + _QUERIES_AT_ONCE] @ stored.T
            for query, scores in enumerate(products, start):
                rows = np.flatnonzero(labels < _first_label_at(int(before[query])))
                if len(rows) > count:
                    rows = np.sort(rows[scores[rows].argpartition(-count)[-count:]])
                rows = rows[np.argsort(-scores[rows], kind="stable")]
                ids[query, : len(rows)] = _ids_of(labels[rows])
                cosines[query, : len(rows)] = scores[rows]
        return ids, cosines


class CompactIndex:
    """Lists of similar vectors, at four bits for every three numbers. Its order is only rough."""

    def __init__(self, index: Any) -> None:
        self.faiss = index
        self._lists: Any = faiss.downcast_InvertedLists(index.invlists)
        self._sample, self._highest = np.empty(0, np.int64), -1
        filled = ((number, size) for number, size in enumerate(self._sizes()) if size)
        self._note(*(faiss.rev_swig_ptr(self._lists.get_ids(n), size) for n, size in filled))

    @staticmethod
    def training_size(size: int) -> int:
        return max(4000, _lists_for(size) * _TRAINING_VECTORS_A_LIST)

    @classmethod
    def trained(cls, sample: Vectors, size: int) -> "CompactIndex":
        """An empty index for `size` vectors like those of `sample`."""
        width = sample.shape[1]
        parts = next(width // numbers for numbers in (3, 4, 2, 1) if width % numbers == 0)
        # Unit vectors have the same order by distance as by cosine.
        index = faiss.index_factory(width, f"IVF{_lists_for(size)},PQ{parts}x4fs", faiss.METRIC_L2)
        index.train(sample)
        return cls(index)

    def is_outgrown_by(self, size: int) -> bool:
        return bool(_lists_for(size) >= 2 * self.faiss.nlist)

    def add(self, labels: Labels, vectors: Vectors) -> None:
        self.faiss.add_with_ids(vectors, labels)
        self._note(labels)

    def remove(self, labels: Labels) -> None:
        # Removing reads every label, and a question that has just been asked can't be among them.
        if labels.min() > self._highest:
            return
        sizes = self._sizes()
        if not self.faiss.remove_ids(labels):
            return
        self._sample = self._sample[~np.isin(self._sample, labels)]
        for number, (was, size) in enumerate(zip(sizes, self._sizes(), strict=True)):
            if 0 < size < was:
                self._blank_after(number, size)

    def search(self, vector: Vectors, count: int, before: int) -> Labels:
        """The fewer are old enough, the more lists it takes to find the nearest among them."""
        eligible = _SAMPLED * int(np.searchsorted(self._sample, _first_label_at(before)))
        options = faiss.SearchParametersIVF()
        options.nprobe = math.ceil(self.faiss.nlist * min(1, _READ / math.sqrt(eligible + 1)))
        earlier = faiss.IDSelectorRange(0, _first_label_at(before))
        options.sel = earlier
        _, (labels,) = self.faiss.search(vector[None], count, params=options)
        return _ids_of(labels[labels >= 0])

    def _blank_after(self, number: int, size: int) -> None:
        """FAISS leaves a code in each place that it frees, and would mix the next one into it."""
        packer, blank = self._lists.packer, np.zeros(self.faiss.code_size, np.uint8)
        count = math.ceil(size / packer.nvec)
        blocks = faiss.rev_swig_ptr(self._lists.get_codes(number), count * packer.block_size)
        for place in range(size, count * packer.nvec):
            packer.pack_1(blank, place, blocks.reshape(count, -1))

    def _sizes(self) -> list[int]:
        return [self._lists.list_size(number) for number in range(self.faiss.nlist)]

    def _note(self, *added: Labels) -> None:
        self._highest = max([self._highest, *(int(labels.max()) for labels in added)])
        sampled = (labels[labels % _SAMPLED == 0] for labels in added)
        self._sample = np.sort(np.concatenate([self._sample, *sampled]), kind="stable")


def _lists_for(size: int) -> int:
    return math.isqrt(size) // 2


def from_faiss(index: Any) -> ExactIndex | CompactIndex:
    return CompactIndex(index) if isinstance(index, faiss.IndexIVF) else ExactIndex(index)
