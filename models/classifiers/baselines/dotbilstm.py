"""Shirani et al.'s DotBiLSTM: inner products between two units' separately encoded parts."""

import math
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from models.classifiers.asim.layers import BiLSTM
from models.classifiers.baselines.network_model import VectorModel
from models.classifiers.pair_model import Job
from models.classifiers.words.preprocessing import most_parts, unit_parts
from models.classifiers.words.vectors import WordVectors

_UNITS, _HIDDEN, _DROPOUT = 128, 50, 0.2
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


class DotBiLstm(VectorModel):
    network: DotNetwork
    batch, epochs, learning_rate = 64, 25, 0.001

    def __init__(self, vectors: WordVectors, parts: int, classes: int) -> None:
        super().__init__(vectors, parts=parts, classes=classes)
        self._parts = parts
        self.network = DotNetwork(vectors.width, parts, classes).eval()

    @classmethod
    def fit(cls, job: Job) -> Self:
        torch.manual_seed(job.recipe.seed)
        return cls(job.word_vectors(), most_parts(job.examples), job.classes).trained(job)

    def ids(self, text: str) -> Tensor:  # [tokens, 2]: each one's id, and its part
        parts = zip(unit_parts(text, self._parts), _LIMITS[self._parts], strict=True)
        found = [self.vectors.ids(self.vectors.stems(part, limit)) for part, limit in parts]
        owners = [torch.full_like(ids, number) for number, ids in enumerate(found)]
        return torch.column_stack([torch.cat(found), torch.cat(owners)])

    def run(self, newer: Sequence[Tensor], older: Sequence[Tensor]) -> Tensor:
        encoded = []
        for part in range(self._parts):
            ids = [unit[unit[:, 1] == part, 0] for unit in (*newer, *older)]
            encoded.append(self.network.encode(*self.embedded(ids)))
        return self.network(*torch.stack(encoded, dim=1).chunk(2))
