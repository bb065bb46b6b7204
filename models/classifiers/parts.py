"""How a model is kept on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

Arrays = dict[str, NDArray[Any]]

_SETTINGS, _ARRAYS = "classifier.json", "classifier.safetensors"


@dataclass(frozen=True)
class Parts:
    """A model as JSON values and arrays, so that loading one can run no code."""

    settings: dict[str, Any]
    arrays: Arrays

    def save(self, folder: Path) -> None:
        (folder / _SETTINGS).write_text(json.dumps(self.settings) + "\n")
        save_arrays(self.arrays, folder / _ARRAYS)

    @classmethod
    def load(cls, folder: Path) -> "Parts":
        return cls(json.loads((folder / _SETTINGS).read_bytes()), load_arrays(folder / _ARRAYS))


def load_arrays(file: Path) -> Arrays:
    # Not mapped into memory, where copying another file over it would kill the process by SIGBUS.
    return load(file.read_bytes())


def save_arrays(arrays: Arrays, file: Path) -> None:
    # safetensors takes an array's memory as it lies, whatever its strides.
    file.write_bytes(save({name: np.asarray(one, order="C") for name, one in arrays.items()}))
