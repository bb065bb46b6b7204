"""ASIM as Pei et al. (MSR 2021) published and trained it, and their ablations."""

from collections.abc import Collection, Sequence
from typing import Self

import torch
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
from models.classifiers.baselines.network_model import VectorModel
from models.classifiers.classifier import TextPair
from models.classifiers.pair_model import Job
from models.classifiers.words.preprocessing import content_words
from models.classifiers.words.vectors import WordVectors

UNITS, DROPOUT = 200, 0.2
_DECAY, _STEPS_PER_DECAY, _LOWEST_RATE = 0.95, 2000, 6e-5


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


class PaperAsim(VectorModel):
    network: PaperNetwork
    batch, epochs, learning_rate = 128, 30, 0.0012

    def __init__(self, vectors: WordVectors, classes: int, without: Sequence[str]) -> None:
        super().__init__(vectors, classes=classes, without=without)
        self.network = PaperNetwork(vectors.width, classes, without).eval()

    @classmethod
    def fit(cls, job: Job) -> Self:
        torch.manual_seed(job.recipe.seed)
        return cls(job.word_vectors(), job.classes, job.recipe.without).trained(job)

    def rate(self, step: int) -> float:
        return max(_DECAY ** (step // _STEPS_PER_DECAY), _LOWEST_RATE / self.learning_rate)

    def ids(self, text: str) -> Tensor:
        return self.vectors.ids(self.vectors.stems(text))

    def run(self, newer: Sequence[Tensor], older: Sequence[Tensor]) -> Tensor:
        return self.network(*self.embedded(newer), *self.embedded(older))

    @torch.inference_mode()
    def alignment(self, pair: TextPair, encoder: object) -> Alignment | None:
        if not self.network.attention:
            return None
        x, y = (self.network.encode(*self.embedded([self.ids(text)])) for text in pair)
        scores = self.network.attention.scores(x, y)[0].cpu().double().numpy()
        newer, older = (content_words(text, self.vectors.stop_words) for text in pair)
        return Alignment.of_pieces(newer, older, scores)
