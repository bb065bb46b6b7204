"""Reads the settings from a file and the environment, and names what is wrong with them."""

import difflib
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_settings import SettingsError

from bot.config.announcing import DestinationSettings
from bot.config.fields import Section
from bot.config.schema import PREFIX, Settings
from bot.config.sites import SiteEntry
from bot.errors import UserError

# Settings that a release had, each with what became of it.
_REMOVED = {
    "history.months": "history.limit bounds the history, and the newest questions come first.",
    **dict.fromkeys(
        ["history.faq", "history.closures", "history.best_known"],
        "The likeliest originals always come first, within history.limit.",
    ),
    "training.recalibrate": "Verdicts no longer adjust the chances.",
    "flagging.precision": "flagging.agreement, by default 0.7, now picks the likely duplicates.",
}

# A few lines of aliases can stand for billions.
_MOST_VALUES = 100_000


def load_settings(file: Path | None) -> Settings:
    """The file's settings, overridden by the environment's."""
    values = _read(file) if file else {}
    where = f"{file} or the environment" if file else "the environment"
    # Checked here because the library takes such names for its own options.
    if unknown := [name for name in values if name not in Settings.model_fields]:
        raise UserError(f"In {file}, {_unknown_setting([unknown[0]])}")
    for variable in os.environ:
        name = variable.lower().removeprefix(PREFIX.lower())
        if name != variable.lower() and name.split("__")[0] not in Settings.model_fields:
            raise UserError(
                f"The environment's {variable} is not a setting. Two underscores follow a "
                f"section's name, as in {PREFIX}API__KEY."
            )
    try:
        return Settings(**values)
    except ValidationError as error:
        # The library's own text would repeat the value, which may be a secret.
        problems = " ".join(_describe(problem) for problem in error.errors())
        raise UserError(f"In {where}, {problems}") from None
    except SettingsError as error:
        raise UserError(f"In the environment, {error}. Write a whole section as JSON.") from None


def _describe(problem: Any) -> str:
    path = [str(part) for part in problem["loc"] if not isinstance(part, int) and part != "[key]"]
    if problem["type"] == "extra_forbidden":
        return _unknown_setting(path)
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        reason = "should be a section, with its settings indented below it"
    if problem["type"] == "dict_type":
        reason = "should hold names, each with its settings indented below it"
    reason = reason.rstrip(".")
    return f"{'.'.join(path)}: {reason}." if path else f"{reason}."


def _unknown_setting(path: list[str]) -> str:
    known, name = _names_in(Settings), ".".join(path)
    if fate := _REMOVED.get(".".join(path[2:]) if path[0] == "sites" else name):
        return f"{name} is no longer a setting. {fate} Remove it."
    if path[0] == "sites" and len(path) > 2:
        close = difflib.get_close_matches(".".join(path[2:]).lower(), _names_in(SiteEntry), n=1)
        offered = f"It may set {', '.join(SiteEntry.model_fields)}."
        cure = f"Did you mean {close[0]}?" if close else offered
        return f"{'.'.join(path[2:])} is not a setting of the entry for {path[1]}. {cure}"
    if path[0] == "announce" and len(path) > 2:
        known = [f"announce.{path[1]}.{name}" for name in DestinationSettings.model_fields]
    close = difflib.get_close_matches(name.lower(), known, n=1)
    cure = f"Did you mean {close[0]}?" if close else "See config.example.yaml."
    return f"{name} is not a setting. {cure}"


def _names_in(schema: type[BaseModel]) -> list[str]:
    names = list(schema.model_fields)
    for section, field in schema.model_fields.items():
        if isinstance(field.default, Section):
            names += [f"{section}.{name}" for name in type(field.default).model_fields]
    return names


def _read(file: Path) -> dict[str, Any]:
    try:
        root = yaml.compose(file.read_bytes(), yaml.SafeLoader)
        values = _as_text(root, file, count()) if root else None
    except OSError as error:
        raise UserError(f"Can't read {file}: {error.strerror}. Check --config.") from None
    except yaml.MarkedYAMLError as error:
        # Without the library's excerpt of the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise UserError(
            f"{file} is not valid YAML at line {line}. Indent with spaces, put a plain space "
            "after each colon, and put quotes around a value that holds punctuation."
        ) from None
    except yaml.YAMLError:
        raise UserError(f"{file} is not text. Save it as UTF-8.") from None
    except RecursionError:
        raise UserError(
            f"{file} is nested without end: an alias (*name) stands inside its own anchor (&name), "
            "or there are too many brackets. Write the value out."
        ) from None
    if not isinstance(values or {}, dict):
        raise UserError(f"{file} should hold `name: value` lines. See config.example.yaml.")
    return values or {}


def _as_text(node: yaml.Node, file: Path, read: Iterator[int]) -> Any:
    """Leaves typing to the schema: YAML would read a password of 0123 as the number 83."""
    if next(read) > _MOST_VALUES:
        raise UserError(f"{file} has over {_MOST_VALUES:,} values. Check its aliases (*name).")
    if isinstance(node, yaml.SequenceNode):
        return [_as_text(item, file, read) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return None if node.tag.endswith(":null") or not node.value else node.value
    values: dict[str, Any] = {}
    names = set()
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            line = key.start_mark.line + 1
            raise UserError(f"{file} has no setting's name at line {line}. Put quotes around it.")
        name, setting = str(key.value), _as_text(value, file, read)
        # The docs and messages write api.key, so people do.
        if name in names or not _put(values, name.split("."), setting):
            raise UserError(f"{file} sets {name} twice (line {key.start_mark.line + 1}). Keep one.")
        names.add(name)
    return values


def _put(values: dict[str, Any], path: list[str], setting: Any) -> bool:
    """False if the place is taken. An empty setting takes none."""
    name, *below = path
    if setting is None:
        return True
    if not below and name not in values:
        values[name] = setting
        return True
    if not isinstance(section := values.setdefault(name, {}), dict):
        return False
    if below:
        return _put(section, below, setting)
    return isinstance(setting, dict) and all(_put(section, [n], s) for n, s in setting.items())
