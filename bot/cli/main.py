"""The `bot` command. Commands import the models late, so the quick ones stay quick."""

import io
import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any

import typer
from sqlalchemy.exc import DatabaseError
from typer.core import TyperGroup

from bot.cli.context import OUTPUT, Invocation
from bot.cli.logs import configure_logging
from bot.cli.signals import exit_on_sigterm
from bot.config import LoggingSettings
from bot.errors import UserError
from bot.redacting import without_logins
from bot.store.engine.integrity import database_failure
from bot.wording import sentence
from models.errors import BadInput
from models.files import MAKE_ROOM, NO_ROOM, writing

# Each command is the function of its name in the file of its name.
_GROUPS = {
    "Getting started": ["demo", "import", "estimate", "run"],
    "Finding and reviewing duplicates": [
        "check",
        "search",
        "verdict",
        "undo",
        "targets",
        "lists",
        "backfill",
        "topics",
        "export",
    ],
    "Operating": ["status", "doctor", "serve", "backup", "restore"],
    "Improving a site's model": ["train", "evaluate", "models"],
    "Research and testing": ["curve", "explain", "vectors", "sandbox"],
}
_NAMES = [name for group in _GROUPS.values() for name in group]
# Those that share another's file.
_FILES = {"undo": "verdict", "restore": "backup"}
_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}


class _Commands(Mapping[str, Any]):
    """Imports a command, and all that it needs, only when it is looked up."""

    def __getitem__(self, name: str) -> Any:
        if name not in _NAMES:
            raise KeyError(name)
        function = f"{name}_" if iskeyword(name) else name
        module = import_module(f"bot.cli.{_FILES.get(name, function)}")
        (alone := typer.Typer(**_PLAIN)).command(name)(getattr(module, function))
        return typer.main.get_command(alone)

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


class _Bot(TyperGroup):
    def __init__(self, **options: Any) -> None:
        options["commands"] = _Commands()
        super().__init__(**options)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Typer itself groups commands only in Rich's boxes, which don't paste well."""
        width = max(map(len, self.commands))
        for heading, group in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    (name.ljust(width), self.commands[name].get_short_help_str(limit=1000))
                    for name in group
                )


commands = typer.Typer(
    cls=_Bot,
    help="Tells Stack Exchange moderators where a new question was asked before.",
    **_PLAIN,
)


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
            with writing(OUTPUT):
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
        if error.filename == OUTPUT:
            _drop_output()
        cure = MAKE_ROOM if error.errno in NO_ROOM else ""
        _fail(f"Can't use {error.filename or 'a file'}: {sentence(error.strerror or error)} {cure}")


def _drop_output() -> None:
    """Python would try again to write what is left, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int = 1) -> None:
    print(f"Error: {without_logins(' '.join(message.split()))}", file=sys.stderr)
    sys.exit(code)
