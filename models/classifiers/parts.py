"""How a model is kept on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import Tensor

_SETTINGS, _TENSORS = "classifier.json", "classifier.safetensors"


@dataclass(frozen=True)
class Parts:
    """A model as JSON values and tensors, so that loading one can run no code."""

    settings: dict[str, Any]
    tensors: dict[str, Tensor]

    def save(self, folder: Path) -> None:
        (folder / _SETTINGS).write_text(json.dumps(self.settings) + "\n")
        save_tensors(self.tensors, folder / _TENSORS)

    @classmethod
    def load(cls, folder: Path) -> "Parts":
        return cls(json.loads((folder / _SETTINGS).read_bytes()), load_tensors(folder / _TENSORS))


def load_tensors(file: Path) -> dict[str, Tensor]:
    # Not mapped into memory, where copying another file over it would kill the process by SIGBUS.
    return load(file.read_bytes())


def save_tensors(tensors: dict[str, Tensor], file: Path) -> None:
    # On a GPU an LSTM's weights share one buffer, which safetensors refuses.
    file.write_bytes(save({name: one.cpu().contiguous().clone() for name, one in tensors.items()}))
