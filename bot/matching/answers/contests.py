"""The answers among which a batch must choose, laid out with a row for each passage."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from bot.domain import Answer
from bot.matching.rows import Ints
from bot.matching.words import stems
from models.caching import BoundedCache
from models.text.passages import Passage, passages, to_embed

_PERSONS = re.compile(r"\b(?:(i|me|my)|your?)\b", re.IGNORECASE)


class Contest(NamedTuple):
    """Among the answers of one target, for one question."""

    query: int  # the question's place in the batch
    target: int
    answers: Sequence[Answer]  # oldest first


class Reading(NamedTuple):
    """Of an answer's text."""

    passages: tuple[Passage, ...]
    stems: list[tuple[str, ...]]  # of each
    embedded: list[int]  # their places, in the order of their vectors
    # From -1 for an answer that only tells the reader what to do, to 1.
    story: float


# The same originals are shortlisted again and again.
_readings: BoundedCache[str, Reading] = BoundedCache(
    32 << 20, lambda one: sum(400 + 3 * len(passage.text) for passage in one.passages)
)


class Entries:
    """An *entry* is an answer in a contest, if it has any text. They follow the contests."""

    def __init__(self, contests: Sequence[Contest]) -> None:
        every = [(number, one) for number, each in enumerate(contests) for one in each.answers]
        readings = _readings.fetch([one.body for _, one in every], lambda new: [*map(_read, new)])
        kept = [both for both, one in zip(every, readings, strict=True) if one.passages]
        self.contests = contests
        # For each entry.
        self.contest: Ints = np.array([number for number, _ in kept], np.int64)
        self.answers = [one for _, one in kept]
        self.readings = [one for one in readings if one.passages]
        # The row of each entry's first passage, and then the number of rows.
        self.starts = [*accumulate((len(one.passages) for one in self.readings), initial=0)]
        # For each passage, its entry.
        self.of_passage: Ints = np.arange(len(kept)).repeat(np.diff(self.starts))


def _read(body: str) -> Reading:
    found = passages(body)
    persons = _PERSONS.findall(" ".join(one.text for one in found if not one.is_code))
    story = sum(1 if is_first else -1 for is_first in persons) / (len(persons) + 2)
    return Reading(found, [(*stems(one.text),) for one in found], to_embed(found), story)
