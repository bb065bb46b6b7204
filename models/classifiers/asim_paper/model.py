"""ASIM with its published preprocessing, frozen word vectors and schedule."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.classifiers.alignment import Alignment
from models.classifiers.asim_paper.network import PaperNetwork
from models.classifiers.classifier import TextPair
from models.classifiers.pair_model import Parts
from models.classifiers.words.network_model import NetworkModel, padded
from models.classifiers.words.preprocessing import content_words
from models.classifiers.words.vectors import WordVectors
from models.training.job import Job
from models.training.loop import TrainingSetup, run_training

_BATCH, _EPOCHS = 128, 30
_LEARNING_RATE, _LOWEST_RATE = 0.0012, 6e-5
_DECAY, _STEPS_PER_DECAY = 0.95, 2000


class PaperAsim(NetworkModel):
    network: PaperNetwork

    def __init__(self, vectors: WordVectors, classes: int, without: Sequence[str]) -> None:
        self._vectors, self.classes, self._without = vectors, classes, without
        self.network = PaperNetwork(vectors.width, classes, without).eval()

    @classmethod
    def fit(cls, job: Job) -> Self:
        vectors, epochs = job.word_vectors(), job.recipe.epochs or _EPOCHS
        torch.manual_seed(job.recipe.seed)
        model = cls(vectors, job.classes, job.recipe.without)
        network = model.network.to(job.device)
        optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE, fused=True)
        setup = TrainingSetup(network, optimiser, _BATCH, epochs, model.read, model.loss, _rate)
        job.complete(run_training(setup, job.examples, job.recipe.seed, job.monitor(model)), epochs)
        return model

    def ids(self, text: str) -> Tensor:
        return self._vectors.ids(self._vectors.stems(text))

    def run(self, newer: Sequence[Tensor], older: Sequence[Tensor]) -> Tensor:
        return self.network(*self._embedded(newer), *self._embedded(older))

    def chances(self, pairs: Sequence[TextPair]) -> NDArray[np.float64]:
        return self.outputs(pairs).softmax(1).numpy()

    @torch.inference_mode()
    def alignment(self, pair: TextPair, encoder: object) -> Alignment | None:
        if not self.network.attention:
            return None
        x, y = (self.network.encode(*self._embedded([self.ids(text)])) for text in pair)
        scores = self.network.attention.scores(x, y)[0].cpu().double().numpy()
        newer, older = (content_words(text, self._vectors.stop_words) for text in pair)
        return Alignment.of_pieces(newer, older, scores)

    def parts(self) -> Parts:
        settings = {"classes": self.classes, "without": self._without}
        return self._vectors.added_to(Parts(settings, self.network.state_dict()))

    @classmethod
    def from_parts(cls, parts: Parts, device: torch.device) -> Self:
        model = cls(WordVectors.taken_from(parts), **parts.settings)
        model.network.to(device).load_state_dict(parts.tensors)
        return model

    def _embedded(self, rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        ids, mask = padded(rows)
        return self._vectors[ids].to(self.device), mask.to(self.device)


def _rate(step: int) -> float:
    return max(_DECAY ** (step // _STEPS_PER_DECAY), _LOWEST_RATE / _LEARNING_RATE)
