"""What tuning learns from: questions, each with a few targets and what is known of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.pairs import DUPLICATE, RELATIONS
from models.tuning.reader import Ints, Reader

Floats = NDArray[np.float32]

TARGETS = 4
NEIGHBOURS = 20
# How much a search should want a target of each relation.
_GAINS = np.array([1, 0.3, 0, 0], np.float32)
_ONE_HOT = np.eye(len(RELATIONS), dtype=np.float32)
_SEARCHED_AT_ONCE = 4096


@dataclass(frozen=True)
class Site:
    """Its texts are oldest first. A pair is the newer text's row, the older's, and a relation."""

    texts: list[str]
    judged: list[tuple[int, int, int]]
    linked: list[tuple[int, int, int]]


class Lessons(NamedTuple):
    """A row for each question. Where it has too few targets, it stands in for the rest itself."""

    texts: Ints  # [questions, 1 + TARGETS]: the question, and then its targets
    chances: Floats  # [questions, TARGETS, 4], times the pair's weight, which is 0 if unknown
    gains: Floats  # [questions, TARGETS]
    retrieved: NDArray[np.bool_]  # [questions]
    offsets: Floats  # [questions, 4], added to the logits

    @classmethod
    def blank(cls, questions: Ints) -> "Lessons":
        count, classes = len(questions), len(RELATIONS)
        return cls(
            questions[:, None].repeat(1 + TARGETS, 1),
            np.zeros((count, TARGETS, classes), np.float32),
            np.zeros((count, TARGETS), np.float32),
            np.ones(count, bool),
            np.zeros((count, classes), np.float32),
        )

    @classmethod
    def joined(cls, every: Sequence["Lessons"]) -> "Lessons":
        return cls._make(map(np.concatenate, zip(*every, strict=True)))

    def only(self, rows: Ints) -> "Lessons":
        return Lessons._make(column[rows] for column in self)


class Corpus:
    """The sites' texts end to end."""

    def __init__(self, sites: Sequence[Site]) -> None:
        self.texts = [text for site in sites for text in site.texts]
        starts = accumulate((len(site.texts) for site in sites), initial=0)
        self._sites = list(zip(starts, sites, strict=False))

    def neighbours(self, vectors: Tensor) -> Ints:
        """[texts, NEIGHBOURS]: the nearest older texts of the same site, or else the text."""
        found = []
        for start, site in self._sites:
            own = vectors[start : start + len(site.texts)]
            every = torch.arange(len(own), device=own.device)
            for rows in every.split(_SEARCHED_AT_ONCE):
                cosines = (own[rows] @ own.T).masked_fill_(every >= rows[:, None], -2)
                best, nearest = cosines.topk(NEIGHBOURS)
                found.append(start + torch.where(best > -2, nearest, rows[:, None]).cpu().numpy())
        return np.concatenate(found)

    def judged(self) -> Lessons:
        targets = defaultdict(list)
        for start, site in self._sites:
            for newer, older, label in site.judged:
                targets[start + newer].append((start + older, label))
        groups = [
            (question, some[first : first + TARGETS])
            for question, some in targets.items()
            for first in range(0, len(some), TARGETS)
        ]
        lessons = Lessons.blank(np.array([question for question, _ in groups]))
        for row, (_, some) in enumerate(groups):
            for column, (target, label) in enumerate(some):
                lessons.texts[row, 1 + column] = target
                lessons.chances[row, column] = _ONE_HOT[label]
                lessons.gains[row, column] = _GAINS[label]
        return lessons

    def linked(self, neighbours: Ints, weight: float, chance: np.random.Generator) -> Lessons:
        """A link's target has unlinked rivals, which it should outrank but which get no class."""
        found = []
        for start, site in self._sites:
            newer, older, labels = np.array(site.linked, np.int64).reshape(-1, 3).T
            lessons = Lessons.blank(start + newer)
            lessons.texts[:, 1] = start + older
            is_closure = labels == DUPLICATE
            # The very nearest are too often duplicates that nobody closed.
            far = chance.integers(3, NEIGHBOURS, (is_closure.sum(), TARGETS - 1))
            lessons.texts[is_closure, 2:] = neighbours[start + newer[is_closure, None], far]
            lessons.chances[:, 0] = weight * _ONE_HOT[labels]
            lessons.gains[:, 0] = is_closure
            lessons.retrieved[:] = False
            # Explains away the site's mix of links, so that a topic doesn't stand in for it.
            lessons.offsets[:] = np.log(np.bincount(labels, minlength=len(RELATIONS)) + 0.5)
            found.append(lessons)
        return Lessons.joined(found)

    def taught(
        self, teacher: Reader, searches: tuple[Ints, Ints], chance: np.random.Generator
    ) -> Lessons:
        """Every question with targets like a shortlist's, classed by the teacher.

        `searches` holds the teacher's neighbours and the student's.
        """
        rows = np.arange(len(self.texts))
        originals = rows.copy()
        for start, site in self._sites:
            for newer, older, label in site.linked:
                if label == DUPLICATE:
                    originals[start + newer] = start + older
        lessons, (taught, own) = Lessons.blank(rows), searches

        def among(neighbours: Ints, first: int, last: int) -> Ints:
            found: Ints = neighbours[rows, chance.integers(first, last, len(rows))]
            return found

        lessons.texts[:, 1] = among(taught, 0, 2)
        lessons.texts[:, 2] = among(own, 0, 3)
        lessons.texts[:, 3] = originals[among(taught, 2, 8)]
        lessons.texts[:, 4] = originals[among(own, 3, NEIGHBOURS)]
        question, column = (lessons.texts[:, 1:] != rows[:, None]).nonzero()
        pairs = np.column_stack([question, lessons.texts[question, 1 + column]])
        lessons.chances[question, column] = teacher.chances(pairs)
        return lessons
