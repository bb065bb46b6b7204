"""Runs sequences of about the same length together, which wastes little on padding."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from models.devices import BatchLimit

Item = TypeVar("Item")
Result = TypeVar("Result")

# No row of a batch is shorter than this share of its longest.
_FILLED = 0.75


def by_length(
    work: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    length: Callable[[Item], int],
    limit: BatchLimit,
) -> list[Result]:
    """A result for each item, in order. `limit` counts a batch's tokens, padding included."""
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
