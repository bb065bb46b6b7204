"""`import` without embedding: its time against bare lxml parsing, and its peak memory."""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.pool import Pool
from pathlib import Path

import py7zr
import typer
from lxml import etree

from benchmarks.resident import peak_resident
from bot.jobs.importing.dump_import import ingest
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump
from bot.store.engine.database import Database, open_database

ROUNDS = 9
_ID = re.compile(rb'( (?:Id|ParentId|PostId|RelatedPostId|AcceptedAnswerId)=")(\d+)')


def main(dumps: Path, site: str = "cooking") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        once, tenfold = Path(scratch) / "once", Path(scratch) / "tenfold"
        with py7zr.SevenZipFile(dumps / f"{site}.7z") as archive:
            archive.extractall(once)
        _compare_speed(once, site)
        _repeat(once, tenfold, 10)
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
            for form, pack in (("unpacked", Path), ("as .7z", _pack)):
                small, large = (fresh.apply(_peak, (pack(one), site)) for one in (once, tenfold))
                print(
                    f"peak memory, {form}: {small / 1e6:.0f} MB, and {large / 1e6:.0f} MB at ten "
                    f"times the input, {large / small:.2f}×"
                )
            _write_beside(fresh, tenfold, site)


def _compare_speed(folder: Path, site: str) -> None:
    def parse(read: bool) -> None:
        for file in folder.glob("Post*.xml"):
            for _, row in etree.iterparse(str(file), tag="row"):
                if read:
                    dict(row.items())
                row.clear()

    def store() -> float:
        with _empty_database() as database:
            return _seconds(lambda: ingest(database, site, Dump.open(folder), Reporter()))

    rounds = [
        (store(), _seconds(lambda: parse(read=False)), _seconds(lambda: parse(read=True)))
        for _ in range(ROUNDS)
    ]
    ours, bare, reading = map(min, zip(*rounds, strict=True))
    print(f"import: {ours:.3f} s")
    print(f"lxml, reading no column: {bare:.3f} s, {ours / bare:.1f}×")
    print(f"lxml, reading each row's columns: {reading:.3f} s, {ours / reading:.1f}×", flush=True)


def _write_beside(pool: Pool, folder: Path, site: str) -> None:
    waits = []
    with _empty_database() as database:
        importing = pool.apply_async(_import_into, (f"sqlite:///{database}", folder, site))
        while not importing.ready():
            started = time.monotonic()
            with database.write():
                waits.append(time.monotonic() - started)
            importing.wait(0.05)
        importing.get()
    print(f"the longest of {len(waits)} waits to write beside an import: {max(waits):.2f} s")


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


@contextmanager
def _empty_database() -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder, open_database(f"sqlite:///{folder}/db") as opened:
        yield opened


def _repeat(source: Path, target: Path, times: int) -> None:
    """Each copy of a row gets new ids."""
    target.mkdir()
    for file in source.glob("Post*.xml"):
        content = file.read_bytes()
        start, end = content.index(b"<row"), content.rindex(b"</")
        copies = (_shifted(content[start:end], copy * 1_000_000) for copy in range(times))
        (target / file.name).write_bytes(b"".join([content[:start], *copies, content[end:]]))


def _shifted(rows: bytes, by: int) -> bytes:
    return _ID.sub(lambda id_: b"%b%d" % (id_[1], int(id_[2]) + by), rows)


def _pack(folder: Path) -> Path:
    quick = [{"id": py7zr.FILTER_LZMA2, "preset": 1}]
    with py7zr.SevenZipFile(folder.with_suffix(".7z"), "w", filters=quick) as archive:
        archive.writeall(folder, "")
    return folder.with_suffix(".7z")


def _peak(path: Path, site: str) -> int:
    with _empty_database() as database:
        ingest(database, site, Dump.open(path), Reporter())
    return peak_resident()


def _import_into(url: str, path: Path, site: str) -> None:
    with open_database(url) as database:
        ingest(database, site, Dump.open(path), Reporter())


if __name__ == "__main__":
    typer.run(main)
