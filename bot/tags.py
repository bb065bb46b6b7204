"""Tags, as people type and paste them."""

import re
from urllib.parse import unquote_plus

from bot.errors import UserError

_TAG_PAGE = re.compile(r"\S*/questions/tagged/([^\s?#/,]+)\S*")
# Besides commas and spaces: the site's [one] or [two] and [tag:one], and a dump's <one> and |one|.
_BETWEEN = re.compile(r"\]\s*or\s*(?=\[)|\[tag:|[\s,;|<>\[\]\uff0c\u3001]")
_AROUND = "\"'`‘’“”"  # noqa: RUF001
_NO_TAG = re.compile(r"^-|[*/:=&]")


def tag_names(text: str) -> list[str]:
    text = _TAG_PAGE.sub(lambda page: unquote_plus(page[1]).replace(" or ", " "), text).lower()
    words = (word.strip(_AROUND).lstrip("#") for word in _BETWEEN.split(text))
    tags = list(dict.fromkeys(filter(None, words)))
    for tag in tags:
        if _NO_TAG.search(tag) or not tag.isprintable():
            raise UserError(f"{tag!r} is not a tag. Name each one in full, as in apt,dpkg.")
    return tags
