"""A model version: everything fitted, kept and served as one."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from models.classifiers.classifier import Classifier
from models.classifiers.kinds import ASIM
from models.classifiers.pair_model import Embedder, PairModel, WordModel, model_class
from models.classifiers.parts import Parts, load_arrays, save_arrays
from models.files import whole_folder
from models.manifest import Manifest, read_json
from models.ranking.calibration import Calibration
from models.ranking.judgement import Judgement
from models.ranking.ranker import Ranker

_RANKER, _CALIBRATION, _JUDGEMENT = "ranker.txt.gz", "calibration.json", "judgement.json"
# Only its weights: its settings are in the manifest.
_ASIM = "asim.safetensors"


@dataclass(frozen=True)
class ModelVersion:
    manifest: Manifest
    model: PairModel
    ranker: Ranker
    calibration: Calibration
    # None if its classifier learned from links alone.
    judgement: Judgement | None = None

    @property
    def spread(self) -> list[float]:
        """The best target's chance for evenly spaced questions, highest first."""
        return (self.judgement or self.calibration).quantiles

    def classifier(self, embedder: Embedder) -> Classifier:
        return self.model.classifier(lambda: embedder)

    def save(self, folder: Path) -> None:
        parts = self.model.parts()
        manifest = replace(self.manifest, judges=self.judgement is not None)
        with whole_folder(folder) as partial:
            if manifest.kind == ASIM:
                save_arrays(parts.arrays, partial / _ASIM)
                shape, tokens = parts.settings["shape"], parts.settings["max_tokens"]
                manifest = replace(manifest, asim_shape=shape, max_tokens=tokens)
            else:
                parts.save(partial)
            self.ranker.save(partial / _RANKER)
            (partial / _CALIBRATION).write_text(json.dumps(asdict(self.calibration)) + "\n")
            if self.judgement:
                (partial / _JUDGEMENT).write_text(json.dumps(asdict(self.judgement)) + "\n")
            manifest.save(partial)

    @classmethod
    def load(cls, folder: Path, device: str) -> "ModelVersion":
        manifest = Manifest.load(folder)
        if manifest.kind == ASIM:
            settings = {"shape": manifest.asim_shape, "max_tokens": manifest.max_tokens}
            parts = Parts(settings, load_arrays(folder / _ASIM))
        else:
            parts = Parts.load(folder)
        model = assemble(manifest.kind, parts, device)
        calibration = read_json(folder / _CALIBRATION, Calibration)
        judgement = read_json(folder / _JUDGEMENT, Judgement) if manifest.judges else None
        return cls(manifest, model, load_ranker(folder), calibration, judgement)


def load_ranker(folder: Path) -> Ranker:
    return Ranker.load(folder / _RANKER)


def assemble(kind: str, parts: Parts, device: str) -> PairModel:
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
