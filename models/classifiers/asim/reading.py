"""Feeds text to ASIM through any embedder, and reads its probabilities."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.classifiers.asim.fast import FastAsim, Unit
from models.classifiers.asim.network import Asim, Logits
from models.classifiers.classifier import TextPair
from models.classifiers.pair_model import Embedder
from models.devices import BatchLimit, cache_budget
from models.encoder.batching import padded
from models.encoder.caching import BoundedCache

# The pairs whose units are held in memory at once.
_CPU_PAIRS, _GPU_PAIRS = 160, 2560
# The same originals are shortlisted again and again.
_CACHE_MEGABYTES = 48


def run(
    asim: Asim, states: Mapping[str, Tensor], pairs: Sequence[TextPair], retrieved: Sequence[bool]
) -> Logits:
    """The plain network, which training needs."""
    device = asim.retrieved_bias.device

    def side(texts: Iterable[str]) -> tuple[Tensor, Tensor]:
        rows, mask = padded([states[text] for text in texts])
        return rows.to(device).float(), mask.to(device)

    newer, older = zip(*pairs, strict=True)
    logits: Logits = asim(*side(newer), *side(older), torch.tensor(retrieved, device=device))
    return logits


class PairClassifier:
    """Serves the weights as they are when it is made. Threads may share one."""

    def __init__(self, asim: Asim, embedder: Embedder, max_tokens: int) -> None:
        self._asim = asim.eval()
        self._embedder = embedder
        self._max_tokens = max_tokens
        device = asim.retrieved_bias.device
        self._fast = FastAsim(asim)
        self._limit = BatchLimit(_CPU_PAIRS if device.type == "cpu" else _GPU_PAIRS)
        self._units: BoundedCache[str, Unit] = BoundedCache(
            cache_budget(device, _CACHE_MEGABYTES),
            lambda unit: sum(part.nbytes for part in unit),
        )

    @torch.inference_mode()
    def probabilities(self, pairs: Sequence[TextPair], retrieved: bool) -> NDArray[np.float64]:
        """[pairs, classes]. `retrieved` says that a search proposed them."""
        found = np.empty((len(pairs), self._asim.shape.classes))
        done = 0

        def next_part(size: int) -> int:
            part = pairs[done : done + size]
            logits = self._logits(part, retrieved)
            found[done : done + size] = logits.cpu().double().softmax(-1).numpy()
            return len(part)

        while done < len(pairs):
            done += self._limit.attempt(next_part)
        return found

    def _logits(self, pairs: Sequence[TextPair], retrieved: bool) -> Tensor:
        units = self._units.fetch([text for pair in pairs for text in pair], self._read)
        return self._fast.logits(list(zip(units[0::2], units[1::2], strict=True)), retrieved)

    def _read(self, texts: Sequence[str]) -> list[Unit]:
        return self._fast.units(self._embedder.token_states(texts, self._max_tokens))
