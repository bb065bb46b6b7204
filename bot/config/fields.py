"""The kinds of value that settings take."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, HttpUrl, PositiveInt
from pydantic_settings import NoDecode

from bot.errors import UserError
from bot.sites import is_site_title, site_name
from bot.tags import tag_names

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


def _site(text: str) -> str:
    try:
        return site_name(text)
    except UserError:
        raise ValueError(
            f"{text!r} is not a site's name or address. Spell each as its address does, with "
            "commas between them: askubuntu, unix"
        ) from None


def _site_list(given: object) -> object:
    """A title stays whole, so that it is refused: its words could be other sites' names."""
    if not isinstance(given, str):
        return given
    if "{" in given:
        raise ValueError("this takes names alone. Give a site's own settings in the settings file")
    pieces = (piece.strip() for piece in re.split(r"""[,;\[\]"'\n]""", given))
    return [one for piece in pieces for one in ([piece] if is_site_title(piece) else piece.split())]


def _tag_list(given: object) -> object:
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        return given
    try:
        return tag_names(",".join(texts))
    except UserError as error:
        raise ValueError(str(error).removesuffix(".")) from None


def _address(text: str) -> str:
    url = HttpUrl(text)
    if url.scheme != "https" and not is_loopback(text):
        raise ValueError("must begin with https://, or credentials would travel in the clear")
    if url.username or url.password or url.query:
        raise ValueError("must hold no name, password or query, since messages show it")
    return text.strip().rstrip("/")


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK_HOSTS


AnyCase = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)
Address = Annotated[str, AfterValidator(_address)]
# A list may be typed as words, with or without JSON's brackets and quotes.
_OneOrMore = BeforeValidator(
    lambda given: re.findall(r'[^\s,\[\]"]+', given) if isinstance(given, str) else given
)
Sites = Annotated[
    list[Annotated[str, AfterValidator(_site)]],
    NoDecode,
    BeforeValidator(_site_list),
    AfterValidator(lambda names: list(dict.fromkeys(names))),
]
Tags = Annotated[list[str], NoDecode, BeforeValidator(_tag_list)]
Ids = Annotated[list[PositiveInt], NoDecode, _OneOrMore]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
