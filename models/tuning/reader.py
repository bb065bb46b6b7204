"""An encoder that can be tuned, with ASIM on top, over a fixed list of texts."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from models.asim.model import MAX_TOKENS
from models.asim.network import Asim, Logits, Shape
from models.devices import mixed_precision
from models.low_rank import make_tunable

Ints = NDArray[np.int64]

_AT_ONCE = 1024


class Reader(nn.Module):
    """A text is named by its row in `texts`."""

    def __init__(self, encoder: str, texts: Sequence[str], rank: int, device: torch.device) -> None:
        super().__init__()
        tokenizer = AutoTokenizer.from_pretrained(encoder)
        ids = tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS)["input_ids"]
        self.lengths: Ints = np.array([len(row) for row in ids])
        table = np.full((len(ids), MAX_TOKENS), tokenizer.pad_token_id, np.int32)
        table[np.arange(MAX_TOKENS) < self.lengths[:, None]] = np.concatenate(ids)
        self._tokens, self.device = table, device
        self.encoder = AutoModel.from_pretrained(encoder).float()
        make_tunable(self.encoder, rank)
        self.asim = Asim(Shape(self.encoder.config.hidden_size))
        self.to(device).eval()

    def tensor(self, values: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    def read(self, rows: Ints) -> tuple[Tensor, Tensor]:  # states [B, n, width], mask [B, n]
        longest = self.lengths[rows].max()
        mask = self.tensor(np.arange(longest) < self.lengths[rows, None])
        with mixed_precision(self.device, training=self.training):
            found = self.encoder(self.tensor(self._tokens[rows, :longest]).long(), mask.long())
        return found.last_hidden_state.float(), mask

    def logits(
        self, states: Tensor, mask: Tensor, newer: Ints, older: Ints, retrieved: NDArray[np.bool_]
    ) -> Logits:
        """`newer` and `older` are places in `states`."""
        x, y = self.tensor(newer), self.tensor(older)
        logits: Logits = self.asim(states[x], mask[x], states[y], mask[y], self.tensor(retrieved))
        return logits

    @torch.no_grad()
    def vectors(self) -> Tensor:
        """One for each text."""
        found = torch.empty(len(self.lengths), self.asim.shape.width, device=self.device)
        for rows in _parts(self.lengths.argsort()):
            found[self.tensor(rows)] = pooled(*self.read(rows))
        return found

    @torch.no_grad()
    def chances(self, pairs: Ints) -> NDArray[np.float32]:
        """[pairs, 2] -> [pairs, 4], for pairs that a search proposed."""
        found = np.empty((len(pairs), self.asim.shape.classes), np.float32)
        for rows in _parts(self.is_long(pairs).argsort(kind="stable")):
            texts, places = np.unique(pairs[rows], return_inverse=True)
            newer, older = places.reshape(-1, 2).T.copy()
            logits = self.logits(*self.read(texts), newer, older, np.ones(len(rows), bool))
            found[rows] = (logits.general + logits.learned).softmax(1).cpu().numpy()
        return found

    def is_long(self, groups: Ints) -> NDArray[np.bool_]:
        """Titles are read apart from bodies, whose padding would be most of their cost."""
        found: NDArray[np.bool_] = self.lengths[groups].max(1) > MAX_TOKENS // 3
        return found


def pooled(states: Tensor, mask: Tensor) -> Tensor:
    return normalize((states * mask.unsqueeze(-1)).sum(1))


def _parts(rows: Ints) -> list[Ints]:
    return [rows[start : start + _AT_ONCE] for start in range(0, len(rows), _AT_ONCE)]
