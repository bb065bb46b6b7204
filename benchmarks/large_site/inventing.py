"""Makes up a site's posts, links and vectors. None of it means anything.

A site of any size gets 100 questions a day, so a larger one is an older one. The shares are roughly
Ask Ubuntu's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bot.domain import DAY, HOUR, Answer, Link, LinkKind, Question, timestamp
from models.text.rare_tokens import RareTokens

END = timestamp("2025-07-01")
SECONDS_APART = DAY // 100
_BATCH = 2000
# Shares of all questions.
_DUPLICATES, _CLOSED_OTHERWISE, _DELETED = 0.11, 0.04, 0.02
_LINKING, _WITH_A_CODE = 0.25, 0.12
# One question in this many can be an original. It is answered, and stays open.
_ORIGINAL_EVERY = 10
_TITLE_WORDS, _BODY_WORDS, _ANSWER_WORDS = 6, 110, 80
_WORDS, _TAGS, _CODES, _TOPICS, WIDTH = 40_000, 500, 4096, 1000, 384

Ints = NDArray[np.int64]
Places = TypeVar("Places", int, Ints)


@dataclass
class Batch:
    """The arrays have a row for each question."""

    # Each one's best target, which is its original if it is a duplicate. 0 for the very first.
    targets: Ints
    is_duplicate: NDArray[np.bool_]
    whole_vectors: NDArray[np.float32]
    title_vectors: NDArray[np.float32]
    questions: list[Question] = field(default_factory=list)
    tokens: list[RareTokens] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)


def id_at(place: Places) -> Places:
    """Each question leaves room for the ids of two answers."""
    return 3 * place + 1


class Inventor:
    def __init__(self, size: int) -> None:
        self._size, self._random = size, np.random.default_rng(0)
        syllables = ["".join(letters) for letters in product("bdfgklmnprstvz", "aeiou")]
        short, long = (["".join(some) for some in product(syllables, repeat=n)] for n in (2, 3))
        words = [*self._random.permutation(short), *self._random.permutation(long)[:_WORDS]]
        self._words = np.array([str(word) for word in words[:_WORDS]], object)
        self._centres = self._random.standard_normal((_TOPICS, WIDTH), np.float32)

    def batches(self) -> Iterator[Batch]:
        """Oldest first."""
        for start in range(0, self._size, _BATCH):
            yield self._batch(np.arange(start, min(start + _BATCH, self._size)))

    def _batch(self, places: Ints) -> Batch:
        random, count = self._random, len(places)
        can_be_original = places % _ORIGINAL_EVERY == 0
        fate = np.where(can_be_original, 1, random.random(count) * (1 - 1 / _ORIGINAL_EVERY))
        # The earliest originals draw the most duplicates, and go on drawing them.
        earlier = (places - 1).clip(0) * random.random(count) ** 3
        originals = earlier.astype(int) // _ORIGINAL_EVERY * _ORIGINAL_EVERY
        is_duplicate = fate < _DUPLICATES
        topics = np.where(is_duplicate, originals, places) * 2_654_435_761 // 1024 % _TOPICS
        batch = Batch(
            np.where(places > 0, id_at(originals), 0),
            is_duplicate,
            self._vectors(topics),
            self._vectors(topics),
        )
        dates = END - (self._size - places) * SECONDS_APART
        self._add_questions(batch, id_at(places), dates, topics, fate)
        answers = np.maximum(random.integers(0, 3, count), can_be_original) * ~is_duplicate
        self._add_answers(batch, answers)
        linked = id_at((places * random.random(count) ** 2).astype(int))
        self._add_links(batch, np.where(random.random(count) < _LINKING, linked, 0))
        return batch

    def _add_questions(
        self, batch: Batch, ids: Ints, dates: Ints, topics: Ints, fate: NDArray[np.float64]
    ) -> None:
        count, words = len(ids), self._words
        is_closed = fate < _DUPLICATES + _CLOSED_OTHERWISE
        is_deleted = ~is_closed & (fate < _DUPLICATES + _CLOSED_OTHERWISE + _DELETED)
        subjects = words[_TAGS + 2 * topics[:, None] + (0, 1)]
        titles = np.hstack([subjects, words[self._zipf(_WORDS, count, _TITLE_WORDS)]])
        bodies = words[self._zipf(_WORDS, count, _BODY_WORDS)]
        tags, files = words[self._zipf(_TAGS, count, 3)], words[self._zipf(_WORDS, count, 3)]
        codes = np.where(self._random.random(count) < _WITH_A_CODE, self._zipf(_CODES, count), 0)
        columns = ids, dates, titles, bodies, tags, files, codes, is_closed, is_deleted
        for id_, date, title, body, tagged, named, number, closed, deleted in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            names, code = [f"{name}.conf" for name in named], [f"8007{number:04x}"] * bool(number)
            quoted = " ".join([*names, *(f"error 0x{one}" for one in code)])
            ended_at = min(date + HOUR, END)
            batch.tokens.append(RareTokens(frozenset(names + code), frozenset(code)))
            batch.questions.append(
                Question(
                    *(id_, date, " ".join(title), f"<p>{' '.join(body)} <code>{quoted}</code></p>"),
                    tags=tuple(dict.fromkeys(tagged)),
                    license="CC BY-SA 4.0",
                    closed_at=ended_at if closed else None,
                    deleted_at=ended_at if deleted else None,
                )
            )

    def _add_answers(self, batch: Batch, counts: Ints) -> None:
        drawn = self._words[self._zipf(_WORDS, 64, _ANSWER_WORDS)]
        bodies = [f"<p>{' '.join(words)}</p>" for words in drawn.tolist()]
        batch.answers = [
            Answer(one.id + number, one.id, one.created_at + 60, bodies[(one.id + number) % 64])
            for one, count in zip(batch.questions, counts.tolist(), strict=True)
            for number in range(1, count + 1)
        ]

    def _add_links(self, batch: Batch, linked: Ints) -> None:
        columns = batch.targets.tolist(), batch.is_duplicate.tolist(), linked.tolist()
        for one, original, is_duplicate, other in zip(batch.questions, *columns, strict=True):
            if is_duplicate and one.closed_at:
                batch.links.append(Link(one.id, original, LinkKind.DUPLICATE, one.closed_at))
            if other not in (0, one.id):
                batch.links.append(Link(one.id, other, LinkKind.LINKED, one.created_at))

    def _vectors(self, topics: Ints) -> NDArray[np.float32]:
        noise = self._random.random((len(topics), WIDTH), np.float32) - 0.5
        near = self._centres[topics] + 3 * noise
        return np.asarray(near / np.linalg.norm(near, axis=1, keepdims=True), np.float32)

    def _zipf(self, choices: int, *shape: int) -> Ints:
        """Numbers below `choices`, of which the nth is drawn about 1/n as often as the first."""
        drawn = np.exp(np.log(choices + 1) * self._random.random(shape))
        return np.minimum(drawn.astype(np.int64), choices) - 1
