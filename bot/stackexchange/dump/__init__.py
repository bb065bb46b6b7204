"""Reads a data dump's posts and links as a stream, from archives or a folder."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bot.domain import Answer, Link, Question
from bot.reporting import Advance
from bot.stackexchange.dump.archives import stream
from bot.stackexchange.dump.files import Table, find_tables
from bot.stackexchange.dump.rows import Outline, Row, to_link, to_outline, to_post
from bot.stackexchange.dump.xml_rows import DAMAGED, RowParser


@dataclass(frozen=True)
class Dump:
    """Readers push rows to a callback, since the archive library pushes bytes.

    Each returns how many rows it skipped, by reason.
    """

    posts: Table
    links: Table | None

    @classmethod
    def open(cls, path: Path) -> "Dump":
        return cls(*find_tables(path))

    @property
    def size(self) -> int:
        return self.posts.size + (self.links.size if self.links else 0)

    @property
    def named_site(self) -> str | None:
        """The site, if the archive or folder has its published name."""
        return self.posts.named_site or (self.links.named_site if self.links else None)

    def read_posts(
        self, take: Callable[[Question | Answer], object], advance: Advance | None = None
    ) -> Counter[str]:
        return _read(self.posts, to_post, take, advance)

    def read_outlines(self, take: Callable[[Outline], object], advance: Advance) -> None:
        _read(self.posts, to_outline, take, advance, bodies=False)

    def read_links(
        self, take: Callable[[Link], object], advance: Advance | None = None
    ) -> Counter[str]:
        return _read(self.links, to_link, take, advance) if self.links else Counter()


def _read(
    table: Table,
    convert: Callable[[Row], object],
    take: Callable[..., object],
    advance: Advance | None,
    bodies: bool = True,
) -> Counter[str]:
    def take_rows(rows: list[Row]) -> None:
        for row in rows:
            try:
                value = convert(row)
            except (KeyError, ValueError):
                parser.skipped[DAMAGED] += 1
                continue
            if value is not None:
                take(value)

    parser = RowParser(str(table), table.name, take_rows, bodies)

    def feed(chunk: bytes) -> None:
        parser.feed(chunk)
        if advance:
            advance(len(chunk))

    stream(table.path, table.member, feed)
    parser.close()
    return parser.skipped
