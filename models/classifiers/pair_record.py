"""What a model that was trained on a pair file says about itself. Reading it needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import StrictFloat

from models.json_files import check_recipe, checked, read_json
from models.manifest import Encoding

_RECORD = "model.json"


@dataclass(frozen=True)
class PairRecord:
    name: str
    recipe: dict[str, Any]
    encoder: str
    trained_at: float
    file: str
    pairs: int
    validation: dict[str, Any] | None
    # Each rival's accuracy on validation, where it was chosen from several.
    rivals: dict[str, float]
    tuning: str = ""

    @property
    def encoding(self) -> Encoding:
        """A pair file's cells are read as plain text, which is the first preparation."""
        return Encoding(self.encoder, 1, self.tuning)

    @property
    def kind(self) -> str:
        return str(self.recipe["kind"])

    def save(self, folder: Path) -> None:
        (folder / _RECORD).write_text(json.dumps(asdict(self), indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "PairRecord":
        """Raises ValueError if it is damaged."""
        record = read_json(folder / _RECORD, cls)
        check_recipe({"kind": None} | record.recipe)  # Unlike a manifest, it must name its kind.
        if record.validation:
            checked(record.validation.get("accuracy"), StrictFloat)
        return record
