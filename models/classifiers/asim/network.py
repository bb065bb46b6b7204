"""ASIM: how two knowledge units are related, from their frozen token vectors."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.classifiers.asim.layers import (
    Attention,
    BiLSTM,
    Fusion,
    MatchingComposition,
    Prediction,
    WordEmbedding,
    shortcut,
)
from models.classifiers.asim.similarity import TOKEN_FEATURES, Similarity


@dataclass(frozen=True)
class Shape:
    """The paper's is `Shape(300, narrowed=None, units=200)`."""

    width: int
    narrowed: int | None = 64
    units: int = 48
    classes: int = 4
    dropout: float = 0.2


class Logits(NamedTuple):
    """The answer is the sum of the two. Training keeps the second small."""

    general: Tensor  # [B, C], from cosines alone
    learned: Tensor  # [B, C], from the paper's layers


class Asim(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        units, dropout = shape.units, shape.dropout
        embedded = shape.narrowed or shape.width
        composed = units + embedded + TOKEN_FEATURES
        self.word_embedding = WordEmbedding(shape.width, shape.narrowed, dropout)
        self.input_encoding = BiLSTM(embedded, units)
        self.attention = Attention()
        self.fusion = Fusion(embedded + 2 * units, units, dropout)
        self.matching_composition = MatchingComposition(composed, units, dropout)
        self.prediction = Prediction(composed + 2 * units, units, shape.classes, dropout)
        self.similarity = Similarity(shape.classes)
        # A search returns only pairs that look alike, so among those, looking alike means less.
        self.retrieved_bias = nn.Parameter(torch.zeros(shape.classes))

    def forward(
        self,
        newer: Tensor,  # [B, n, width]
        newer_mask: Tensor,  # [B, n]
        older: Tensor,  # [B, m, width]
        older_mask: Tensor,  # [B, m]
        retrieved: Tensor,  # [B], true where a search proposed the pair
    ) -> Logits:
        masks = newer_mask, older_mask
        general, x_cosines, y_cosines = self.similarity(newer, older, *masks)
        x_words, y_words = self.word_embedding(newer), self.word_embedding(older)
        x = shortcut(x_words, self.input_encoding(x_words, newer_mask))
        y = shortcut(y_words, self.input_encoding(y_words, older_mask))
        x_aligned, y_aligned = self.attention(x, y, *masks)
        x = shortcut(self.fusion(x, x_aligned), x_words, x_cosines)
        y = shortcut(self.fusion(y, y_aligned), y_words, y_cosines)
        x, y = self.matching_composition(x, newer_mask), self.matching_composition(y, older_mask)
        general = general + retrieved.unsqueeze(-1) * self.retrieved_bias
        return Logits(general, self.prediction(x, y, *masks))

    def attention_scores(self, newer: Tensor, older: Tensor) -> Tensor:
        """One pair's, before the softmax: [n, width], [m, width] -> [n, m]."""

        def encoded(tokens: Tensor) -> Tensor:
            words = self.word_embedding(tokens.unsqueeze(0))
            mask = words.new_ones(words.shape[:2], dtype=torch.bool)
            return shortcut(words, self.input_encoding(words, mask))

        return self.attention.scores(encoded(newer), encoded(older))[0]
