"""Reads a stored model's JSON files, and refuses what has the wrong shape."""

import json
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from models.classifiers.kinds import Recipe
from models.errors import BadInput

T = TypeVar("T")

_adapter = cache(TypeAdapter)


def read_json(file: Path, shape: type[T]) -> T:
    """Raises ValueError for anything but JSON of that shape."""
    return checked(json.loads(file.read_bytes()), shape)


def checked(value: object, shape: type[T]) -> T:
    found: T = _adapter(shape).validate_python(value)  # type: ignore[arg-type]
    return found


def check_recipe(values: dict[str, Any]) -> None:
    """Raises ValueError unless training could be started from it."""
    try:
        checked(values, Recipe)
        Recipe(**values)  # The check above lets unknown options pass.
    except (BadInput, TypeError) as error:
        raise ValueError(str(error)) from None
