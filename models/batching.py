"""In what precision torch runs a network, and in batches of what size."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

# No row of a batch is shorter than this share of its longest.
_FILLED = 0.75


# torch's CPU kernels would be kept for each shape of batch. Shapes seldom repeat, so that saves
# no time, and what is kept scatters the heap, which then keeps growing.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")


def mixed_precision(
    device: str | torch.device, training: bool = False
) -> AbstractContextManager[Any]:
    """For a forward pass and its loss. Changes nothing on a CPU.

    float16 keeps more digits, but small gradients vanish in it. So training takes bfloat16, which
    needs no scaling of the loss, and stays in float32 on a GPU that lacks it.
    """
    if torch.device(device).type != "cuda":
        return nullcontext()
    if not training:
        return torch.autocast("cuda", torch.float16)
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda", torch.bfloat16) if native else nullcontext()


class BatchLimit:
    """A batch size that is halved, for good, whenever the device runs out of memory."""

    def __init__(self, size: int) -> None:
        self.size = size

    def attempt(self, work: Callable[[int], Result]) -> Result:
        """Calls `work` with the size until it fits.

        `work` must be safe to repeat: a training step clears its gradients, then adds them up over
        parts of that size.
        """
        while True:
            size = self.size
            try:
                return work(size)
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
            # Out here the traceback is gone, and with it the failed attempt's tensors.
            torch.cuda.empty_cache()
            self.size = size // 2
            log.warning("The GPU ran out of memory; going on with batches of half the size.")


def by_length(
    work: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    length: Callable[[Item], int],
    limit: BatchLimit,
) -> list[Result]:
    """A result for each item, in order. `limit` counts a batch's tokens, padding included.

    Items of about the same length run together, which wastes little on padding.
    """
    lengths = [length(item) for item in items]
    order = sorted(range(len(items)), key=lambda row: -lengths[row])
    results: dict[int, Result] = {}

    def next_batch(tokens: int) -> None:
        start = len(results)
        longest = lengths[order[start]]
        rows = order[start : start + max(1, tokens // longest)]
        rows = [row for row in rows if lengths[row] >= longest * _FILLED]
        results.update(zip(rows, work([items[row] for row in rows]), strict=True))

    # The longest go first, so that a batch too large for the device fails before work is spent.
    while len(results) < len(items):
        limit.attempt(next_batch)
    return [results[row] for row in range(len(items))]


def padded(rows: Sequence[Tensor], filler: float = 0) -> tuple[Tensor, Tensor]:
    """[rows, longest, ...], and a mask that is false on the padding."""
    batch = pad_sequence(list(rows), batch_first=True, padding_value=filler)
    mask = torch.arange(batch.shape[1]) < torch.tensor([len(row) for row in rows]).unsqueeze(1)
    return batch, mask.to(batch.device, non_blocking=True)
