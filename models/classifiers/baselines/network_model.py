"""What the networks that read word ids share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from models import batching
from models.classifiers.classifier import Example, TextPair
from models.classifiers.loop import Inputs, TrainingSetup, load_weights, run_training, weights_of
from models.classifiers.pair_model import Job, WordModel
from models.classifiers.parts import Parts
from models.classifiers.words.vectors import WordVectors

_BATCH = 32


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Ids and their mask. An empty row becomes one unknown word."""
    return batching.padded([row if len(row) else row.new_zeros(1) for row in rows])


class NetworkModel(WordModel):
    network: nn.Module
    batch: int
    epochs: int
    learning_rate: float

    @abstractmethod
    def ids(self, text: str) -> Tensor: ...

    @abstractmethod
    def run(self, newer: Sequence[Tensor], older: Sequence[Tensor]) -> Tensor:
        """The network's outputs, a row for each pair."""

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def rate(self, step: int) -> float:
        """Multiplies the learning rate."""
        return 1

    def validate(self, job: Job) -> float:
        return job.accuracy(self)

    def trained(self, job: Job) -> Self:
        def read(examples: Sequence[Example]) -> Inputs:
            return self._inputs(example.texts for example in examples)

        network, epochs = self.network.to(job.device), job.recipe.epochs or self.epochs
        optimiser = torch.optim.Adam(network.parameters(), self.learning_rate, fused=True)
        setup = TrainingSetup(network, optimiser, self.batch, epochs, read, self.loss, self.rate)
        monitor = job.monitor(lambda: self.validate(job))
        job.complete(run_training(setup, job.examples, job.recipe.seed, monitor), epochs)
        return self

    def loss(self, batch: Sequence[Example], inputs: Inputs) -> Tensor:
        targets = torch.tensor([one.target(self.classes) for one in batch], device=self.device)
        return cross_entropy(self.run_on([one.texts for one in batch], inputs), targets)

    def run_on(self, pairs: Sequence[TextPair], inputs: Inputs) -> Tensor:
        return self.run([inputs[text] for text, _ in pairs], [inputs[text] for _, text in pairs])

    @torch.inference_mode()
    def outputs(self, pairs: Sequence[TextPair]) -> Tensor:
        inputs = self._inputs(pairs)
        order = torch.tensor([max(len(inputs[text]) for text in pair) for pair in pairs]).argsort()
        found = [self.run_on([pairs[row] for row in rows], inputs) for rows in order.split(_BATCH)]
        return torch.cat(found).cpu().double()[order.argsort()]

    def _inputs(self, pairs: Iterable[TextPair]) -> Inputs:
        return {text: self.ids(text) for text in {text for pair in pairs for text in pair}}


class VectorModel(NetworkModel):
    """One that reads frozen word vectors. `settings` are its constructor's other arguments."""

    def __init__(self, vectors: WordVectors, **settings: Any) -> None:
        self.vectors, self.settings, self.classes = vectors, settings, settings["classes"]

    def embedded(self, rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        ids, mask = padded(rows)
        return self.vectors[ids].to(self.device), mask.to(self.device)

    def chances(self, pairs: Sequence[TextPair]) -> NDArray[np.float64]:
        return self.outputs(pairs).softmax(1).numpy()

    def parts(self) -> Parts:
        return self.vectors.added_to(Parts(self.settings, weights_of(self.network)))

    @classmethod
    def from_parts(cls, parts: Parts, device: str) -> Self:
        model = cls(WordVectors.taken_from(parts), **parts.settings)
        load_weights(model.network.to(device), parts.arrays)
        return model
