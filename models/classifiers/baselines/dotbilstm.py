"""Shirani et al.'s DotBiLSTM: inner products between two units' separately encoded parts."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.classifiers.asim.layers import BiLSTM
from models.classifiers.baselines.network_model import NetworkModel, padded
from models.classifiers.classifier import TextPair
from models.classifiers.loop import TrainingSetup, run_training
from models.classifiers.pair_model import Job, Parts
from models.classifiers.words.preprocessing import most_parts, unit_parts
from models.classifiers.words.vectors import WordVectors

_UNITS, _HIDDEN, _DROPOUT = 128, 50, 0.2
_BATCH, _EPOCHS, _LEARNING_RATE = 64, 25, 0.001
# By the number of parts, how they share 250 tokens.
_LIMITS = {1: [250], 2: [20, 230], 3: [20, 70, 160]}


class DotNetwork(nn.Module):
    def __init__(self, width: int, parts: int, classes: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        self.lstm = BiLSTM(width, _UNITS)
        self.classify = nn.Sequential(
            nn.Linear(parts**2, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, classes)
        )

    def encode(self, words: Tensor, mask: Tensor) -> Tensor:  # [B, n, width] -> [B, 2 × units]
        """Each direction's last state."""
        states, rows = self.lstm(self.dropout(words), mask), torch.arange(len(words))
        return torch.cat([states[rows, mask.sum(1) - 1, :_UNITS], states[:, 0, _UNITS:]], dim=-1)

    def forward(self, newer: Tensor, older: Tensor) -> Tensor:  # 2 × [B, parts, k] -> [B, classes]
        return self.classify((newer @ older.transpose(1, 2)).flatten(1) / math.sqrt(_HIDDEN))


class DotBiLstm(NetworkModel):
    network: DotNetwork

    def __init__(self, vectors: WordVectors, parts: int, classes: int) -> None:
        self._vectors, self._parts, self.classes = vectors, parts, classes
        self.network = DotNetwork(vectors.width, parts, classes).eval()

    @classmethod
    def fit(cls, job: Job) -> Self:
        vectors, epochs = job.word_vectors(), job.recipe.epochs or _EPOCHS
        torch.manual_seed(job.recipe.seed)
        model = cls(vectors, most_parts(job.examples), job.classes)
        network = model.network.to(job.device)
        optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE, fused=True)
        setup = TrainingSetup(network, optimiser, _BATCH, epochs, model.read, model.loss)
        job.complete(run_training(setup, job.examples, job.recipe.seed, job.monitor(model)), epochs)
        return model

    def ids(self, text: str) -> Tensor:  # [tokens, 2]: each one's id, and its part
        parts = zip(unit_parts(text, self._parts), _LIMITS[self._parts], strict=True)
        found = [self._vectors.ids(self._vectors.stems(part, limit)) for part, limit in parts]
        owners = [torch.full_like(ids, number) for number, ids in enumerate(found)]
        return torch.column_stack([torch.cat(found), torch.cat(owners)])

    def run(self, newer: Sequence[Tensor], older: Sequence[Tensor]) -> Tensor:
        encoded = []
        for part in range(self._parts):
            ids, mask = padded([unit[unit[:, 1] == part, 0] for unit in (*newer, *older)])
            words = self._vectors[ids].to(self.device)
            encoded.append(self.network.encode(words, mask.to(self.device)))
        return self.network(*torch.stack(encoded, dim=1).chunk(2))

    def chances(self, pairs: Sequence[TextPair]) -> NDArray[np.float64]:
        return self.outputs(pairs).softmax(1).numpy()

    def parts(self) -> Parts:
        settings = {"parts": self._parts, "classes": self.classes}
        return self._vectors.added_to(Parts(settings, self.network.state_dict()))

    @classmethod
    def from_parts(cls, parts: Parts, device: torch.device) -> Self:
        model = cls(WordVectors.taken_from(parts), **parts.settings)
        model.network.to(device).load_state_dict(parts.tensors)
        return model
