"""The language model that has the last word."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)

from bot.config.fields import Section, is_loopback

_ROUTE = "/chat/completions"


def _endpoint(text: str) -> str:
    """Servers' manuals give the host alone, the base address, or the whole route."""
    try:
        url = HttpUrl(text.strip())
    except ValidationError:  # Its text repeats the address.
        raise ValueError("should be an address such as http://localhost:11434/v1") from None
    if url.username or url.password:
        raise ValueError("must not hold a name or a password. Set second_opinion.key instead")
    parts = urlsplit(str(url))
    base = parts.path.rstrip("/") or "/v1"
    return parts._replace(path=base.removesuffix(_ROUTE) + _ROUTE, fragment="").geturl()


def _name(text: str) -> str:
    if not (text := text.strip()) or not text.isprintable():
        raise ValueError("should be a model's name, on one line")
    return text


def _key(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip().removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("holds a space or a character that no key has. Copy it again")
    return SecretStr(text)


class SecondOpinionSettings(Section):
    url: Annotated[str, AfterValidator(_endpoint)] | None = None
    model: Annotated[str, Field(max_length=200), AfterValidator(_name)] | None = None
    key: Annotated[SecretStr, AfterValidator(_key)] | None = None
    daily_cap: PositiveInt = 100
    timeout_seconds: float = Field(default=60, gt=0, le=3600)

    @model_validator(mode="after")
    def _can_ask(self) -> Self:
        if self.url and not self.model:
            raise ValueError("url needs model, which is the server's name for the model to ask")
        if self.url and self.key and not (self.url.startswith("https:") or is_loopback(self.url)):
            raise ValueError("url must begin with https://, or the key would travel in the clear")
        return self
