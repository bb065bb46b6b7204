"""A model version: everything fitted, kept and served as one."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from models.asim.network import Asim, Shape
from models.asim.reading import Embedder, PairClassifier
from models.calibration import Calibration
from models.manifest import Manifest
from models.ranker import Ranker

_ASIM, _RANKER, _CALIBRATION = "asim.safetensors", "ranker.txt.gz", "calibration.json"


@dataclass(frozen=True)
class ModelVersion:
    manifest: Manifest
    asim: Asim
    ranker: Ranker
    calibration: Calibration

    def classifier(self, embedder: Embedder) -> PairClassifier:
        return PairClassifier(self.asim, embedder, self.manifest.max_tokens)

    def save(self, folder: Path) -> None:
        """The folder appears whole or not at all."""
        partial = folder.with_name(f".{folder.name}")
        partial.mkdir(parents=True, exist_ok=True)
        weights = {name: value.cpu().clone() for name, value in self.asim.state_dict().items()}
        (partial / _ASIM).write_bytes(save(weights))
        self.ranker.save(partial / _RANKER)
        (partial / _CALIBRATION).write_text(json.dumps(asdict(self.calibration)) + "\n")
        self.manifest.save(partial)
        partial.rename(folder)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "ModelVersion":
        manifest = Manifest.load(folder)
        asim = Asim(Shape(**manifest.asim_shape))
        asim.load_state_dict(load_file(folder / _ASIM))
        calibration = Calibration(**json.loads((folder / _CALIBRATION).read_bytes()))
        return cls(manifest, asim.to(device).eval(), Ranker.load(folder / _RANKER), calibration)
