"""What a model version says about itself. Reading it needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

SHIPPED = Path(__file__).parent / "shipped"
FORMAT = 1
_FILE = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    name: str
    encoder: str
    preparation: int
    # What ASIM reads: these fields of a knowledge unit, joined and cut to this many tokens.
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

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self), indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        values = json.loads((folder / _FILE).read_bytes())
        if values.get("format") != FORMAT:
            raise ValueError(f"{folder} is not a model of format {FORMAT}")
        return cls(**values)
