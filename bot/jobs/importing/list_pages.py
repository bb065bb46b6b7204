"""Finds the addresses in a page of HTML or Markdown, in time proportional to its size."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from lxml import etree, html
from markdown_it import MarkdownIt

# The posts of a Stack Exchange page. Around them are links to related and popular questions.
_POST_CLASSES = frozenset({"js-post-body", "post-text"})
# Anything else ends an address, such as a bracket, or the words and punctuation of Japanese.
_ADDRESS_CHARACTERS = re.compile(r"[-\w.~:/?#@%&=+$]+", re.ASCII)
_SCHEME = re.compile(r"(?=https?://)", re.IGNORECASE)
# Only the rules that decide what is a link. Without the others, an indented line is plain text.
_BLOCKS = MarkdownIt("zero", {"html": True}).enable(["fence", "heading", "html_block", "reference"])
_BLOCKS.disable("inline")
# A definition ends with its line. Otherwise a title that is never closed takes quadratic time.
_BLOCKS.block.ruler.push("line_end", lambda _, __, ___, silent: silent, {"alt": ["reference"]})
_LINKS = MarkdownIt("zero", {"html": True}).enable(["link", "image", "backticks", "escape"])
# The library's time grows faster than a line. A longer one's addresses are found without it.
_LONGEST_PARSED_LINE = 2000


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    addresses: list[str]
    is_code: bool = False


def bare_addresses(text: str) -> list[str]:
    """Whatever in plain text may be an address."""
    runs = (run for run in _ADDRESS_CHARACTERS.findall(text) if "/" in run)
    return [one.strip("_~").rstrip(".:") for run in runs for one in _SCHEME.split(run) if one]


def markdown_lines(lines: list[str]) -> Iterator[Line]:
    """Those that a reader sees, and then the addresses that the page defines but never uses."""
    known: dict[str, Any] = {}
    blocks = _BLOCKS.parse("\n".join(lines), known)
    unused = {one["href"]: one["map"][0] + 1 for one in known.get("references", {}).values()}
    for block in blocks:
        content, is_code = block.content.strip(), block.type == "fence"
        if not (block.map and content) or (content[:4], content[-3:]) == ("<!--", "-->"):
            continue
        for at in range(*block.map):
            text = lines[at]
            is_plain = is_code or "[" not in text or len(text) > _LONGEST_PARSED_LINE
            addresses = bare_addresses(text) if is_plain else list(_linked(text, known))
            for address in addresses:
                unused.pop(address, None)
            yield Line(at + 1, text, addresses, is_code)
    yield from (Line(number, "", [address]) for address, number in unused.items())


def page_links(page: str, address: str) -> list[str]:
    """Relative links are completed from the page's address, or from the one that it states."""
    try:
        root: Any = html.document_fromstring(page.encode(errors="replace"))
    except etree.ParserError:
        return []
    stated = root.xpath("//base/@href") or root.xpath("//link[@rel='canonical']/@href")
    base = address if "://" in address else next(iter(stated), "")[:_LONGEST_PARSED_LINE]
    anchors = (anchor for part in list(_posts(root)) or [root] for anchor in part.iter("a"))
    return [_joined(base, href.strip()) for one in anchors if (href := one.get("href"))]


def _linked(text: str, known: dict[str, Any]) -> Iterator[str]:
    is_label = False
    for token in _LINKS.parseInline(text, known)[0].children or ():
        if token.type == "link_open":
            yield str(token.attrs["href"])
        elif not is_label:
            yield from bare_addresses(token.content)
        is_label = token.type == "link_open" or (is_label and token.type != "link_close")


def _posts(root: Any) -> Iterator[Any]:
    """The outermost ones, so that no link is read twice."""
    walk: Any = etree.iterwalk(root, events=("start",))
    for _, element in walk:
        if not _POST_CLASSES.isdisjoint(element.get("class", "").split()):
            yield element
            walk.skip_subtree()


def _joined(base: str, href: str) -> str:
    try:
        return "" if href.startswith("#") else urljoin(base, href)
    except ValueError:
        return ""
