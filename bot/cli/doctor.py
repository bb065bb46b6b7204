import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from bot.app import open_app
from bot.cli.context import data_folder
from bot.cli.options import AsJson, Sites
from bot.config import load_settings
from bot.errors import UserError

if TYPE_CHECKING:
    from bot.daemon.doctor import Result


def doctor(context: typer.Context, sites: Sites = None, as_json: AsJson = False) -> None:
    """Check the settings, database, index, model, device, API key and chat login.

    It makes one read of each kind that the daemon makes, and names any reply that is not as the
    bot assumes. It posts nothing, exits with 1 if there is a fault, and writes doctor-report.json,
    which holds no secret, in the data folder.
    """
    results = []
    for result in _results(context, sites):
        results.append(result)
        if not as_json:
            print(
                f"{result.grade:<5} {result.subject:<9} {' '.join(result.text.split())}", flush=True
            )
    if as_json:
        print(json.dumps([asdict(result) for result in results], indent=2))
    raise typer.Exit(any(result.grade == "fail" for result in results))


def _results(context: typer.Context, sites: list[str] | None) -> Iterator["Result"]:
    from bot.daemon.doctor import Grade, Result, examine, write_report
    from bot.web.guard import refuse_exposure

    subject = "settings"
    try:
        settings = load_settings(context.obj.config).with_options(sites)
        try:
            refuse_exposure(settings)
            first = Result(
                subject, Grade.OK, f"{context.obj.config or 'The defaults'} can be used."
            )
        except UserError as error:
            first = Result(subject, Grade.FAIL, str(error))
        yield first
        subject = "database"
        app = context.with_resource(open_app(settings, data_folder(context)))
    except UserError as error:
        yield Result(subject, Grade.FAIL, f"{error} Nothing more can be checked until then.")
        return
    results = [first]
    for result in examine(app):
        results.append(result)
        yield result
    try:
        print(f"For a bug report, attach {write_report(app, results)}.", file=sys.stderr)
    except OSError as error:
        print(f"No report was written: {error.strerror}.", file=sys.stderr)
