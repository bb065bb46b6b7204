"""A trained BiLSTM run over rows of any lengths laid end to end, with no work spent on padding.

Torch's own kernel needs padding and two reversals, and its packed form is slower still. Here both
directions take a step together, and a row drops out when it ends.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from models.classifiers.asim.layers import BiLSTM


class RaggedBiLSTM:
    def __init__(self, layer: BiLSTM) -> None:
        self._units = layer.rightward.hidden_size
        directions: list[Any] = [layer.rightward, layer.leftward]

        def both(name: str) -> Tensor:
            weights = torch.stack([getattr(lstm, name) for lstm in directions])
            enter, forget, cell, leave = weights.chunk(4, dim=1)
            # tanh(x) = 2 × sigmoid(2x) − 1, so one call of sigmoid serves all four gates.
            return torch.cat([enter, forget, 2 * cell, leave], dim=1)

        self._input, self._hidden = both("weight_ih_l0"), both("weight_hh_l0")
        self._bias = (both("bias_ih_l0") + both("bias_hh_l0")).unsqueeze(-1)

    def outputs(self, tokens: Tensor, lengths: Sequence[int]) -> Tensor:  # [N, k] -> [N, 2 × units]
        found = tokens.new_empty(len(tokens), 2, self._units)
        for places, hidden in self._steps(tokens, *_schedule(lengths)[1:]):
            for direction in (0, 1):
                found[:, direction].index_copy_(0, places[direction], hidden[direction].T)
        return found.flatten(1)

    def maxima(self, tokens: Tensor, lengths: Sequence[int]) -> Tensor:  # -> [rows, 2 × units]
        """The outputs, pooled over each row."""
        order, places, running = _schedule(lengths)
        found = tokens.new_full((2, self._units, len(lengths)), -1)
        for _, hidden in self._steps(tokens, places, running):
            found[..., : hidden.shape[-1]].clamp_(min=hidden)
        return found.flatten(0, 1).T[order.argsort().to(tokens.device)]

    def _steps(
        self, tokens: Tensor, places: Tensor, running: list[int]
    ) -> Iterator[tuple[Tensor, Tensor]]:  # [2, rows], [2, units, rows]
        # Rows come last, so that each gate lies in one piece of memory.
        hidden = cell = tokens.new_zeros(2, self._units, running[0])
        steps = places.to(tokens.device).split([2 * rows for rows in running])
        for rows, now in zip(running, steps, strict=True):
            inputs = tokens.index_select(0, now).view(2, rows, -1)
            gates = torch.baddbmm(self._bias, self._input, inputs.mT).to(tokens.dtype)
            gates = gates.baddbmm_(self._hidden, hidden[..., :rows]).sigmoid_()
            enter, forget, new, leave = gates.chunk(4, dim=1)
            # The cell is kept doubled, ready for its own tanh.
            cell = (forget * cell[..., :rows]).addcmul_(enter, new, value=4).sub_(enter, alpha=2)
            hidden = cell.sigmoid().mul_(leave).lerp_(leave, -1)
            yield now.view(2, rows), hidden


def _schedule(lengths: Sequence[int]) -> tuple[Tensor, Tensor, list[int]]:
    """The rows, longest first; the tokens that each step reads; and how many rows it has."""
    sizes = torch.tensor(lengths)
    order = sizes.argsort(descending=True)
    starts, sizes = (sizes.cumsum(0) - sizes)[order], sizes[order]
    step = torch.arange(max(lengths)).unsqueeze(1)
    running = step < sizes  # [steps, rows]
    places = torch.stack([starts + step, starts + sizes - 1 - step], dim=1)
    return order, places.masked_select(running.unsqueeze(1)), running.sum(1).tolist()
