"""Adds a low-rank change to each of a network's matrices (LoRA, Hu et al. 2021).

That is how the earlier encoder was tuned, and versions that sites trained with it still need this.
"""

from collections.abc import Mapping
from copy import deepcopy

import torch
from torch import Tensor, nn


@torch.no_grad()
def changed(whole: nn.Module, part: nn.Module, changes: Mapping[str, Tensor]) -> nn.Module:
    """A copy of `whole` with the changes added to `part` of it. It shares all other weights.

    Raises ValueError if they were made for another network.
    """
    weights: dict[int, object] = {id(weight): weight for weight in whole.parameters()}
    for name in {key.rpartition(".")[0] for key in changes}:
        try:
            weight = part.get_parameter(f"{name}.weight")
            change = changes[f"{name}.up"].float() @ changes[f"{name}.down"].float()
            weights[id(weight)] = nn.Parameter(weight + change.to(weight), requires_grad=False)
        except (AttributeError, KeyError, RuntimeError) as error:
            raise ValueError(f"its tuning does not fit it: {error}") from error
    return deepcopy(whole, weights)
