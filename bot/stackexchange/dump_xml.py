"""Turns a dump table's bytes into rows, and notices what a recovering parser would hide."""

from collections.abc import Callable, Mapping
from typing import Any

from lxml import etree

from bot.errors import UserError

_TAIL_BYTES = 4096


class RowParser:
    def __init__(self, source: str, root: str, take: Callable[[Mapping[str, str]], None]) -> None:
        self._source = source
        self._root = root
        self._take = take
        self._started = False
        self._tail = b""
        # Published dumps hold references such as &#x0E;, which stop a strict parser.
        self._parser: Any = etree.XMLPullParser(
            events=("start",), recover=True, resolve_entities=False, remove_comments=True
        )

    def feed(self, chunk: bytes) -> None:
        self._tail = (self._tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        self._parser.feed(chunk)
        element = None
        for _, element in self._parser.read_events():
            if not self._started:
                self._check_root(element)
            elif element.tag == "row":
                self._take(_columns(element))
        if element is not None and element.getparent() is not None:
            del element.getparent()[:-1]

    def close(self) -> None:
        if not self._started:
            raise self._not_a_dump()
        # Dropping zero bytes lets the same test read UTF-16.
        if f"</{self._root}>".encode() not in self._tail.replace(b"\0", b"").lower() and not (
            self._is_empty_table()
        ):
            raise UserError(f"{self._source} is cut off. Download or unpack it again.")
        self._parser.close()

    def _is_empty_table(self) -> bool:
        return f"<{self._root}/>".encode() in self._tail.translate(None, b"\0 ").lower()

    def _check_root(self, root: Any) -> None:
        if root.getroottree().docinfo.doctype:
            raise UserError(f"{self._source} has a DOCTYPE, which no dump has. Use the original.")
        if root.tag.lower() != self._root:
            raise self._not_a_dump()
        self._started = True

    def _not_a_dump(self) -> UserError:
        return UserError(
            f"{self._source} is not a dump's table: it has no <{self._root}> element. "
            "Give a Stack Exchange data dump."
        )


def _columns(row: Any) -> dict[str, str]:
    try:
        return dict(row.items())
    except UnicodeDecodeError:  # A surrogate written as a reference; the caller counts the row.
        return {}
