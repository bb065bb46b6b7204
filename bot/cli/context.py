"""What every command starts from: the settings, the data folder and the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
import typer
from sqlalchemy import URL

from bot.cli.logs import configure_logging
from bot.config import Settings, load_settings
from bot.store import sites
from bot.store.database import Database, open_database

if TYPE_CHECKING:
    from bot.matching.engine import Engine


@dataclass(frozen=True)
class Invocation:
    config: Path | None
    data: Path | None


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    data: Path
    database: Database

    def engine(self) -> "Engine":
        from bot.matching.engine import Engine

        return Engine(self.database, self.settings, self.data)


@contextmanager
def open_workspace(settings: Settings, data: Path) -> Iterator[Workspace]:
    data.mkdir(parents=True, exist_ok=True)
    url = settings.database_url or URL.create("sqlite", database=str(data / "askedbefore.db"))
    with open_database(url) as database:
        with database.read() as connection:
            watched = sites.stored_names(connection, settings.sites)
        yield Workspace(settings.model_copy(update={"sites": watched}), data, database)


def data_folder(context: typer.Context) -> Path:
    invocation: Invocation = context.obj
    return invocation.data or platformdirs.user_data_path("askedbefore")


def workspace_of(context: typer.Context, **options: list[str] | None) -> Workspace:
    """Open until the command ends. An option that was given replaces the setting of its name."""
    given = {name: list(dict.fromkeys(values)) for name, values in options.items() if values}
    settings = load_settings(context.obj.config).model_copy(update=given)
    configure_logging(settings.logging)
    return context.with_resource(open_workspace(settings, data_folder(context)))
