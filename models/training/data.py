"""Examples to fit on and to validate with, and ways to divide them."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from models.classifiers.classifier import Example
from models.errors import BadInput
from models.pairs import DUPLICATE

_VALIDATION_SHARE, _MOST_IN_VALIDATION = 0.1, 10_000
_FEWEST_OF_EACH = 2


@dataclass(frozen=True)
class TrainingData:
    examples: Sequence[Example]
    validation: Sequence[Example]
    classes: int
    # A site's own text, for word vectors. Without it they are learned from the examples.
    site_text: Callable[[], Iterable[str]] | None = None

    def __post_init__(self) -> None:
        duplicates = sum(one.label == DUPLICATE for one in self.examples)
        if min(duplicates, others := len(self.examples) - duplicates) < _FEWEST_OF_EACH:
            raise BadInput(
                f"Training needs duplicates and other pairs, and has {duplicates:,} and {others:,}."
                " Give it more of both."
            )

    @classmethod
    def divided(cls, examples: Sequence[Example], classes: int, seed: int) -> "TrainingData":
        """A random tenth of each class validates."""
        return cls._cut(shuffled_classes(examples, seed), classes)

    @classmethod
    def latest_validating(cls, oldest_first: Sequence[Example], classes: int) -> "TrainingData":
        """The latest tenth of each class validates."""
        return cls._cut([group[::-1] for group in _by_class(oldest_first)], classes)

    @classmethod
    def _cut(cls, groups: Sequence[list[Example]], classes: int) -> "TrainingData":
        share = min(_VALIDATION_SHARE, _MOST_IN_VALIDATION / sum(map(len, groups)))
        training, validation = [], []
        for group in groups:
            count = round(share * len(group))
            validation += group[:count]
            training += group[count:]
        return cls(training, validation, classes)

    def corpus(self) -> Iterable[str]:
        if self.site_text:
            return self.site_text()
        return dict.fromkeys(text for one in self.examples for text in one.texts)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.blake2b(f"{self.classes} {len(self.examples)}".encode(), digest_size=8)
        for one in (*self.examples, *self.validation):
            described = "\0".join((*one.texts, f"{one.label} {one.site} {one.retrieved}\0"))
            digest.update(described.encode(errors="replace"))
        return digest.hexdigest()


def shuffled_classes(examples: Iterable[Example], seed: int) -> list[list[Example]]:
    chance = random.Random(seed)
    return [chance.sample(group, len(group)) for group in _by_class(examples)]


def _by_class(examples: Iterable[Example]) -> list[list[Example]]:
    groups = defaultdict(list)
    for example in examples:
        groups[example.label].append(example)
    return [group for _, group in sorted(groups.items())]
