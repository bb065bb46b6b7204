"""All that a model is fitted from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch

from models.classifiers.classifier import Example, classified
from models.classifiers.kinds import KINDS, Recipe
from models.classifiers.pair_model import Embedder, PairModel
from models.pairs import DUPLICATE
from models.training.loop import Monitor

if TYPE_CHECKING:
    from models.classifiers.words.vectors import WordVectors


class Progress(Protocol):
    def say(self, message: str) -> None: ...

    def task(
        self, description: str, total: int
    ) -> AbstractContextManager[Callable[[int], object]]: ...


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    examples: Sequence[Example]
    validation: Sequence[Example]
    # How many classes the data tells apart.
    data_classes: int
    checkpoint: Path
    device: torch.device
    progress: Progress
    embedder: Callable[[], Embedder]
    word_vectors: "Callable[[], WordVectors]"
    # A trained model of any kind, for a kind that can go on from it.
    base: PairModel | None = None
    # Whether the model will class a site's shortlists, and not only pairs like these.
    for_site: bool = False

    @property
    def classes(self) -> int:
        most = KINDS[self.recipe.kind].most_classes
        return min(self.recipe.classes or most, self.data_classes, most)

    def monitor(self, model: PairModel) -> Monitor:
        """Validates by accuracy over the model's own classes."""

        def accuracy() -> float:
            said = classified(model.classifier(self.embedder), self.validation).argmax(1)
            truth = [one.target(self.classes) for one in self.validation]
            return float(np.mean(said.clip(max=self.classes - 1) == truth))

        return self.monitor_by(accuracy)

    def monitor_by(self, validate: Callable[[], float]) -> Monitor:
        scored = validate if self.validation else None
        return Monitor(scored, self.recipe.patience, self.checkpoint, self.progress.say)

    def complete(self, counts: Iterator[int], epochs: int) -> None:
        """Runs a training loop to its end, showing progress."""
        description = f"Training {self.recipe.label} on {len(self.examples):,} pairs"
        with self.progress.task(description, epochs * len(self.examples)) as advance:
            for count in counts:
                advance(count)

    def each(self, description: str) -> Iterator[Example]:
        with self.progress.task(description, len(self.examples)) as advance:
            for example in self.examples:
                yield example
                advance(1)


def are_duplicates(examples: Sequence[Example]) -> np.typing.NDArray[np.bool_]:
    return np.array([one.label == DUPLICATE for one in examples])
