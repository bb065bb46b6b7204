"""A model version: everything fitted, kept and served as one."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from models.asim.model import AsimModel
from models.asim.network import Asim
from models.asim.reading import Embedder
from models.calibration import Calibration
from models.classifier import Classifier
from models.files import whole_folder
from models.json_files import read_json
from models.kinds import ASIM, model_class
from models.manifest import Manifest
from models.pair_model import PairModel, Parts, WordModel, load_tensors, save_tensors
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
            parts = Parts(settings, load_tensors(folder / _ASIM))
        else:
            parts = Parts.load(folder)
        model = assemble(manifest.kind, parts, device)
        calibration = read_json(folder / _CALIBRATION, Calibration)
        return cls(manifest, model, Ranker.load(folder / _RANKER), calibration)


def assemble(kind: str, parts: Parts, device: torch.device) -> PairModel:
    """Raises ValueError if the parts make no working model of that kind."""
    try:
        model = model_class(kind).from_parts(parts, device)
        if isinstance(model, WordModel):  # Some of its settings are first read here.
            model.probabilities([("One question", "Another question")], retrieved=False)
    except (AttributeError, LookupError, TypeError, RuntimeError) as error:
        if "CUDA" in str(error):  # The GPU has failed, and the files may be sound.
            raise
        raise ValueError(f"these are not the parts of a {kind} model: {error}") from error
    return model
