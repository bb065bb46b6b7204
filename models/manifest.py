"""What a model version says about itself. Reading it needs no torch."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from models.kinds import ASIM

SHIPPED = Path(__file__).parent / "shipped"
FORMAT = 1
_FILE = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    name: str
    encoder: str
    preparation: int
    # The classifier reads these fields of a knowledge unit, joined. The next two are ASIM's.
    fields: list[str]
    max_tokens: int
    asim_shape: dict[str, Any]
    # For each site, the time before which it gave data: to any part, and to ASIM or the ranker.
    fitted_on: dict[str, int]
    learned_from: dict[str, int]
    # The site on which confidence has been checked.
    calibrated_for: str | None
    # The trained version that was serving when this one was made; None for the shipped one.
    replaces: str | None
    figures: dict[str, Any]
    format: int = FORMAT
    # The classifier's kind and the options that it was trained with. Empty means the default ASIM.
    recipe: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return str(self.recipe.get("kind", ASIM))

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self), indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        values = json.loads((folder / _FILE).read_bytes())
        if values.get("format") != FORMAT:
            raise ValueError(f"{folder} is not a model of format {FORMAT}")
        try:
            return cls(**values)
        except TypeError:
            raise ValueError(f"{folder} has a manifest with other fields") from None
