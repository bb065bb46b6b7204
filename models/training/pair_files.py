"""Reads labelled pairs from a tab-, comma- or semicolon-separated file."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from models.classifiers.classifier import Example
from models.csv_files import DELIMITERS, BadRow, CsvFile, Rows, column_names
from models.errors import BadInput
from models.pairs import DIRECT, DUPLICATE, INDIRECT, ISOLATED
from models.text.preparation import UnitText
from models.training.plain_notices import without_notice_lines, without_run_on_notices

LABELS = {
    **dict.fromkeys(("duplicate", "1", "true", "yes"), DUPLICATE),
    "direct": DIRECT,
    "indirect": INDIRECT,
    **dict.fromkeys(("isolated", "nonduplicate", "notduplicate", "0", "false", "no"), ISOLATED),
}
_LABEL_COLUMNS = (
    "isduplicate",
    "label",
    "class",
    "relation",
    "duplicate",
    "duplicatelabel",
    "goldlabel",
    "labels",
    "isdup",
    "isdupe",
)
# For each field, the names that its column has. {} is the question's number.
_FIELD_COLUMNS = (
    ("question{}", "q{}title", "title{}", "q{}", "text{}", "sentence{}", "question{}title"),
    ("q{}body", "body{}", "question{}body"),
    ("q{}answersbody", "answers{}"),
)
_KNOWLEDGE_UNITS = "q1answersbody"
# No model reads further into a field, and a large file's text has to fit in memory.
_MAX_CHARACTERS = 4000

# An opening tag with no closing one is a question about HTML, not a body.
_BODY = re.compile(r"<(p|pre|blockquote|ul|ol|h\d|div)\b[^<>]*>(?=.*</\1>)", re.DOTALL)
_ENDS_IN_A_TAG = re.compile(r"(</\w+|<hr ?/?|--)>\s*$")
# The Knowledge Unit set writes its answers as a Python list inside a JSON-like string.
_LIST_MARKS = re.compile(r"""^\[|\]$|(?:^|(?<=\[)|,\ )(?:None|u?['"])|['"](?=,\ |\]$)""")

Sides = tuple[Sequence[int | None], Sequence[int | None]]


def label_of(cell: str) -> int | None:
    number = re.fullmatch(r"([01])[.,]0+", cell := cell.strip().strip("\"'").lower())
    return LABELS.get(number[1] if number else re.sub(r"(?<=[a-z])[\s_-]+", "", cell))


@dataclass(frozen=True)
class Layout:
    """Which cells of a row hold the label and the two questions."""

    width: int
    label: int
    # For question 1 and question 2, the columns of the title, body and answers.
    sides: Sides
    has_extra_quotes: bool = False

    @classmethod
    def named_by(cls, header: Sequence[str]) -> "Layout | None":
        names = column_names(header)
        label, sides = _column(names, _LABEL_COLUMNS), _sides(names)
        if label is None or not sides:
            return None
        return cls(len(header), label, sides, _KNOWLEDGE_UNITS in names)

    @classmethod
    def shown_by(cls, rows: Sequence[Sequence[str]]) -> "Layout | None":
        """With no header there are three columns, and the label is the first or the last."""
        triples = [row for row in rows if len(row) >= 3 and not "".join(row[3:]).strip()]
        first, last = (sum(label_of(row[at]) is not None for row in triples) for at in (0, 2))
        if not (first or last):
            return None
        return cls(3, 0, ([1], [2])) if first >= last else cls(3, 2, ([0], [1]))

    def texts(self, row: Sequence[str]) -> list[str]:
        """Question 1 and question 2, each with a line for its title, body and answers."""
        sides = (["" if at is None else row[at] for at in side] for side in self.sides)
        one, two = (_knowledge_unit(*c) if self.has_extra_quotes else _unit(*c) for c in sides)
        return [one, two]


def names_the_questions(header: Sequence[str]) -> bool:
    return bool(_sides(column_names(header))) and all(label_of(cell) is None for cell in header)


def _column(names: Sequence[str], choices: Sequence[str], number: int = 0) -> int | None:
    wanted = (choice.format(number) for choice in choices)
    return next((names.index(name) for name in wanted if name in names), None)


def _sides(names: Sequence[str]) -> Sides | None:
    first, second = ([_column(names, field, n) for field in _FIELD_COLUMNS] for n in (1, 2))
    return None if first[0] is None or second[0] is None else (first, second)


def _unit(title: str, body: str = "", answers: str = "") -> str:
    if not body and _ENDS_IN_A_TAG.search(title) and (start := _BODY.search(title)):
        title, body = title[: start.start()], title[start.start() :]
    body, answers = (
        UnitText.from_html("", cell).body if _BODY.search(cell) else without_notice_lines(cell)
        for cell in (body, answers)
    )
    return _lines(without_notice_lines(title), body, answers)


def _knowledge_unit(*cells: str) -> str:
    title, body, answers = (
        "" if cell == r"\N" else cell.strip().removeprefix('"').removesuffix('"').replace("\\", "")
        for cell in cells
    )
    return _lines(title, body, _LIST_MARKS.sub(" ", answers[: _MAX_CHARACTERS + 100]))


def _lines(title: str, body: str, answers: str) -> str:
    fields = (UnitText.from_html(title, "").title, body, answers)
    return "\n".join(" ".join(field[:_MAX_CHARACTERS].split()) for field in fields).rstrip("\n")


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
