"""ASIM in torch, on padded batches: for training, and on a GPU."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.batching import BatchLimit, by_length, padded
from models.classifiers.asim.network import Asim, Logits
from models.encoder.network import States

_BATCH_TOKENS = 131_072


def run(asim: Asim, pairs: Sequence[Sequence[Tensor]], retrieved: Sequence[bool]) -> Logits:
    """The pairs' states are padded on the host, and each side goes to the device in one piece."""
    device = asim.retrieved_bias.device

    def side(states: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
        rows, mask = padded([*states])
        return rows.to(device).float(), mask.to(device)

    newer, older = zip(*pairs, strict=True)
    logits: Logits = asim(*side(newer), *side(older), torch.tensor(retrieved, device=device))
    return logits


class InBatches:
    """Threads may share one. It keeps full precision, since the encoder's work dwarfs ASIM's."""

    def __init__(self, asim: Asim) -> None:
        self._asim, self._limit = asim, BatchLimit(_BATCH_TOKENS)

    def __call__(
        self, pairs: Sequence[tuple[States, States]], retrieved: bool
    ) -> NDArray[np.float32]:
        """The logits, as [pairs, classes]."""

        @torch.no_grad()
        def batch(some: list[tuple[States, States]]) -> list[NDArray[np.float32]]:
            tensors = [[*map(torch.from_numpy, pair)] for pair in some]
            general, learned = run(self._asim, tensors, [retrieved] * len(some))
            return [*(general + learned).cpu().numpy()]

        return np.stack(by_length(batch, pairs, lambda pair: 2 * max(map(len, pair)), self._limit))
