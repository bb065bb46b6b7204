"""The settings' schema. `config.example.yaml` says what each one does."""

import difflib
import os
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from bot.errors import UserError
from bot.sites import site_name, tag_name

_PREFIX = "ASKEDBEFORE_"


def _site(text: str) -> str:
    try:
        return site_name(text)
    except UserError:
        raise ValueError(f"{text!r} is not a site's name or address") from None


def _address(text: str) -> str:
    url = HttpUrl(text)
    if url.scheme != "https" and not is_loopback(text):
        raise ValueError("must begin with https://, or credentials would travel in the clear")
    return text.strip().rstrip("/")


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


Address = Annotated[str, AfterValidator(_address)]
_OneOrMore = BeforeValidator(
    lambda given: given.replace(",", " ").split() if isinstance(given, str) else given
)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ApiSettings(Section):
    url: Address = "https://api.stackexchange.com/2.3"
    key: SecretStr | None = None
    key_in_header: bool = False
    timeout_seconds: PositiveFloat = 30


class ChatSettings(Section):
    room: PositiveInt | None = None
    url: Address = "https://chat.stackexchange.com"
    login_url: Address = "https://meta.stackexchange.com"
    email: SecretStr | None = None
    password: SecretStr | None = None
    cookies: SecretStr | None = None

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.room and not (self.cookies or (self.email and self.password)):
            raise ValueError("a room needs chat.email and chat.password, or chat.cookies")
        return self


class PollingSettings(Section):
    interval_seconds: PositiveFloat = 60
    overlap_minutes: int = Field(default=60, ge=2)
    first_poll_days: PositiveInt = 30
    reread_days: PositiveInt = 7
    reread_interval_seconds: PositiveFloat = 600


class HistorySettings(Section):
    fill: bool = True
    closures: int = Field(default=3000, ge=0)
    best_known: int = Field(default=5000, ge=0)


class FlaggingSettings(Section):
    precision: float = Field(default=0.4, gt=0, lt=1)
    daily_budget: PositiveInt | None = None


class ModelSettings(Section):
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    encoder: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)


class TrainingSettings(Section):
    epochs: PositiveInt = 4
    pairs_per_class: PositiveInt = 4000
    seed: int = Field(default=0, ge=0, lt=2**31)
    retrain_days: int = Field(default=30, ge=0)


class WebSettings(Section):
    port: int = Field(default=8470, ge=0, le=65535)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
    )

    sites: Annotated[list[Annotated[str, AfterValidator(_site)]], _OneOrMore] = []
    tags: Annotated[list[Annotated[str, AfterValidator(tag_name)]], _OneOrMore] = []
    database_url: str | None = Field(default=None, pattern=r"^sqlite:///.")
    api: ApiSettings = ApiSettings()
    chat: ChatSettings = ChatSettings()
    polling: PollingSettings = PollingSettings()
    history: HistorySettings = HistorySettings()
    flagging: FlaggingSettings = FlaggingSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    web: WebSettings = WebSettings()

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, **sources: Any) -> Any:  # type: ignore[override]
        return sources["env_settings"], sources["init_settings"]

    @model_validator(mode="after")
    def _polls_politely(self) -> Self:
        for name in ("interval_seconds", "reread_interval_seconds"):
            if getattr(self.polling, name) < 60 and not is_loopback(self.api.url):
                raise ValueError(f"polling.{name}: the API asks for a minute between repeats")
        return self


def load_settings(file: Path | None) -> Settings:
    """The file's settings, overridden by the environment's."""
    values = _read(file) if file else {}
    where = f"{file} or the environment" if file else "the environment"
    # Checked here because the library takes such names for its own options.
    if unknown := [name for name in values if name not in Settings.model_fields]:
        raise UserError(f"In {file}, {_unknown_setting([unknown[0]])}")
    for variable in os.environ:
        name = variable.lower().removeprefix(_PREFIX.lower())
        if name != variable.lower() and name.split("__")[0] not in Settings.model_fields:
            raise UserError(
                f"The environment's {variable} is not a setting. Two underscores follow a "
                f"section's name, as in {_PREFIX}API__KEY."
            )
    try:
        return Settings(**values)
    except ValidationError as error:
        # The library's own text would repeat the value, which may be a secret.
        problems = " ".join(_describe(problem) for problem in error.errors())
        raise UserError(f"In {where}, {problems}") from None
    except SettingsError as error:
        raise UserError(f"In the environment, {error}. Write a list or section as JSON.") from None


def _describe(problem: Any) -> str:
    path = [str(part) for part in problem["loc"] if not isinstance(part, int)]
    if problem["type"] == "extra_forbidden":
        return _unknown_setting(path)
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        reason = "should be a section, with its settings indented below it"
    return f"{'.'.join(path)}: {reason}." if path else f"{reason}."


def _unknown_setting(path: list[str]) -> str:
    known = list(Settings.model_fields)
    for section, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            known += [f"{section}.{name}" for name in type(field.default).model_fields]
    name = ".".join(path)
    close = difflib.get_close_matches(name.lower(), known, n=1)
    cure = f"Did you mean {close[0]}?" if close else "See config.example.yaml."
    return f"{name} is not a setting. {cure}"


def _read(file: Path) -> dict[str, Any]:
    try:
        root = yaml.compose(file.read_bytes(), yaml.SafeLoader)
    except OSError as error:
        raise UserError(f"Can't read {file}: {error.strerror}. Check --config.") from None
    except yaml.MarkedYAMLError as error:
        # Without the library's excerpt of the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise UserError(
            f"{file} is not valid YAML at line {line}. Indent with spaces, and put quotes "
            "around a value that holds punctuation."
        ) from None
    except yaml.YAMLError:
        raise UserError(f"{file} is not text. Save it as UTF-8.") from None
    values = _as_text(root, file) if root else None
    if not isinstance(values or {}, dict):
        raise UserError(f"{file} should hold `name: value` lines. See config.example.yaml.")
    return values or {}


def _as_text(node: yaml.Node, file: Path) -> Any:
    """Leaves typing to the schema: YAML would read a password of 0123 as the number 83."""
    if isinstance(node, yaml.SequenceNode):
        return [_as_text(item, file) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return None if node.tag.endswith(":null") or not node.value else node.value
    values: dict[str, Any] = {}
    for key, value in node.value:
        if (name := str(key.value)) in values:
            raise UserError(f"{file} sets {name} twice (line {key.start_mark.line + 1}). Keep one.")
        values[name] = _as_text(value, file)
    return {name: value for name, value in values.items() if value is not None}
