"""A backup is a zip file of the trained models, and of the database's rows as a SQLite file.

So one that was made from either kind of database restores to either, and under a later release.
"""

import errno
import filecmp
import shutil
import socket
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL
from sqlalchemy.exc import OperationalError

from bot.config import ModelSettings
from bot.errors import UserError
from bot.matching.versions import ModelStore
from bot.reporting import Reporter
from bot.store import copying
from bot.store.content import sites
from bot.store.engine.database import Database, NewerRelease, open_database
from bot.store.review import outbox
from models.files import whole_file, writing

_ROWS = "askedbefore.db"
_MODEL_FOLDERS = ("models", "pair-models")


def back_up(database: Database, data: Path, file: Path, reporter: Reporter) -> None:
    """As of one moment, while others go on writing. The file appears whole or not at all."""
    if file.exists():
        raise UserError(f"{file} exists already. Give a new name, or a folder.")
    if not file.parent.is_dir():
        raise UserError(f"There is no folder {file.parent}. Make it, or give another.")
    # Other databases' backups may go to the same folder.
    whose = zlib.crc32(f"{socket.gethostname()} {database} {data.resolve()}".encode())
    with (
        database.exclusive("backup-lock", f"Another backup of {database} is under way."),
        _scratch(file.parent / f".askedbefore-{whose:08x}") as scratch,
        _blaming(file),
    ):
        with database.read() as source, open_database(_rows_in(scratch)) as copy:
            if copying.is_empty(source) and not _model_files(data):
                raise UserError(f"Nothing is stored in {database}. Check --data and --config.")
            total = copying.count_rows(source)
            with reporter.task("Copying the database", total) as advance, copy.write() as target:
                copying.copy_rows(source, target, advance)
        with whole_file(file, 0o600, scratch) as packed:
            _pack(packed, scratch, data)


def restore(database: Database, data: Path, file: Path, reporter: Reporter) -> list[str]:
    """Returns the sites. The database gets every row or none."""
    occupied = UserError(
        f"{database} holds data already, and a restore overwrites none. "
        "Give an empty --data folder, or a new database."
    )
    with database.read() as connection:
        if not copying.is_empty(connection):
            raise occupied
    with (
        database.exclusive("daemon", f"A daemon is using {database}. Stop it first."),
        _scratch(data / ".restore") as scratch,
        writing(data),
    ):
        _unpack(file, scratch)
        try:
            copy = Database(_rows_in(scratch))
        except NewerRelease:
            raise UserError(f"{file} is from a newer release. Upgrade askedbefore.") from None
        with closing(copy), copy.read() as source, database.write() as target:
            if not copying.is_empty(target):
                raise occupied
            _move_models(scratch, data)
            with reporter.task("Restoring the database", copying.count_rows(source)) as advance:
                copying.copy_rows(source, target, advance)
            sites.renew_uids(target)
            outbox.note_restore(
                target, {one.name: one.time(time.time()) for one in sites.every(target)}
            )
            return [site.name for site in sites.every(target)]


def check_serving_models(database: Database, data: Path) -> None:
    """On PostgreSQL, the wrong data folder still gives every row."""
    with database.read() as connection:
        serving = [(site.name, site.model) for site in sites.every(connection) if site.model]
    for site, name in serving:
        if not (folder := ModelStore(database, data, ModelSettings()).folder(site, name)).is_dir():
            raise UserError(f"The backup lacks {site}'s model, {folder}. Check --data.")


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """The caller holds a lock, so what is there was left by a kill."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _blaming(place: Path) -> Iterator[None]:
    """When the SQLite copy has no room, it is not the real database that has failed."""
    try:
        with writing(place):
            yield
    except OperationalError as error:
        if isinstance(cause := error.orig and error.orig.__cause__, OSError):
            raise OSError(cause.errno, cause.strerror, str(place)) from None
        raise


def _rows_in(folder: Path) -> URL:
    return URL.create("sqlite", database=str(folder / _ROWS))


def _model_files(data: Path) -> list[Path]:
    """Relative to `data`. A name with a dot in front is still being written."""
    files = (file for name in _MODEL_FOLDERS for file in (data / name).rglob("*") if file.is_file())
    relative = (file.relative_to(data) for file in files)
    return sorted(file for file in relative if not any(part[0] == "." for part in file.parts))


def _pack(output: Path, scratch: Path, data: Path) -> None:
    with zipfile.ZipFile(
        output, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.write(scratch / _ROWS, _ROWS)
        # A model's folder is complete before any row names it, and never changes.
        for file in _model_files(data):
            archive.write(data / file, file)


def _unpack(file: Path, scratch: Path) -> None:
    damaged = UserError(f"{file} is cut off, damaged or not a backup. Give one from `bot backup`.")
    with file.open("rb") as packed:
        try:
            with zipfile.ZipFile(packed) as archive:
                archive.extractall(scratch)  # Checks each file, and keeps it inside the folder.
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
            raise damaged from None
        except OSError as error:  # EINVAL is a seek to before the start. A full disk is another.
            raise (damaged if error.errno == errno.EINVAL else error) from None
    if not (scratch / _ROWS).is_file():
        raise damaged


def _move_models(scratch: Path, data: Path) -> None:
    """Those that an interrupted restore has moved already are no obstacle."""
    files = _model_files(scratch)
    for file in files:
        if (data / file).exists() and not filecmp.cmp(data / file, scratch / file, shallow=False):
            raise UserError(
                f"{data / file} differs from the backup's. Give an empty --data folder."
            )
    for file in files:
        (data / file).parent.mkdir(parents=True, exist_ok=True)
        (scratch / file).replace(data / file)
