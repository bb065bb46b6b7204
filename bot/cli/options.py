"""Options that several commands share."""

from typing import Annotated, Any

import typer

from bot.cli.context import app_of
from bot.domain import END_OF_TIME, Span, timestamp
from bot.errors import UserError
from bot.services.sites import stored_name
from bot.sites import has_other_names, site_name
from bot.tags import tag_names


def _date(text: str) -> int:
    try:
        return min(max(0, timestamp(text.strip())), END_OF_TIME)
    except ValueError:
        raise UserError(f"{text!r} is not a date. Write it as 2024-12-31.") from None


def date_option(help_: str) -> Any:
    return typer.Option(parser=_date, metavar="DATE", help=help_, show_default=False)


def _stored_name(context: typer.Context, site: str | None) -> str | None:
    return stored_name(app_of(context), site) if site and has_other_names(site) else site


def _tags(given: list[str] | None) -> list[str]:
    tags = tag_names(",".join(given or ()))
    if given and not tags:
        raise UserError("--tag names no tag. Give one, or leave --tag out.")
    return tags


def site_option(**more: Any) -> Any:
    help_ = "askubuntu, askubuntu.com or its URL."
    return typer.Option("--site", parser=site_name, metavar="SITE", help=help_, **more)


_SITE = site_option(callback=_stored_name)
Site = Annotated[str, _SITE]
OptionalSite = Annotated[str | None, _SITE]
Sites = Annotated[
    list[str] | None,
    typer.Option("--site", parser=site_name, metavar="SITE", help="A site to watch. Repeatable."),
]
Tags = Annotated[
    list[str] | None,
    typer.Option(
        "--tag",
        callback=_tags,
        metavar="TAG",
        help="Only questions with this tag. Repeat it, or write apt,dpkg, for any of several.",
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


Offline = Annotated[bool, typer.Option("--offline", help="Use only what is stored.")]
