"""Where a network's training stands, in one file."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from models.files import whole_file


@dataclass
class Checkpoint:
    epoch: int = 0
    done: int = 0  # of this epoch's examples
    scores: list[float] = field(default_factory=list)  # on validation, after each epoch
    best: dict[str, Tensor] = field(default_factory=dict)

    @property
    def epochs_since_best(self) -> int:
        return len(self.scores) - 1 - self.scores.index(max(self.scores)) if self.scores else 0

    def save(self, file: Path, network: nn.Module, optimiser: Optimizer) -> None:
        moments = optimiser.state_dict()["state"]
        groups = {"network": network.state_dict(), "best": self.best, **moments}
        tensors = {
            f"{group}/{name}": value.cpu().clone()
            for group, values in groups.items()
            for name, value in values.items()
        }
        place = json.dumps([self.epoch, self.done, self.scores])
        with whole_file(file) as partial:
            partial.write_bytes(save(tensors, {"place": place}))

    @classmethod
    def restore(cls, file: Path, network: nn.Module, optimiser: Optimizer) -> "Checkpoint":
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(file, "pt") as saved:
            epoch, done, scores = json.loads(saved.metadata()["place"])
            for key in saved.keys():  # noqa: SIM118
                group, name = key.split("/")
                groups[group][name] = saved.get_tensor(key).clone()
        network.load_state_dict(groups.pop("network"))
        best = groups.pop("best", {})
        moments = {int(number): values for number, values in groups.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return cls(epoch, done, scores, best)
