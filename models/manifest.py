"""What a version, or a model of a pair file, says about itself. Reading it needs no torch."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from numpy.typing import NDArray
from pydantic import PositiveInt, StrictFloat, TypeAdapter

from models.classifiers.kinds import Recipe
from models.encoder.published import DEFAULT_ENCODER, LEAST_COSINE
from models.errors import BadInput
from models.text.preparation import PREPARATIONS, UnitText

SHIPPED = Path(__file__).parent / "shipped"
# The last release's shipped version serves a site until that is embedded for today's.
EARLIER, EARLIER_NAME = Path(__file__).parent / "shipped_earlier", "shipped-20261227"
TUNINGS = Path(__file__).parent / "tunings"
FORMAT = 1
_FILE, _RECORD = "manifest.json", "model.json"

Cosine = TypeVar("Cosine", float, NDArray[Any])
T = TypeVar("T")

_adapter = cache(TypeAdapter)


@dataclass(frozen=True)
class Encoding:
    """How a post is read. Two vectors can be compared only if their `key` is the same."""

    encoder: str
    preparation: int = max(PREPARATIONS)
    # A file in `models/tunings`, which changes the token states that a classifier reads. It leaves
    # the vectors alone, so a new tuning never makes a site embed its questions again.
    tuning: str = ""

    @property
    def reader(self) -> str:
        """Names the weights that give a prepared text its token states."""
        return f"{self.encoder}+{self.tuning}" if self.tuning else self.encoder

    @property
    def key(self) -> str:
        """What its vectors and indexes are stored under."""
        return f"{self.encoder}#{self.preparation}"

    @classmethod
    def of_key(cls, key: str) -> "Encoding":
        encoder, _, preparation = key.rpartition("#")
        return cls(encoder, int(preparation))

    def similarity(self, cosine: Cosine) -> Cosine:
        """On a scale where unrelated questions have about 0.2 and duplicates about 0.7."""
        # A site may have chosen this encoder by itself before, and fitted its ranker to cosines.
        floor = LEAST_COSINE if self.encoder == DEFAULT_ENCODER and self.preparation > 2 else 0
        return (cosine - floor) / (1 - floor)

    @property
    def tuning_file(self) -> Path | None:
        return TUNINGS / f"{self.tuning}.safetensors" if self.tuning else None

    def text(self, title: str, body: str, answers: Iterable[str] = ()) -> UnitText:
        return PREPARATIONS[self.preparation](title, body, answers)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    name: str
    encoder: str
    preparation: int
    tuning: str = ""
    # The classifier reads these fields of a knowledge unit, joined. The next two are ASIM's.
    fields: list[str]
    max_tokens: PositiveInt = 128
    asim_shape: dict[str, Any] = field(default_factory=dict)
    # For each site, the time before which it gave data: to any part, and to ASIM or the ranker.
    fitted_on: dict[str, int]
    learned_from: dict[str, int]
    # The site on which confidence has been checked.
    calibrated_for: str | None
    # The version that was serving when this one was made; None for the shipped one.
    replaces: str | None
    figures: dict[str, Any]
    format: int = FORMAT
    # The classifier's kind and the options that it was trained with. Empty means the default ASIM.
    recipe: dict[str, Any] = field(default_factory=dict)
    # It has a `Judgement`, so its probabilities are a curator's.
    judges: bool = False

    @property
    def kind(self) -> str:
        return str(self.recipe.get("kind", Recipe.kind))

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.encoder, self.preparation, self.tuning)

    @property
    def copy_of(self) -> str | None:
        """The version that an earlier release's daily recalibration copied to make this one."""
        record = checked(self.figures, _Figures).recalibration
        return record.origin if record else None

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self), indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        """Raises ValueError if it is damaged."""
        manifest = read_json(folder / _FILE, cls)
        if manifest.format != FORMAT:
            raise ValueError(f"{folder} is not a model of format {FORMAT}")
        checked(manifest.fields, list[Literal["title", "body", "answers"]])
        checked(manifest.figures, _Figures)
        _check_recipe(manifest.recipe)
        return manifest


@dataclass(frozen=True)
class _Contest:
    merit: StrictFloat
    incumbent_merit: StrictFloat


@dataclass(frozen=True)
class _Copied:
    origin: str


@dataclass(frozen=True)
class _Figures:
    """Those that a list of versions shows."""

    site: str
    recall: dict[str, StrictFloat]
    contest: _Contest | None = None
    recalibration: _Copied | None = None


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
        _check_recipe({"kind": None} | record.recipe)  # Unlike a manifest, it must name its kind.
        if record.validation:
            checked(record.validation.get("accuracy"), StrictFloat)
        return record


def read_json(file: Path, shape: type[T]) -> T:
    """Raises ValueError for anything but JSON of that shape."""
    return checked(json.loads(file.read_bytes()), shape)


def checked(value: object, shape: type[T]) -> T:
    found: T = _adapter(shape).validate_python(value)  # type: ignore[arg-type]
    return found


def _check_recipe(values: dict[str, Any]) -> None:
    """Raises ValueError unless training could be started from it."""
    try:
        checked(values, Recipe)
        Recipe(**values)  # The check above lets unknown options pass.
    except (BadInput, TypeError) as error:
        raise ValueError(str(error)) from None
