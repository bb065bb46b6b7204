"""Opening text, and writes that a crash can't leave half done."""

import gzip
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TextIO


def open_text(file: Path, mode: Literal["rt", "wt"] = "rt") -> TextIO:
    encoding = "utf-8-sig" if mode == "rt" else "utf-8"
    if file.suffix.lower() == ".gz":
        return gzip.open(file, mode, encoding=encoding)
    return file.open(mode, encoding=encoding)


@contextmanager
def whole_folder(folder: Path) -> Iterator[Path]:
    """What is written to the yielded folder appears as `folder`, whole or not at all."""
    partial = folder.with_name(f".{folder.name}")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    yield partial
    for file in partial.iterdir():
        _flush(file)
    partial.rename(folder)


@contextmanager
def whole_file(file: Path) -> Iterator[Path]:
    partial = file.with_name(f".{file.name}")
    yield partial
    _flush(partial)
    partial.replace(file)


def _flush(file: Path) -> None:
    with file.open("r+b") as opened:
        os.fsync(opened)
