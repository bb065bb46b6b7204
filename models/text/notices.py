"""Removes from a post's HTML the notice that names its original, and so gives the answer away."""

import re
from typing import Any

from lxml import etree

# These begin a notice whatever follows.
_SURE = re.compile(
    r"\W*+(possible\s+duplicates?\s*(:|of\b)|this question already has (an answer|answers) here)",
    re.IGNORECASE,
)
# But a sentence may go on from one: "Possible duplicates of a row appear".
_SENTENCE = re.compile(r"\W*+(?i:possible\s+duplicates?\s*of)\s+[a-z]+\s")
# An asker may write these too, so they are a notice only with nothing but links to questions.
_HEADING = re.compile(
    r"\W*+((possible|exact)\s+)?duplicates?(\s+questions?)?(\s+of)?(\W|\band\b)*+", re.IGNORECASE
)
_NO_WORDS = re.compile(r"(\W|\band\b)*+")
_POST_LINK = re.compile(r"/(questions|q|a)/[0-9]")
_BLOCKS = ("blockquote", "p", "h1", "h2", "h3", "h4")
# No notice lies deeper than this, and each level that is searched reads the text again.
_DEEPEST = 8


def remove_notices(root: Any) -> None:
    whole = _text(root).lower()
    # Every notice holds one of these, and few other posts do.
    if "dupl" not in whole and "already ha" not in whole:
        return
    for block in _blocks(root, _DEEPEST):
        text = _text(block)
        if _HEADING.fullmatch(text) and _is_only_links(cited := block.getnext(), _NO_WORDS):
            cited.clear(keep_tail=True)
            block.clear(keep_tail=True)
        elif _begins_surely(block, text) or (
            _HEADING.match(text) and _is_only_links(block, _HEADING)
        ):
            block.clear(keep_tail=True)


def _text(element: Any) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _blocks(element: Any, depth: int) -> list[Any]:
    found = [element] if element.tag in _BLOCKS else []
    return found + [one for child in element if depth for one in _blocks(child, depth - 1)]


def _begins_surely(block: Any, text: str) -> bool:
    if block.tag not in ("blockquote", "p") or not _SURE.match(text):
        return False
    return not _SENTENCE.match(text) or bool(_POST_LINK.search(text) or _post_links(block))


def _is_only_links(block: Any, rest: re.Pattern[str]) -> bool:
    """Whether it links to posts, and its other words are just `rest`."""
    if block is None or not _post_links(block):
        return False
    return bool(rest.fullmatch(" ".join(block.xpath(".//text()[not(ancestor::a)]"))))


def _post_links(block: Any) -> list[Any]:
    return [link for link in block.iter("a") if _POST_LINK.search(link.get("href", ""))]
