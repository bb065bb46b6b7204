"""Turns a post's HTML into lines and words."""

import re
from typing import Any

from lxml import etree

from models.text.notices import remove_notices

# A site takes 30,000 characters of Markdown, and parsing some broken HTML is quadratic.
_LONGEST_BODY = 100_000
_BLOCKS = {"p", "br", "hr", "li", "pre", "div", "blockquote", "td", "th", "h1", "h2", "h3", "h4"}
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Its paragraphs and its blocks of code.
blocks_of: Any = etree.XPath("(//pre | //p)[not(ancestor::pre)]")


def parsed(body: str) -> Any:
    """Without scripts, comments and duplicate notices."""
    # No closing tags: inside an unclosed <textarea> they would be words.
    page = f"<html><body>{_UNPRINTABLE.sub(' ', body[:_LONGEST_BODY])}"
    root: Any = etree.HTML(page)  # The elements of `lxml.html` take twice as long to walk.
    etree.strip_elements(root, "script", "style", etree.Comment, with_tail=False)
    remove_notices(root)
    return root


def text_of(root: Any, between_blocks: str = " ") -> str:
    pieces = []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if element.tag in _BLOCKS:
            pieces.append(between_blocks)
        if event == "start" or element is not root:
            pieces.append((element.text if event == "start" else element.tail) or "")
    return "".join(pieces)


def lines_of(block: Any) -> list[str]:
    return [line for line in map(squeeze, text_of(block, "\n").splitlines()) if line]


def squeeze(text: str) -> str:
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_UNPRINTABLE.sub(" ", text).split())
