"""An encoder that can be tuned, with ASIM on top, over a fixed list of texts."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from models.asim.model import MAX_TOKENS
from models.asim.network import Asim, Logits, Shape
from models.batching import by_length, padded
from models.devices import BatchLimit, mixed_precision
from models.low_rank import make_tunable

_BATCH_TOKENS = 1536
_LONGEST_TITLE = MAX_TOKENS // 3


class Reader(nn.Module):
    """A text is named by its row in `texts`."""

    def __init__(
        self, encoder: str, texts: Sequence[str], layers: int, rank: int, device: torch.device
    ) -> None:
        super().__init__()
        tokenizer = AutoTokenizer.from_pretrained(encoder)
        ids = tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS)["input_ids"]
        self._tokens, self._filler = [torch.tensor(row) for row in ids], tokenizer.pad_token_id
        self._limit, self.device = BatchLimit(_BATCH_TOKENS), device
        self.encoder = AutoModel.from_pretrained(encoder).float().requires_grad_(False)
        for layer in self.encoder.encoder.layer[::-1][:layers]:
            make_tunable(layer, rank)
        self.asim = Asim(Shape(self.encoder.config.hidden_size))
        self.to(device).eval()

    def is_long(self, rows: Sequence[int]) -> bool:
        return any(len(self._tokens[row]) > _LONGEST_TITLE for row in rows)

    def logits(self, pairs: NDArray[np.int64], retrieved: Sequence[bool]) -> Logits:
        """`pairs` is [B, 2]: the newer text, then the older."""
        rows = np.unique(pairs).tolist()
        read = by_length(self._states, [self._tokens[row] for row in rows], len, self._limit)
        states = dict(zip(rows, read, strict=True))
        newer, older = (padded([states[row] for row in side]) for side in pairs.T.tolist())
        logits: Logits = self.asim(*newer, *older, torch.tensor(retrieved, device=self.device))
        return logits

    def _states(self, texts: list[Tensor]) -> list[Tensor]:
        ids, mask = padded(texts, self._filler)
        with mixed_precision(self.device, training=torch.is_grad_enabled()):
            found = self.encoder(ids.to(self.device), mask.long().to(self.device))
        every = found.last_hidden_state.float()
        return [states[: len(text)] for states, text in zip(every, texts, strict=True)]
