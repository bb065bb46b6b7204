"""What every kind of model can do: be fitted, kept, and asked about pairs."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch import Tensor

from models.classifiers.alignment import Alignment
from models.classifiers.classifier import Classifier, Example, TextPair, classified, four_columns
from models.classifiers.kinds import KINDS, Recipe
from models.classifiers.loop import Monitor
from models.manifest import Manifest
from models.pairs import DUPLICATE, RELATIONS

if TYPE_CHECKING:
    from models.encoder.sentence_encoder import SentenceEncoder

    pass

_SETTINGS, _TENSORS = "classifier.json", "classifier.safetensors"


class Embedder(Protocol):
    def token_states(self, texts: Sequence[str], max_tokens: int) -> list[Tensor]:
        """One [tokens, width] tensor for each text, with at least one token."""
        ...


@dataclass(frozen=True)
class Parts:
    """A model as JSON values and tensors, so that loading one can run no code."""

    settings: dict[str, Any]
    tensors: dict[str, Tensor]

    def save(self, folder: Path) -> None:
        (folder / _SETTINGS).write_text(json.dumps(self.settings) + "\n")
        save_tensors(self.tensors, folder / _TENSORS)

    @classmethod
    def load(cls, folder: Path) -> "Parts":
        return cls(json.loads((folder / _SETTINGS).read_bytes()), load_tensors(folder / _TENSORS))


def load_tensors(file: Path) -> dict[str, Tensor]:
    # Not mapped into memory, where copying another file over it would kill the process by SIGBUS.
    return load(file.read_bytes())


def save_tensors(tensors: dict[str, Tensor], file: Path) -> None:
    # On a GPU an LSTM's weights share one buffer, which safetensors refuses.
    file.write_bytes(save({name: one.cpu().contiguous().clone() for name, one in tensors.items()}))


class PairModel(ABC):
    """To add a kind, subclass this or `WordModel`, and name the class in `kinds.KINDS`.

    The encoder is passed as a function, since it is slow to load and few models call it.
    """

    classes = 2
    # Then it works only with the encoder that it was fitted for.
    reads_encoder = True
    # If not, and it is the only kind trained on a site, it also learns from the latest pairs.
    needs_validation = True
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
    def from_parts(cls, parts: Parts, device: torch.device) -> Self: ...

    @abstractmethod
    def classifier(self, embedder: Callable[[], Embedder]) -> Classifier: ...

    def alignment(
        self, pair: TextPair, encoder: "Callable[[], SentenceEncoder]"
    ) -> Alignment | None:
        """None for a model without attention."""
        return None

    def manifest_fields(self) -> dict[str, Any]:
        """What a version's manifest says of this model, beyond its recipe."""
        return {}

    def save_in_version(self, folder: Path) -> None:
        self.parts().save(folder)

    @classmethod
    def parts_in_version(cls, folder: Path, manifest: Manifest) -> Parts:
        return Parts.load(folder)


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
