"""Reads labelled pairs from a tab-, comma- or semicolon-separated file."""

import sys
from dataclasses import dataclass
from pathlib import Path

from models.classifiers.classifier import Example
from models.csv_files import DELIMITERS, BadRow, CsvFile, Rows
from models.errors import BadInput
from models.pair_files.layout import Layout, label_of, names_the_questions
from models.pair_files.plain_notices import without_run_on_notices
from models.pairs import DIRECT, INDIRECT


@dataclass(frozen=True)
class PairFile:
    """Question 1 is taken as the older of each pair."""

    examples: list[Example]
    # Lines on which a question is empty. Quora's release has a few.
    skipped: list[int]

    @property
    def classes(self) -> int:
        return 4 if any(one.label in (DIRECT, INDIRECT) for one in self.examples) else 2


def read_pairs(path: Path) -> PairFile:
    file = CsvFile(path)
    delimiter, layout, header_line = _format(file)
    return file.parsed(delimiter, header_line, lambda rows: _pairs(path, rows, layout, delimiter))


def _format(file: CsvFile) -> tuple[str, Layout, int]:
    """The delimiter, the layout, and the header's line or 0."""
    for delimiter, number, cells in file.possible_headers():
        if layout := Layout.named_by(cells):
            return delimiter, layout, number
    for _, number, cells in file.possible_headers():
        if names_the_questions(cells):
            problem = "the header names both questions, but no label. Name that column label."
            raise BadRow(file.path, number, problem)
    for delimiter in DELIMITERS:
        if layout := Layout.shown_by(file.top_rows(delimiter)):
            return delimiter, layout, 0
    raise file.without_header(
        "is neither a known label with two questions, nor a header that names label, question1 "
        "and question2. Mend the labels or the header."
    )


def _holds_a_row(cell: str) -> bool:
    return "\n" in cell and bool(Layout.shown_by([s.split("\t") for s in cell.split("\n")[1:]]))


def _pairs(file: Path, rows: Rows, layout: Layout, delimiter: str) -> PairFile:
    examples, skipped = [], []
    for line, row in rows:
        if delimiter == "\t" and any(map(_holds_a_row, row)):
            raise BadRow(file, line, "a stray quote swallows the rows below. Mend the row.")
        if len(row) < layout.width or any(cell.strip() for cell in row[layout.width :]):
            problem = f"it needs {layout.width} cells, not {len(row)}. Mend or remove the row."
            raise BadRow(file, line, problem)
        if (label := label_of(row[layout.label])) is None:
            # Files that were joined repeat their header.
            if Layout.named_by(row) == layout:
                continue
            raise BadRow(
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
