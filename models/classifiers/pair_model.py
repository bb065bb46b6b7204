"""What every kind of model can do, and what it is given to be fitted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from models.classifiers.alignment import Alignment
from models.classifiers.classifier import Classifier, Example, TextPair, classified, four_columns
from models.classifiers.kinds import KINDS, Recipe
from models.classifiers.monitor import Monitor, Progress
from models.classifiers.parts import Parts
from models.encoder.network import States
from models.pairs import DUPLICATE, RELATIONS

if TYPE_CHECKING:
    from models.classifiers.words.vectors import WordVectors
    from models.encoder.sentence_encoder import SentenceEncoder


class Embedder(Protocol):
    def token_states(self, texts: Sequence[str], max_tokens: int) -> list[States]:
        """One [tokens, width] array for each text, with at least one token."""
        ...


class PairModel(ABC):
    """To add a kind, subclass this or `WordModel`, and name the class in `kinds.KINDS`.

    The encoder is passed as a function, since it is slow to load and few models call it.
    """

    classes = 2
    # Then it works only with the encoder that it was fitted for.
    reads_encoder = True
    # Whether `training.epochs` applies where the recipe names none.
    follows_epochs_setting = False
    # Beyond this many pairs it is trained only when it is asked for alone.
    most_pairs_among_rivals = math.inf

    @classmethod
    @abstractmethod
    def fit(cls, job: "Job") -> Self: ...

    @abstractmethod
    def parts(self) -> Parts: ...

    @classmethod
    @abstractmethod
    def from_parts(cls, parts: Parts, device: str) -> Self: ...

    @abstractmethod
    def classifier(self, embedder: Callable[[], Embedder]) -> Classifier: ...

    def alignment(
        self, pair: TextPair, encoder: "Callable[[], SentenceEncoder]"
    ) -> Alignment | None:
        """None for a model without attention."""
        return None


class WordModel(PairModel):
    """A model that reads words by itself, with no encoder."""

    reads_encoder = False

    @abstractmethod
    def chances(self, pairs: Sequence[TextPair]) -> NDArray[np.float64]:
        """[pairs, classes], for one pair or more."""

    def classifier(self, embedder: object) -> Classifier:
        return self

    def probabilities(self, pairs: Sequence[TextPair], retrieved: bool) -> NDArray[np.float64]:
        return four_columns(self.chances(pairs)) if pairs else np.empty((0, len(RELATIONS)))


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    examples: Sequence[Example]
    validation: Sequence[Example]
    # How many classes the data tells apart.
    data_classes: int
    checkpoint: Path
    device: str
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

    def accuracy(self, model: PairModel) -> float:
        """On validation, over the model's own classes."""
        said = classified(model.classifier(self.embedder), self.validation).argmax(1)
        truth = [one.target(self.classes) for one in self.validation]
        return float(np.mean(said.clip(max=self.classes - 1) == truth))

    def monitor(self, validate: Callable[[], float]) -> Monitor:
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


def model_class(kind: str) -> type[PairModel]:
    found: type[PairModel] = getattr(import_module(KINDS[kind].module), KINDS[kind].name)
    return found
