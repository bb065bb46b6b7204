"""The `bot` command. Commands import the models late, so the quick ones stay quick."""

import io
import os
import sys
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer
from sqlalchemy.exc import DatabaseError
from typer.core import TyperGroup

from bot.cli import (
    backfill,
    backup,
    check,
    curve,
    demo,
    doctor,
    estimate,
    evaluate,
    explain,
    export,
    import_,
    lists,
    models,
    run,
    sandbox,
    search,
    serve,
    status,
    targets,
    topics,
    train,
    vectors,
    verdict,
)
from bot.cli.context import Invocation
from bot.cli.logs import configure_logging
from bot.cli.signals import exit_on_sigterm
from bot.config import LoggingSettings
from bot.errors import UserError
from bot.redacting import without_logins
from bot.store.engine.integrity import database_failure
from bot.wording import sentence
from models.errors import BadInput
from models.files import MAKE_ROOM, NO_ROOM, writing

_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Getting started": [demo.demo, import_.import_, estimate.estimate, run.run],
    "Finding and reviewing duplicates": [
        check.check,
        search.search,
        verdict.verdict,
        verdict.undo,
        targets.targets,
        lists.lists,
        backfill.backfill,
        topics.topics,
        export.export,
    ],
    "Operating": [status.status, doctor.doctor, serve.serve, backup.backup, backup.restore],
    "Improving a site's model": [train.train, evaluate.evaluate, models.models],
    "Research and testing": [curve.curve, explain.explain, vectors.vectors, sandbox.sandbox],
}


def _name(command: Callable[..., None]) -> str:
    return command.__name__.removesuffix("_")


class _GroupedHelp(TyperGroup):
    """Typer itself groups commands only in Rich's boxes, which don't paste well."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, group in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    (name.ljust(width), self.commands[name].get_short_help_str(limit=1000))
                    for name in map(_name, group)
                )


commands = typer.Typer(
    cls=_GroupedHelp,
    help="Tells Stack Exchange moderators where a new question was asked before.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in chain.from_iterable(_GROUPS.values()):
    commands.command(_name(command))(command)


@commands.callback(invoke_without_command=True)
def options(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Settings, as in config.example.yaml. None is needed."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The database, indexes and models. Default: your data folder."
        ),
    ] = None,
) -> None:
    if context.invoked_subcommand is None:
        print(context.get_help())
    context.obj = Invocation(config and config.expanduser(), data and data.expanduser())


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A title may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="replace")
    configure_logging(LoggingSettings())
    try:
        with exit_on_sigterm():
            code = commands(arguments, prog_name="bot", standalone_mode=False)
            with writing(export.OUTPUT):
                sys.stdout.flush()
            sys.exit(code or 0)
    except (UserError, BadInput) as error:
        _fail(str(error))
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See --help.", 2)
    except DatabaseError as error:
        if not (cause := database_failure(error)):
            raise
        _fail(f"The database failed: {cause}")
    except BrokenPipeError:  # As in `bot export | head`.
        _drop_output()
    except OSError as error:
        if error.filename == export.OUTPUT:
            _drop_output()
        cure = MAKE_ROOM if error.errno in NO_ROOM else ""
        _fail(f"Can't use {error.filename or 'a file'}: {sentence(error.strerror or error)} {cure}")


def _drop_output() -> None:
    """Python would try again to write what is left, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int = 1) -> None:
    print(f"Error: {without_logins(' '.join(message.split()))}", file=sys.stderr)
    sys.exit(code)
