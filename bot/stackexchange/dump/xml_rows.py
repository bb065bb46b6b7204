"""Turns a dump table's bytes into rows.

A recovering XML parser hides a cut-off file, and can lose good rows after a bad one. So the
stream is cut where rows begin, which is safe since a value never holds a bare `<`, and each
piece is parsed strictly.
"""

import codecs
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from lxml import etree

from bot.errors import UserError
from bot.stackexchange.dump.rows import Row

# The sites allow a post 30,000 characters, and a few of them 65,536.
LARGEST_ROW_BYTES = 2_000_000
DAMAGED, TOO_LARGE = "damaged rows", f"rows over {LARGEST_ROW_BYTES // 10**6} MB"
NOT_UNICODE = "rows that are not UTF-8 or UTF-16"

_ROW = b"<row"
_ROW_START = re.compile(rb"(?=<row)")
_BODY = re.compile(rb' Body="[^"]*"')
# What an interrupted copy leaves. As spaces, it could join the halves of two rows into a sound one.
_HOLE = bytes(64)
_HEAD_BYTES = 1 << 14
_REFERENCES = re.compile(r"(?:&#(?:x0*[0-9a-fA-F]{1,4}|0*[0-9]{1,5});)+")
_ILLEGAL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class RowParser:
    """Fed chunks that are smaller than the largest row. Without `bodies` it is twice as fast."""

    def __init__(
        self, source: str, root: str, take: Callable[[list[Row]], None], bodies: bool
    ) -> None:
        self._source, self._root, self._take, self._bodies = source, root, take, bodies
        self.skipped: Counter[str] = Counter()
        self._pending = b""  # From the start of the latest row.
        self._to_utf8: Callable[[bytes], bytes] | None = None
        self._in_rows = False  # Not before the first row, nor within one that is too large.

    def feed(self, chunk: bytes) -> None:
        if self._to_utf8:
            self._cut(self._pending + self._to_utf8(chunk))
        else:
            self._pending += chunk
            if len(self._pending) >= _HEAD_BYTES:
                self._begin()

    def close(self) -> None:
        if not self._to_utf8:
            self._begin()
        root = self._root.encode()
        end = re.search(rb"</%b\s*>|<%b\s*/>" % (root, root), self._pending, re.IGNORECASE)
        if not end:
            raise UserError(f"{self._source} is cut off. Download or unpack it again.")
        if self._in_rows:
            self._parse(self._pending[: end.start()])

    def _begin(self) -> None:
        head, self._pending = self._pending, b""
        self._to_utf8 = bytes
        # One year's dumps were published as UTF-16, which XML must declare by this mark.
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            # Half a surrogate pair then spoils only its row.
            decode = codecs.getincrementaldecoder("utf-16")("surrogatepass").decode
            self._to_utf8 = lambda chunk: decode(chunk).encode(errors="surrogatepass")
        head = self._to_utf8(head)
        self._check_root(head[:_HEAD_BYTES])
        self._cut(head)

    def _check_root(self, head: bytes) -> None:
        parser: Any = etree.XMLPullParser(
            events=("start",), recover=True, resolve_entities=False, encoding="utf-8"
        )
        parser.feed(head)
        _, root = next(parser.read_events(), (None, None))
        if root is not None and root.getroottree().docinfo.doctype:
            raise UserError(f"{self._source} has a DOCTYPE, which no dump has. Use the original.")
        # The Data Explorer's name for the table that has deleted posts too is PostsWithDeleted.
        if root is None or root.tag.lower().removesuffix("withdeleted") != self._root:
            raise UserError(
                f"{self._source} is not a dump's table: it has no <{self._root}> element. "
                "Give a Stack Exchange data dump, in the encoding that it was published in."
            )
        self._root = root.tag

    def _cut(self, content: bytes) -> None:
        first, last = content.find(_ROW), content.rfind(_ROW)
        self._in_rows = first >= 0
        if first < last:
            self._parse(content[first:last])
        if self._in_rows and len(content) - last > LARGEST_ROW_BYTES + _HEAD_BYTES:
            self.skipped[TOO_LARGE] += 1
            self._in_rows = False
        self._pending = content[last:] if self._in_rows else content[-_HEAD_BYTES:]

    def _parse(self, piece: bytes) -> None:
        rows = _rows(piece if self._bodies else _BODY.sub(b"", piece))
        if rows is None or len(piece) > LARGEST_ROW_BYTES:
            rows = [row for one in _ROW_START.split(piece)[1:] for row in self._rescue(one)]
        self._take(rows)

    def _rescue(self, row: bytes) -> list[Row]:
        if len(row) > LARGEST_ROW_BYTES:
            self.skipped[TOO_LARGE] += 1
            return []
        try:
            found = _HOLE not in row and (_rows(row) or _rows(_mended(row.decode())))
        except UnicodeDecodeError:
            self.skipped[NOT_UNICODE] += 1
            return []
        if not found:
            self.skipped[DAMAGED] += 1
        return found or []


class _Collector:
    """Told each element by the parser, which then builds no tree."""

    def __init__(self) -> None:
        self.rows: list[Row] = []

    def start(self, tag: str, columns: Row) -> None:
        if tag == "row":
            self.rows.append(columns)

    def close(self) -> None:
        pass


def _rows(piece: bytes) -> list[Row] | None:
    collector: Any = _Collector()
    try:
        etree.fromstring(b"<rows>%b</rows>" % piece, etree.XMLParser(target=collector))
    except (etree.XMLSyntaxError, UnicodeDecodeError):
        return None
    rows, collector.rows = collector.rows, []  # The parser lingers until a garbage collection.
    return list(rows)


def _mended(row: str) -> bytes:
    """Published dumps hold control characters such as &#x0E;, and emoji as two references."""

    def legal(run: re.Match[str]) -> str:
        numbers = run[0].replace("&#", "").split(";")[:-1]
        text = "".join(chr(int(n[1:], 16) if n[0] == "x" else int(n)) for n in numbers)
        joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return "".join(f"&#{ord(character)};" for character in _ILLEGAL.sub(" ", joined))

    return _ILLEGAL.sub(" ", _REFERENCES.sub(legal, row)).encode()
