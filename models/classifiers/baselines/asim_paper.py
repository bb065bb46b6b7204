"""ASIM with its published preprocessing, frozen word vectors and schedule."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.classifiers.alignment import Alignment
from models.classifiers.asim.layers import (
    Attention,
    BiLSTM,
    Fusion,
    MatchingComposition,
    Prediction,
    WordEmbedding,
    shortcut,
)
from models.classifiers.baselines.network_model import NetworkModel, padded
from models.classifiers.classifier import TextPair
from models.classifiers.loop import TrainingSetup, run_training
from models.classifiers.pair_model import Job, Parts
from models.classifiers.words.preprocessing import content_words
from models.classifiers.words.vectors import WordVectors

UNITS, DROPOUT = 200, 0.2


class PaperNetwork(nn.Module):
    """`without` names what is removed.

    Without `fusion`, each word is simply joined with what it attends to. `shortcuts` are the two
    that carry the embedding past the attention layer. Both go when `attention` does.
    """

    def __init__(self, width: int, classes: int, without: Collection[str]) -> None:
        super().__init__()
        attends = "attention" not in without
        self._has_shortcuts = attends and "shortcuts" not in without
        carried = width if self._has_shortcuts else 0
        encoded = carried + 2 * UNITS
        self.word_embedding = WordEmbedding(width, None, DROPOUT)
        self.input_encoding = BiLSTM(width, UNITS)
        self.attention = Attention() if attends else None
        fuses = attends and "fusion" not in without
        self.fusion = Fusion(encoded, UNITS, DROPOUT, view_dropout=DROPOUT) if fuses else None
        composed = carried + (UNITS if fuses else 2 * encoded if attends else encoded)
        self.matching_composition = MatchingComposition(composed, UNITS, DROPOUT)
        self.prediction = Prediction(composed + 2 * UNITS, UNITS, classes, DROPOUT)

    def forward(
        self,
        newer: Tensor,  # [B, n, width]
        newer_mask: Tensor,  # [B, n]
        older: Tensor,  # [B, m, width]
        older_mask: Tensor,  # [B, m]
    ) -> Tensor:  # [B, classes]
        x_words, y_words = self.word_embedding(newer), self.word_embedding(older)
        x, y = self.encode(x_words, newer_mask), self.encode(y_words, older_mask)
        if self.attention:
            x_aligned, y_aligned = self.attention(x, y, newer_mask, older_mask)
            fuse = self.fusion or shortcut
            x, y = fuse(x, x_aligned), fuse(y, y_aligned)
        if self._has_shortcuts:
            x, y = shortcut(x, x_words), shortcut(y, y_words)
        x, y = self.matching_composition(x, newer_mask), self.matching_composition(y, older_mask)
        return self.prediction(x, y, newer_mask, older_mask)

    def encode(self, words: Tensor, mask: Tensor) -> Tensor:  # -> what attention compares
        encoded = self.input_encoding(words, mask)
        return shortcut(words, encoded) if self._has_shortcuts else encoded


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
