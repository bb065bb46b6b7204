"""The models that were trained on pair files. They serve no site. Nothing here loads one."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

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


class PairModels:
    def __init__(self, data: Path) -> None:
        self.root = data / "pair-models"

    def records(self) -> list[PairRecord]:
        """Oldest first."""
        found = []
        for folder in self.root.glob("[!.]*"):
            with suppress(OSError, ValueError, TypeError):
                found.append(PairRecord(**json.loads((folder / _RECORD).read_bytes())))
        return sorted(found, key=lambda record: record.trained_at)

    def find(self, given: str | None) -> PairRecord | None:
        """The latest of that name or kind. `auto` means one that was chosen from several."""
        fitting = (
            record
            for record in reversed(self.records())
            if given in (None, record.name, record.kind) or (given == "auto" and record.rivals)
        )
        return next(fitting, None)
