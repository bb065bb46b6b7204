"""Reads a CSV of questions or closures from Data Explorer, whose columns are named as a dump's."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from bot.domain import Answer, Question
from bot.errors import UserError
from bot.jobs.importing import csv_cells
from bot.jobs.importing.csv_cells import BadCell
from bot.sites import other_host, site_host
from bot.wording import counted
from models.csv_files import BadRow, CsvFile, column_names

T = TypeVar("T")

_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
# Of any cell that is read, but for a body. A title has at most 150 characters.
_LONGEST_VALUE = 2000
# A spreadsheet cuts a cell at about 32,760 characters, and takes some titles for formulas.
_MAY_BE_CUT = range(32_000, 32_768)
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[?!]|#N/A|Err:\d+")
_TAG = re.compile(r"[^\s<>|,;]+")
_LINK, _ORIGINAL = "Post Link", "RelatedPostId"
_DATES = ("CreationDate", "ClosedDate", "LastEditDate", "DeletionDate")
_OF_POSTS = ("PostTypeId", "Title", "Body", "Tags", "Score", "AnswerCount", "ClosedDate")
_COLUMNS = (
    *("Id", "PostId", _LINK, _ORIGINAL, "LinkTypeId", "ParentId", "AcceptedAnswerId"),
    *("OwnerUserId", "OwnerDisplayName", "ContentLicense", "ViewCount", *_OF_POSTS, *_DATES),
)
_NAMES = {name.lower().replace(" ", ""): name for name in _COLUMNS} | {
    "questionid": "Id",
    "duplicateid": "PostId",
    "originalid": _ORIGINAL,
}
_SPILLED = "rows that spilled from a cell that a spreadsheet cut"


@dataclass(frozen=True, slots=True)
class Row:
    """What a row says of one question. Anything but its id may be unknown."""

    id: int
    # Only if the row has all that matching needs.
    question: Question | None = None
    tags: tuple[str, ...] | None = None
    answer_count: int | None = None
    original_id: int | None = None
    closed_at: int | None = None


@dataclass(frozen=True)
class Skipped:
    reason: str


def is_table(path: Path) -> bool:
    if path.suffix.lower() in _WORKBOOKS:
        raise UserError(f'{path} is a workbook. Save it as "CSV UTF-8", and import that.')
    return path.name.lower().endswith(_SUFFIXES) and not path.is_dir()


@dataclass(frozen=True)
class _Table:
    """The columns that one table gave to the query's result."""

    start: int
    names: Sequence[str]
    id_column: str

    def cells_in(self, row: Sequence[str]) -> list[tuple[str, str]]:
        return list(zip(self.names, row[self.start :], strict=False))


class QueryResults:
    """Each reading is a stream, and raises at the first row that is wrong."""

    def __init__(self, path: Path, site: str) -> None:
        self.path, self._site, self._file = path, site, CsvFile(path)
        self._delimiter, self._header_line, self._header = self._find_header()
        self._tables = _tables(self._header)
        for names in [table.names for table in self._tables] or [self._header]:
            if twice := [n for n in _COLUMNS if n != _LINK and names.count(n) > 1]:
                problem = f"two columns are named {twice[0]}. Select it only once."
                raise BadRow(path, self._header_line, problem)

    def __iter__(self) -> Iterator[Row | Answer | Skipped]:
        for line, cells in self._cells():
            if cells is None:
                yield Skipped(_SPILLED)
                continue
            try:
                for table in self._tables:
                    own = table.cells_in(cells)
                    # An outer join leaves a whole table's cells empty.
                    if len(self._tables) == 1 or any(_is_given(cell) for _, cell in own):
                        yield from self._read(table, own)
            except BadCell as error:
                raise BadRow(self.path, line, str(error)) from None

    def _read(
        self, table: _Table, cells: Sequence[tuple[str, str]]
    ) -> Iterator[Row | Answer | Skipped]:
        named = dict(cells)

        def parsed(name: str, parse: Callable[[str], T], cell: str) -> T:
            try:
                if len(cell) > _LONGEST_VALUE:
                    raise BadCell(f"has over {_LONGEST_VALUE:,} characters.")
                return parse(cell.strip())
            except BadCell as error:
                raise BadCell(f"{name} {cell.strip()[:40]!r} {error}") from None

        def get(name: str, parse: Callable[[str], T]) -> T | None:
            cell = named.get(name, "")
            return parsed(name, parse, cell) if _is_given(cell) else None

        # Nothing says which of two such columns is the original, but the API will.
        if table.id_column == _LINK and table.names.count(_LINK) > 1:
            links = (cell for name, cell in cells if name == _LINK)
            yield from (Row(parsed(_LINK, self._post_id, cell)) for cell in links)
            return
        id_ = parsed(table.id_column, self._post_id, named.get(table.id_column, ""))
        # A query may give a post's address beside its id, under any name.
        for name, cell in cells:
            if name in ("", _LINK) and cell.startswith("http") and f"/{id_}" in cell:
                parsed("The link", self._check_site, cell[:_LONGEST_VALUE])
        created_at, closed_at, edited_at, deleted_at = (get(name, self._date) for name in _DATES)
        kind, original_id = get("PostTypeId", csv_cells.number), get(_ORIGINAL, self._post_id)
        if get("LinkTypeId", csv_cells.number) not in (None, 3):
            yield Skipped("links that are not closures")
            return
        if deleted_at or kind not in (None, 1, 2):
            yield Skipped("deleted posts" if deleted_at else "other kinds of post")
            return
        # Beside a link's columns, CreationDate may be the link's.
        is_earlier = created_at and closed_at and created_at < closed_at - 60
        if original_id and (table.id_column == "PostId" or not is_earlier):
            created_at, closed_at = None, closed_at or created_at

        title, body = _whole_text(get("Title", str) or ""), _whole_text(named.get("Body", ""))
        post: dict[str, Any] = {
            "body": body,
            "score": get("Score", csv_cells.number) or 0,
            "author_id": get("OwnerUserId", csv_cells.number),
            "author": get("OwnerDisplayName", str),
            "license": get("ContentLicense", str),
        }
        if (parent_id := get("ParentId", csv_cells.post_id)) or kind == 2:
            if parent_id and created_at and body:
                yield Answer(id_, parent_id, created_at, **post)
            else:
                yield Skipped("answers without a ParentId, CreationDate or Body")
            return
        tags = (get("Tags", _tags) or ()) if "Tags" in named else None
        post["accepted_answer_id"] = get("AcceptedAnswerId", csv_cells.post_id)
        post["views"] = get("ViewCount", csv_cells.number) or 0
        post |= {"tags": tags or (), "edited_at": edited_at, "closed_at": closed_at}
        question = None
        if created_at and title and body:
            question = Question(id_, created_at, " ".join(title.split()), **post)
        answer_count = get("AnswerCount", csv_cells.number)
        original_id = None if original_id == id_ else original_id
        yield Row(id_, question, tags, answer_count, original_id, closed_at)

    def _post_id(self, cell: str) -> int:
        self._check_site(cell)
        return csv_cells.post_id(cell)

    def _check_site(self, cell: str) -> None:
        if host := other_host(self._site, cell.partition("|")[0]):
            raise BadCell(f"is on {host}, not on {site_host(self._site)}. Check --site.")

    def _date(self, cell: str) -> int:
        return csv_cells.date(cell, lambda: self._day_comes_first)

    @cached_property
    def _day_comes_first(self) -> bool | None:
        rows = (zip(self._header, cells or (), strict=False) for _, cells in self._cells())
        return csv_cells.day_comes_first(one for row in rows for n, one in row if n in _DATES)

    def _find_header(self) -> tuple[str, int, list[str]]:
        for delimiter, number, cells in self._file.possible_headers():
            if _id_column(names := _names(cells)):
                return delimiter, number, names
        raise self._file.without_header(
            "is not the header of questions or closures. Questions need the Id of Posts or a Post "
            "Link, and closures need PostId and RelatedPostId."
        )

    def _cells(self) -> Iterator[tuple[int, list[str] | None]]:
        """Excel ends a row within a cell that is too long, and makes new rows of the rest.

        Such a row comes without that cell and the later ones, and each new row comes as None.
        """
        width, is_spilling = len(self._header), False
        for line, cells in self._file.rows(self._delimiter, self._header_line):
            # Files that were joined repeat their header.
            if all(len(cell) < 100 for cell in cells) and _names(cells) == self._header:
                continue
            filled = _filled(cells)
            is_cut = filled < width and len(cells[filled - 1]) in _MAY_BE_CUT
            if (is_spilling or is_cut) and not self._begins_a_row(cells, is_cut):
                is_spilling = True
                yield line, None
            elif is_cut:
                is_spilling = True
                yield line, cells[: filled - 1]
            elif len(cells) < width or filled > width:
                problem = f"it has {counted(len(cells), 'cell')}, and the header has {width}."
                raise BadRow(self.path, line, problem)
            else:
                # Without a date, a spilled line of code could pass for the next row.
                is_spilling = len(cells[width - 1]) in _MAY_BE_CUT or (
                    is_spilling and "CreationDate" not in self._header
                )
                yield line, cells

    def _begins_a_row(self, cells: Sequence[str], is_cut: bool) -> bool:
        table = self._tables[0]
        named = dict(table.cells_in(cells))
        try:
            csv_cells.post_id(named.get(table.id_column, "")[:_LONGEST_VALUE].strip())
        except BadCell:
            return False
        if is_cut or "CreationDate" not in table.names:
            return is_cut or _filled(cells) <= len(self._header) <= len(cells)
        return csv_cells.looks_like_a_date(named.get("CreationDate", ""))


def _names(cells: Sequence[str]) -> list[str]:
    """A column that is not read has no name."""
    return [_NAMES.get(key, "") for key in column_names(cells[: _filled(cells)])]


def _filled(cells: Sequence[str]) -> int:
    """How many there are, without the empty ones with which a spreadsheet pads a row."""
    return max((at for at, cell in enumerate(cells, start=1) if cell.strip()), default=0)


def _tables(header: Sequence[str]) -> list[_Table]:
    """A join gives each table's columns after its Id. Only the tables of posts and links are read.

    Columns that were picked by hand may come in any order. So after a second Id they count only
    if they are plainly a link's, or begin as the table of posts does.
    """
    later_ids = [at for at, name in enumerate(header) if name == "Id"][1:]
    tables = []
    for start, end in pairwise([0, *later_ids, len(header)]):
        names = header[start:end]
        is_plain = {"PostId", _ORIGINAL} <= {*names} or {*names[1:2]} & {"PostTypeId", "ParentId"}
        is_sure = is_plain or not later_ids or (start == 0 and len(names) > 1)
        if is_sure and (id_column := _id_column(names)):
            tables.append(_Table(start, names, id_column))
    return tables


def _id_column(names: Sequence[str]) -> str:
    """Empty if there is none. Other tables, such as Users, have an Id too."""
    if _ORIGINAL in names and "PostId" in names:
        return "PostId"
    if "Id" in names and (len(names) == 1 or {_ORIGINAL, *_OF_POSTS}.intersection(names)):
        return "PostId" if "PostId" in names else "Id"
    return next((name for name in ("PostId", _LINK) if name in names), "")


def _is_given(cell: str) -> bool:
    return cell.strip() not in ("", "NULL")


def _tags(cell: str) -> tuple[str, ...]:
    return tuple(_TAG.findall(cell.lower()))


def _whole_text(cell: str) -> str:
    """Empty if a spreadsheet may have spoiled it, so that it is fetched."""
    is_spoiled = len(cell) in _MAY_BE_CUT or _FORMULA_ERROR.fullmatch(cell.strip())
    return cell.strip() if _is_given(cell) and not is_spoiled else ""
