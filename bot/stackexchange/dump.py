"""Reads a data dump's posts and links as a stream, from `.7z` archives or a folder."""

import lzma
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import py7zr
from py7zr.exceptions import ArchiveError, PasswordRequired
from py7zr.io import NullIO, Py7zIO, WriterFactory

from bot.domain import Answer, Link, Question
from bot.errors import UserError
from bot.sites import site_name
from bot.stackexchange.dump_rows import Outline, Row, to_link, to_outline, to_post
from bot.stackexchange.dump_xml import DAMAGED, RowParser

_CHUNK_BYTES = 1 << 18
_TABLE_ARCHIVE = re.compile(r"(.+)-(posts|postlinks)\.7z", re.IGNORECASE)
_PUBLISHED_NAME = re.compile(r"((?:[a-z0-9]+\.)+(?:com|net))(-posts)?(\.7z)?")

BytesRead = Callable[[int], object]


@dataclass(frozen=True)
class Table:
    name: str  # also the name of its root element
    path: Path
    size: int
    member: str | None = None  # its place in the archive, if it is in one

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)


@dataclass(frozen=True)
class Dump:
    """Readers push rows to a callback, since the archive library pushes bytes.

    Each returns how many rows it skipped, by reason.
    """

    posts: Table
    links: Table | None

    @classmethod
    def open(cls, path: Path) -> "Dump":
        if not path.exists():
            raise UserError(f"{path} does not exist. Give a dump's .7z file or its folder.")
        tables: dict[str, Table] = {}
        for table in (table for file in _dump_files(path) for table in _tables_in(file)):
            if tables.setdefault(table.name, table) != table:
                raise UserError(f"{path} holds more than one dump. Give one site's file or folder.")
        if "posts" not in tables:
            raise UserError(f"{path} has no Posts.xml. Give a dump's .7z file or its folder.")
        return cls(tables["posts"], tables.get("postlinks"))

    @property
    def size(self) -> int:
        return self.posts.size + (self.links.size if self.links else 0)

    @property
    def named_site(self) -> str | None:
        """The site, if the archive or folder has its published name."""
        holder = self.posts.path if self.posts.member else self.posts.path.resolve().parent
        published = _PUBLISHED_NAME.fullmatch(holder.name.lower())
        return site_name(published[1]) if published else None

    def read_posts(
        self, take: Callable[[Question | Answer], object], advance: BytesRead | None = None
    ) -> Counter[str]:
        return _read(self.posts, to_post, take, advance)

    def read_outlines(self, take: Callable[[Outline], object], advance: BytesRead) -> None:
        _read(self.posts, to_outline, take, advance, bodies=False)

    def read_links(
        self, take: Callable[[Link], object], advance: BytesRead | None = None
    ) -> Counter[str]:
        return _read(self.links, to_link, take, advance) if self.links else Counter()


def _dump_files(path: Path) -> list[Path]:
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.is_file())
        unpacked = [file for file in files if _table_name(file.name)]
        return unpacked or [file for file in files if file.suffix.lower() == ".7z"]
    if _table_name(path.name):
        return _dump_files(path.parent)
    if one_table := _TABLE_ARCHIVE.fullmatch(path.name):
        siblings = ((file, _TABLE_ARCHIVE.fullmatch(file.name)) for file in path.parent.iterdir())
        return [file for file, name in siblings if name and name[1].lower() == one_table[1].lower()]
    return [path]


def _table_name(file_name: str) -> str | None:
    return {"posts.xml": "posts", "postlinks.xml": "postlinks"}.get(file_name.lower())


def _tables_in(file: Path) -> list[Table]:
    if name := _table_name(file.name):
        return [Table(name, file, file.stat().st_size)]
    if not py7zr.is_7zfile(file):
        raise UserError(f"{file} is not a .7z archive. Give a dump's .7z file or its folder.")
    try:
        with py7zr.SevenZipFile(file) as archive:
            members = archive.list()
    except Exception as error:  # A broken header fails in whichever decoder meets it first.
        raise _damaged(file) from error
    return [
        Table(name, file, member.uncompressed, member.filename)
        for member in members
        if (name := _table_name(PurePosixPath(member.filename).name))
    ]


def _damaged(archive: Path) -> UserError:
    return UserError(f"{archive} is cut off or damaged. Download it again.")


def _read(
    table: Table,
    convert: Callable[[Row], object],
    take: Callable[..., object],
    advance: BytesRead | None,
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

    _stream(table, feed)
    parser.close()
    return parser.skipped


def _stream(table: Table, feed: Callable[[bytes], None]) -> None:
    with table.path.open("rb") as file:
        if table.member is None:
            while chunk := file.read(_CHUNK_BYTES):
                feed(chunk)
            return
        try:
            # Given an open file, py7zr stays on this thread, so callbacks may use the database.
            with py7zr.SevenZipFile(file) as archive:
                archive.extract(targets=[table.member], factory=_Feeder(feed))
        except (ArchiveError, PasswordRequired, lzma.LZMAError, EOFError) as error:
            raise _damaged(table.path) from error
        except OSError as error:  # BZip2's has no number, where a disk's has.
            raise (error if error.errno else _damaged(table.path)) from None


class _Feeder(NullIO, WriterFactory):
    """Stands in for the file that py7zr would write."""

    def __init__(self, feed: Callable[[bytes], None]) -> None:
        self._feed = feed

    def create(self, filename: str) -> Py7zIO:
        return self

    def write(self, data: bytes | bytearray) -> int:
        # py7zr hands over up to 128 MB at once, which would all become elements together.
        for start in range(0, len(data), _CHUNK_BYTES):
            self._feed(bytes(data[start : start + _CHUNK_BYTES]))
        return len(data)
