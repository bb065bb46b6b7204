"""A model version: everything fitted, kept and served as one."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file

from models.asim.model import AsimModel
from models.asim.network import Asim
from models.asim.reading import Embedder
from models.calibration import Calibration
from models.classifier import Classifier
from models.files import whole_folder
from models.kinds import ASIM, model_class
from models.manifest import Manifest
from models.pair_model import PairModel, Parts, save_tensors
from models.ranker import Ranker

_ASIM, _RANKER, _CALIBRATION = "asim.safetensors", "ranker.txt.gz", "calibration.json"


@dataclass(frozen=True)
class ModelVersion:
    manifest: Manifest
    model: PairModel
    ranker: Ranker
    calibration: Calibration

    @property
    def asim(self) -> Asim:
        """Only a version of the kind `asim` has one."""
        if not isinstance(self.model, AsimModel):
            raise TypeError(f"{self.manifest.name} is of the kind {self.manifest.kind}")
        return self.model.asim

    def classifier(self, embedder: Embedder) -> Classifier:
        return self.model.classifier(lambda: embedder)

    def save(self, folder: Path) -> None:
        with whole_folder(folder) as partial:
            if self.manifest.kind == ASIM:  # Its settings are in the manifest.
                save_tensors(self.asim.state_dict(), partial / _ASIM)
            else:
                self.model.parts().save(partial)
            self.ranker.save(partial / _RANKER)
            (partial / _CALIBRATION).write_text(json.dumps(asdict(self.calibration)) + "\n")
            self.manifest.save(partial)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "ModelVersion":
        manifest = Manifest.load(folder)
        if manifest.kind == ASIM:
            settings = {"shape": manifest.asim_shape, "max_tokens": manifest.max_tokens}
            parts = Parts(settings, load_file(folder / _ASIM))
        else:
            parts = Parts.load(folder)
        model = model_class(manifest.kind).from_parts(parts, device)
        calibration = Calibration(**json.loads((folder / _CALIBRATION).read_bytes()))
        return cls(manifest, model, Ranker.load(folder / _RANKER), calibration)
