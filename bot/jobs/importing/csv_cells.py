"""Numbers and dates, as Data Explorer writes them and as a spreadsheet saves them again."""

import json
import re
import time
from collections.abc import Callable, Iterable

from bot.domain import DAY, timestamp

_WHOLE = re.compile(
    r"(?P<sign>[-+−]?)(?P<digits>[0-9]{1,3}(?:[,.'’\s][0-9]{3})+|[0-9]+)(?:[.,]0+)?"  # noqa: RUF001
)
_EXPONENT = re.compile(r"-?[0-9](\.[0-9]+)?[eE]\+?[0-9]+")
# A link column's own forms: 123|title, and site://q/123|title.
_LINK = re.compile(r"(?:\w+://[^|]*?(?:q|questions|posts)/)?([0-9]+)(?:[|/].*)?", re.DOTALL)
_DATE = re.compile(
    r"(?P<one>\d{1,4})(?P<mark>[-/.]) ?(?P<two>\d\d?)(?P=mark) ?(?P<three>\d{1,4}),?(?:\s+|T)"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?\s*(?P<half>[AP]M)?"
    r"\s*(?:Z|UTC|(?P<zone>[-+]\d\d:?\d\d))?",
    re.IGNORECASE | re.ASCII,
)
_FIRST_POST = timestamp("2008-01-01")
DATE_CURE = "Import the file as it was downloaded, or format its dates as 2024-12-31 23:59:59."


class BadCell(Exception):
    """Its text goes on from the cell's value: "is not a whole number"."""


def number(cell: str) -> int:
    """It may have been rounded, as 1.2E+03 is."""
    return _exact(f"{float(cell):.0f}" if _EXPONENT.fullmatch(cell) else cell)


def _exact(cell: str) -> int:
    if len(cell) > 30 or not (found := _WHOLE.fullmatch(cell)):
        raise BadCell("is not a whole number.")
    if (value := int(re.sub(r"\D", "", found["digits"]))) >= 2**31:
        raise BadCell("is too large a number.")
    return -value if found["sign"] in ("-", "−") else value


def post_id(cell: str) -> int:
    """A `Post Link` is its id or, when the query's result was cached, JSON with a title."""
    try:
        if cell.startswith("{"):
            cell = str({key.lower(): one for key, one in json.loads(cell).items()}["id"])
        value = _exact(link[1] if (link := _LINK.fullmatch(cell)) else cell)
    except (BadCell, KeyError, ValueError, RecursionError):
        value = 0
    if value <= 0:
        raise BadCell("is not a post's id.")
    return value


def date(cell: str, is_day_first: Callable[[], bool | None]) -> int:
    """`is_day_first` is asked only about a date such as 01/02/2024. None is that it is unknown."""
    if not (found := _DATE.fullmatch(" ".join(cell.split()))):
        raise BadCell(f"is not a date in figures, with a time of day. {DATE_CURE}")
    one, two, three = map(int, found.group("one", "two", "three"))
    if len(found["one"]) == 4:
        year, month, day = one, two, three
    elif (day_first := True if found["mark"] == "." or one == two else is_day_first()) is None:
        raise BadCell(f"may have its day or its month first. {DATE_CURE}")
    else:
        year, month, day = three % 2000 + 2000, *((two, one) if day_first else (one, two))
    hour = int(found["hour"])
    if half := found["half"]:
        hour = hour % 12 + 12 * (half.upper() == "PM")
    clock = f"{hour:02}:{found['minute']}:{found['second'] or '00'}{found['zone'] or ''}"
    try:
        value = timestamp(f"{year:04}-{month:02}-{day:02}T{clock}")
    except (ValueError, OverflowError):
        value = 0
    if not _FIRST_POST <= value <= time.time() + DAY:
        raise BadCell(f"is no date that a post could have. {DATE_CURE}")
    return value


def looks_like_a_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(" ".join(cell.split())))


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """What the dates show, if they all agree: 31/01/2024 can be read in only one way."""
    shown = set()
    for cell in cells:
        if (found := _DATE.fullmatch(" ".join(cell.split()))) and len(found["one"]) < 4:
            shown |= {part == "one" for part in ("one", "two") if int(found[part]) > 12}
    return shown.pop() if len(shown) == 1 else None
