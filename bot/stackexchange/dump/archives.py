"""Lists a `.7z` or `.zip` archive, and streams one of its files without unpacking it."""

import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

import py7zr
from py7zr.exceptions import ArchiveError, PasswordRequired
from py7zr.io import NullIO, Py7zIO, WriterFactory

from bot.errors import UserError

SUFFIXES = (".7z", ".zip")
_CHUNK_BYTES = 1 << 18
_DAMAGE = (ArchiveError, PasswordRequired, lzma.LZMAError, EOFError, zipfile.BadZipFile, zlib.error)

Feed = Callable[[bytes], None]


def members(file: Path) -> dict[str, int]:
    """The name and unpacked size of each file in the archive."""
    is_7z = py7zr.is_7zfile(file)
    if not is_7z and file.suffix.lower() != ".zip":
        raise UserError(
            f"{file} is not a .7z archive or a .zip. If it is another kind of archive, unpack it "
            "and give the folder."
        )
    try:
        if is_7z:
            with py7zr.SevenZipFile(file) as archive:
                return {m.filename: m.uncompressed for m in archive.list() if not m.is_directory}
        with zipfile.ZipFile(file) as zipped:
            return {m.filename: m.file_size for m in zipped.infolist() if not m.is_dir()}
    except Exception as error:  # A broken header fails in whichever decoder meets it first.
        raise _damaged(file) from error


def stream(path: Path, member: str | None, feed: Feed) -> None:
    """With no member, the file itself."""
    with path.open("rb") as file:
        if member is None:
            _copy(file, feed)
            return
        try:
            if py7zr.is_7zfile(path):
                # Given an open file, py7zr stays on this thread, so callbacks may use the database.
                with py7zr.SevenZipFile(file) as archive:
                    archive.extract(targets=[member], factory=_Feeder(feed))
            else:
                with zipfile.ZipFile(file) as zipped, _opened(path, zipped, member) as content:
                    _copy(content, feed)
        except _DAMAGE as error:
            raise _damaged(path) from error
        except OSError as error:  # BZip2's has no number, where a disk's has.
            raise (error if error.errno else _damaged(path)) from None


def _opened(path: Path, zipped: zipfile.ZipFile, member: str) -> IO[bytes]:
    try:
        return zipped.open(member)
    except RuntimeError:  # Windows packs large files with Deflate64, which Python lacks.
        raise UserError(
            f"{path} has a password, or a compression that can't be read here. Unpack it and give "
            "the folder."
        ) from None


def _copy(file: IO[bytes], feed: Feed) -> None:
    while chunk := file.read(_CHUNK_BYTES):
        feed(chunk)


def _damaged(archive: Path) -> UserError:
    return UserError(f"{archive} is cut off or damaged. Download it again.")


class _Feeder(NullIO, WriterFactory):
    """Stands in for the file that py7zr would write."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    def create(self, filename: str) -> Py7zIO:
        return self

    def write(self, data: bytes | bytearray) -> int:
        # py7zr hands over up to 128 MB at once, which would all become elements together.
        for start in range(0, len(data), _CHUNK_BYTES):
            self._feed(bytes(data[start : start + _CHUNK_BYTES]))
        return len(data)
