"""Fine-tunes a network by a low-rank change to each of its matrices (LoRA, Hu et al. 2021).

The changes are small enough to ship. Once they are added to the weights, they cost no time.
"""

from collections.abc import Mapping
from copy import deepcopy

import torch
from torch import Tensor, nn


class _Changed(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.layer, device = layer, layer.weight.device
        self.down = nn.Linear(layer.in_features, rank, bias=False, device=device)
        self.up = nn.Linear(rank, layer.out_features, bias=False, device=device)
        nn.init.zeros_(self.up.weight)

    def forward(self, x: Tensor) -> Tensor:
        changed: Tensor = self.layer(x) + self.up(self.down(x))
        return changed


def make_tunable(network: nn.Module, rank: int) -> None:
    """Gives each linear layer a change that starts at nothing."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(name, _Changed(layer, rank))


def changes_of(network: nn.Module) -> dict[str, Tensor]:
    return {
        f"{name}.{half}": getattr(layer, half).weight.detach().half().cpu()
        for name, layer in network.named_modules()
        if isinstance(layer, _Changed)
        for half in ("down", "up")
    }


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
