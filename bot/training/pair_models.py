"""The models that were trained on pair files. They serve no site. Nothing here loads one."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import StrictFloat

from models.json_files import check_recipe, checked, read_json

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


class PairModels:
    def __init__(self, data: Path) -> None:
        self.root = data / "pair-models"

    def records(self) -> list[PairRecord]:
        """Oldest first."""
        found = []
        for folder in self.root.glob("[!.]*"):
            with suppress(OSError, ValueError):
                found.append(PairRecord.load(folder))
        return sorted(found, key=lambda record: record.trained_at)

    def find(self, given: str | None) -> PairRecord | None:
        """The latest of that name or kind. `auto` means one that was chosen from several."""
        fitting = (
            record
            for record in reversed(self.records())
            if given in (None, record.name, record.kind) or (given == "auto" and record.rivals)
        )
        return next(fitting, None)
