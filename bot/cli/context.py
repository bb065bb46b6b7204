"""What every command starts from: the settings, the data folder and the database."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs
import typer

from bot.app import App, open_app
from bot.cli.logs import configure_logging
from bot.config import load_settings

# Stands for stdout where an error names a file.
OUTPUT = "the file that the output goes to"


@dataclass(frozen=True)
class Invocation:
    config: Path | None
    data: Path | None


def data_folder(context: typer.Context) -> Path:
    invocation: Invocation = context.obj
    return invocation.data or platformdirs.user_data_path("askedbefore")


def app_of(context: typer.Context, **options: list[str] | None) -> App:
    """Open until the command ends. An option that was given replaces the setting of its name."""
    settings = load_settings(context.obj.config).with_options(**options)
    configure_logging(settings.logging)
    return context.with_resource(open_app(settings, data_folder(context)))
