"""Feeds text to ASIM through any embedder, and reads its probabilities."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from models.asim.network import Asim, Logits

TextPair = tuple[str, str]  # the newer unit, then the older

_BATCH = 64
# About 200 MB of full-length units. The same originals are shortlisted again and again.
_CACHED_TOKENS = 130_000


class Embedder(Protocol):
    def token_states(self, texts: Sequence[str], max_tokens: int) -> list[Tensor]:
        """One [tokens, width] tensor for each text, with at least one token."""
        ...


def run(
    asim: Asim, states: Mapping[str, Tensor], pairs: Sequence[TextPair], retrieved: Sequence[bool]
) -> Logits:
    device = asim.retrieved_bias.device

    def padded(texts: Iterable[str]) -> tuple[Tensor, Tensor]:
        rows = [states[text] for text in texts]
        lengths = torch.tensor([len(row) for row in rows])
        mask = torch.arange(int(lengths.max())) < lengths.unsqueeze(1)
        return pad_sequence(rows, batch_first=True).to(device).float(), mask.to(device)

    newer, older = zip(*pairs, strict=True)
    logits: Logits = asim(*padded(newer), *padded(older), torch.tensor(retrieved, device=device))
    return logits


class PairClassifier:
    def __init__(self, asim: Asim, embedder: Embedder, max_tokens: int) -> None:
        self._asim = asim.eval()
        self._embedder = embedder
        self._max_tokens = max_tokens
        self._cache: OrderedDict[str, Tensor] = OrderedDict()
        self._cached_tokens = 0

    @torch.inference_mode()
    def probabilities(self, pairs: Sequence[TextPair], retrieved: bool) -> NDArray[np.float64]:
        """[pairs, classes]. `retrieved` says that a search proposed them."""
        states = self._states({text for pair in pairs for text in pair})
        order = sorted(range(len(pairs)), key=lambda row: [len(states[t]) for t in pairs[row]])
        found = np.empty((len(pairs), self._asim.shape.classes))
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            logits = run(self._asim, states, [pairs[row] for row in rows], [retrieved] * len(rows))
            found[rows] = (logits.general + logits.learned).cpu().double().softmax(-1).numpy()
        return found

    def _states(self, texts: set[str]) -> dict[str, Tensor]:
        new = sorted(texts - self._cache.keys())
        embedded = self._embedder.token_states(new, self._max_tokens) if new else []
        self._cache.update(zip(new, embedded, strict=True))
        self._cached_tokens += sum(map(len, embedded))
        for text in texts:
            self._cache.move_to_end(text)
        states = {text: self._cache[text] for text in texts}
        while self._cached_tokens > _CACHED_TOKENS:
            self._cached_tokens -= len(self._cache.popitem(last=False)[1])
        return states
