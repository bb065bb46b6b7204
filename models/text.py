"""What a model may read of a post: its words, without anything that gives the answer away."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from lxml import etree, html

from models.notices import remove_notices

_STATE_SUFFIX = re.compile(r" ?\[(duplicate|closed|on hold|migrated)\]$", re.IGNORECASE)
_LONGEST_SUFFIX = len(" [duplicate]")
# A site takes 30,000 characters of Markdown, and parsing some broken HTML is quadratic.
_LONGEST_BODY = 100_000
_BLOCKS = ("p", "br", "hr", "li", "pre", "div", "blockquote", "td", "th", "h1", "h2", "h3", "h4")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class UnitText:
    """A knowledge unit as plain text."""

    title: str
    body: str = ""
    answers: str = ""

    @classmethod
    def from_html(cls, title: str, body: str, answers: Iterable[str] = ()) -> "UnitText":
        return cls(
            _without_state(_squeeze(title)),
            plain_text(body),
            _squeeze(" ".join(map(plain_text, answers))),
        )

    @property
    def question(self) -> str:
        return f"{self.title} {self.body}".strip()

    def joined(self, fields: Iterable[str]) -> str:
        return " ".join(filter(None, (getattr(self, field) for field in fields)))


# Model versions and stored vectors name the preparation that they read with, so none of these may
# change how an ordinary post comes out. A new way gets the next number.
PREPARATIONS = {1: UnitText.from_html}


def plain_text(body: str) -> str:
    if not body.strip():
        return ""
    # No closing tags: inside an unclosed <textarea> they would be words.
    page = f"<html><body>{_UNPRINTABLE.sub(' ', body[:_LONGEST_BODY])}"
    root: Any = html.document_fromstring(page)
    etree.strip_elements(root, "script", "style", etree.Comment, with_tail=False)
    remove_notices(root)
    pieces = []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        pieces.append(" " if element.tag in _BLOCKS else "")
        pieces.append((element.text if event == "start" else element.tail) or "")
    return _squeeze("".join(pieces))


def _without_state(title: str) -> str:
    end = len(title)
    while suffix := _STATE_SUFFIX.search(title, max(0, end - _LONGEST_SUFFIX), end):
        end = suffix.start()
    return title[:end]


def _squeeze(text: str) -> str:
    return " ".join(_UNPRINTABLE.sub(" ", text).split())
