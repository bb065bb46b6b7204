"""Options that several commands share."""

from typing import Annotated, Any

import typer

from bot.domain import END_OF_TIME, Span, timestamp
from bot.errors import UserError
from bot.sites import site_name, tag_name


def _date(text: str) -> int:
    try:
        return min(max(0, timestamp(text.strip())), END_OF_TIME)
    except ValueError:
        raise UserError(f"{text!r} is not a date. Write it as 2024-12-31.") from None


def date_option(help_: str) -> Any:
    return typer.Option(parser=_date, metavar="DATE", help=help_, show_default=False)


_SITE = typer.Option(
    "--site", parser=site_name, metavar="SITE", help="askubuntu, askubuntu.com or its URL."
)
Site = Annotated[str, _SITE]
OptionalSite = Annotated[str | None, _SITE]
Sites = Annotated[
    list[str] | None,
    typer.Option("--site", parser=site_name, metavar="SITE", help="A site to watch. Repeatable."),
]
Tags = Annotated[
    list[str] | None,
    typer.Option(
        "--tag", parser=tag_name, metavar="TAG", help="Only questions with this tag. Repeatable."
    ),
]
Since = Annotated[int | None, date_option("From this UTC date, inclusive.")]
Until = Annotated[int | None, date_option("Up to this UTC date, exclusive.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def span_of(since: int | None, until: int | None) -> Span:
    span = Span(since or 0, END_OF_TIME if until is None else until)
    if span.since >= span.until:
        raise UserError("--until must be later than --since, and its own day is left out.")
    return span
