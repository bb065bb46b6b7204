import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from bot.app import App
from bot.cli.context import OUTPUT, app_of
from bot.cli.options import AsJson, Site
from bot.cli.printing import TerminalReporter, print_table
from bot.domain import date_text
from bot.errors import UserError
from bot.services.accounts.reviewers import operator
from bot.services.canonicals.list_sources import bring_listed, import_from
from bot.services.canonicals.lists import (
    Former,
    ListFormat,
    Summary,
    export_lists,
    former_lists,
    remove_lists,
    restore_lists,
    site_lists,
)
from bot.wording import counted
from models.files import writing


def lists(
    context: typer.Context,
    site: Site,
    place: Annotated[
        str | None,
        typer.Option(
            "--import",
            metavar="FILE_OR_URL",
            help="hammer-with-list's JSON, a page or tag wiki with links, or lines of addresses.",
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The one list to import into, or to export."),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Also import from the pages below that address.")
    ] = False,
    export: Annotated[
        ListFormat | None, typer.Option(help="Print the lists, in a form that --import reads.")
    ] = None,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A list, or the source of several. Repeatable."),
    ] = None,
    restore: Annotated[
        int | None,
        typer.Option(metavar="NUMBER", help="Bring back lists that were removed or replaced."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Import, show, export, remove and restore lists of canonical questions.

    Example: bot lists --site stackoverflow --import https://stackoverflow.com/tags/python/info
    """
    if sum(one is not None for one in (place, export, remove or None, restore)) > 1:
        raise UserError("Give only one of --import, --export, --remove and --restore.")
    if (follow and place is None) or (name is not None and remove):
        raise UserError("--follow goes with --import, and --remove takes its own name.")
    app, names = app_of(context), [name] if name else []
    if place is not None:
        names = _import(app, site, place, name, follow)
    reviewer = operator(app, site)
    if export:
        with writing(OUTPUT):
            sys.stdout.write(export_lists(app, reviewer, site, names, export))
        return
    if remove:
        removed = remove_lists(app, reviewer, site, remove, or_sources=True)
        for gone in removed.names:
            print(f"Removed the list “{gone}”.", file=sys.stderr)
        _say_how_to_undo(site, removed.former_id)
    if restore is not None:
        done = restore_lists(app, reviewer, site, restore)
        print(done.in_words("Restored"), file=sys.stderr)
        _say_how_to_undo(site, done.former_id)
    found = site_lists(app, reviewer, site, names)
    if as_json:
        print(json.dumps([asdict(one) for one in found], indent=2))
    elif found:
        headings = ["List", "Questions", "With triggers", "To fetch", "Not on the site"]
        print_table([*headings, "Imported", "Source"], map(_cells, found))
    else:
        print(f"{site} has no lists. `bot lists --site {site} --import FILE_OR_URL` adds one.")
    if not (as_json or names) and (former := former_lists(app, reviewer, site)):
        print("\nRemoved or replaced, which `--restore NUMBER` brings back:")
        print_table(["Number", "List", "Questions", "When", "By"], map(_former_cells, former))


def _import(app: App, site: str, place: str, name: str | None, follow: bool) -> list[str]:
    reporter = TerminalReporter()
    done = import_from(app, site, place, name, follow, reporter)
    reporter.say(done.in_words())
    _say_how_to_undo(site, done.former_id)
    try:
        brought = bring_listed(app, site, reporter)
    except UserError as error:
        raise UserError(
            f"{error} The list is stored, and `bot run` will fetch its questions."
        ) from None
    for warning in brought.warnings:
        reporter.say(warning)
    if brought.waiting:
        reporter.say(
            f"Today's quota has no room for {counted(brought.waiting, 'listed question')}. "
            "`bot run` will fetch them."
        )
    return [one.name for one in done.lists]


def _cells(one: Summary) -> list[str]:
    counts = one.questions, one.with_triggers, one.waiting, one.missing
    return [one.name, *(f"{count:,}" for count in counts), date_text(one.imported_at), one.source]


def _former_cells(one: Former) -> list[str]:
    name = one.name + (f" and {one.lists - 1:,} more" if one.lists > 1 else "")
    return [str(one.id), name, f"{one.questions:,}", date_text(one.taken_at), one.taken_by]


def _say_how_to_undo(site: str, former_id: int | None) -> None:
    if former_id:
        command = f"bot lists --site {site} --restore {former_id}"
        print(f"`{command}` brings back what was there.", file=sys.stderr)
