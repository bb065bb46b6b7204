"""Reads labelled pairs from a tab-, comma- or semicolon-separated file."""

import csv
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from gzip import BadGzipFile
from itertools import islice
from pathlib import Path

from models.classifier import Example
from models.errors import BadInput
from models.files import open_text
from models.pair_files.layout import Layout, label_of, names_the_questions
from models.pair_files.plain_notices import without_run_on_notices
from models.pairs import DIRECT, INDIRECT

_DELIMITERS = "\t,;"
# A spreadsheet may have a title and notes above its header.
_TOP_LINES = 20
_LONGEST_CELL = 2**24
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


@dataclass(frozen=True)
class PairFile:
    """Question 1 is taken as the older of each pair."""

    examples: list[Example]
    # Lines on which a question is empty. Quora's release has a few.
    skipped: list[int]

    @property
    def classes(self) -> int:
        return 4 if any(one.label in (DIRECT, INDIRECT) for one in self.examples) else 2


class _BadRow(BadInput):
    def __init__(self, file: Path, line: int, problem: str) -> None:
        super().__init__(f"{file}, line {line}: {problem}")
        self.line = line


def read_pairs(file: Path) -> PairFile:
    csv.field_size_limit(_LONGEST_CELL)
    try:
        delimiter, layout, header_line = _format(file)
        failures = []
        # Publishers' tab-separated files have stray quotes, which would swallow the next rows.
        for quoting in (False, True) if delimiter == "\t" else (True,):
            try:
                with open_text(file) as lines:
                    return _pairs(file, _rows(file, lines, delimiter, quoting, header_line), layout)
            except _BadRow as failure:
                failures.append(failure.with_traceback(None))
        raise max(failures, key=lambda failure: failure.line)
    except UnicodeDecodeError:
        raise BadInput(
            f'{file} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".'
        ) from None
    except (EOFError, BadGzipFile, zlib.error):
        raise BadInput(f"{file} is cut off or is not a gzip file. Get it again.") from None


def _format(file: Path) -> tuple[str, Layout, int]:
    """The delimiter, the layout, and the header's line or 0."""
    with open_text(file) as lines:
        top = [line[:_LONGEST_CELL] for line in islice(lines, _TOP_LINES)]
    headers = [
        (delimiter, number, next(csv.reader([line], delimiter=delimiter)))
        for delimiter in _DELIMITERS
        for number, line in enumerate(top, start=1)
    ]
    for delimiter, number, cells in headers:
        if layout := Layout.named_by(cells):
            return delimiter, layout, number
    for _, number, cells in headers:
        if names_the_questions(cells):
            problem = "the header names both questions, but no label. Name that column label."
            raise _BadRow(file, number, problem)
    for delimiter in _DELIMITERS:
        rows = (line.split("\t") for line in top) if delimiter == "\t" else None
        if layout := Layout.shown_by(list(rows or csv.reader(top, delimiter=delimiter))):
            return delimiter, layout, 0
    line_number, line = next(((n, s) for n, s in enumerate(top, 1) if s.strip()), (0, ""))
    if not line:
        raise BadInput(f"{file} is empty. Each row needs a label and two questions.")
    raise _BadRow(
        file,
        line_number,
        f"{line.strip()[:40]!r} is neither a known label with two questions, nor a header "
        "that names label, question1 and question2. Mend the labels or the header.",
    )


def _rows(
    file: Path, lines: Iterable[str], delimiter: str, quoting: bool, header_line: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row after the header, with the line on which it starts."""
    reader = csv.reader(
        islice(lines, header_line, None),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = header_line + 1
    try:
        for row in reader:
            if delimiter == "\t" and any(map(_holds_a_row, row)):
                raise _BadRow(file, line, "a stray quote swallows the rows below. Mend the row.")
            yield line, row if quoting else [*map(_unquoted, row)]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise _BadRow(file, line, f"its quotes don't match ({error}). Mend the row.") from None


def _holds_a_row(cell: str) -> bool:
    return "\n" in cell and bool(Layout.shown_by([s.split("\t") for s in cell.split("\n")[1:]]))


def _unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell


def _pairs(file: Path, rows: Iterable[tuple[int, list[str]]], layout: Layout) -> PairFile:
    examples, skipped = [], []
    for line, row in rows:
        if not any(cell.strip() for cell in row):
            continue
        if len(row) < layout.width or any(cell.strip() for cell in row[layout.width :]):
            problem = f"it has {len(row)} cells, not {layout.width}. Mend or remove the row."
            raise _BadRow(file, line, problem)
        if (label := label_of(row[layout.label])) is None:
            # Files that were joined repeat their header.
            if Layout.named_by(row) == layout:
                continue
            raise _BadRow(
                file,
                line,
                f"{row[layout.label].strip()[:40]!r} is not a label. Use duplicate and "
                "non-duplicate, 1 and 0, or duplicate, direct, indirect and isolated."
                + (" A header names label, question1 and question2." if line == 1 else ""),
            )
        # A question is in many pairs, and is held once.
        older, newer = map(sys.intern, layout.texts(row))
        if older and newer:
            examples.append(Example((newer, older), label))
        else:
            skipped.append(line)
    if not examples:
        raise BadInput(f"{file} has no pairs. Each row needs a label and two questions.")
    return PairFile(without_run_on_notices(examples), skipped)
