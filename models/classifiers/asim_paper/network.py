"""ASIM as Pei et al. (MSR 2021) published it, and their ablations."""

from collections.abc import Collection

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
