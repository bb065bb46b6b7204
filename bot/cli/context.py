"""What every command starts from: the settings, the data folder and the database."""

import logging
import signal
import sys
import threading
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
from bot.store.database import Database, open_database

if TYPE_CHECKING:
    from bot.matching.engine import Engine

log = logging.getLogger(__name__)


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
        yield Workspace(settings, data, database)


def data_folder(context: typer.Context) -> Path:
    invocation: Invocation = context.obj
    return invocation.data or platformdirs.user_data_path("askedbefore")


def workspace_of(context: typer.Context, **options: list[str] | None) -> Workspace:
    """Open until the command ends. An option that was given replaces the setting of its name."""
    given = {name: list(dict.fromkeys(values)) for name, values in options.items() if values}
    settings = load_settings(context.obj.config).model_copy(update=given)
    configure_logging(settings.logging)
    return context.with_resource(open_workspace(settings, data_folder(context)))


@contextmanager
def exit_on_sigterm(code: int = 0) -> Iterator[None]:
    """Unwinds, so that transactions end and scratch files go. 0 is for work that resumes."""
    asked = threading.Event()

    def leave(*_: object) -> None:
        asked.set()
        sys.exit(code)

    usual = signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
        if asked.is_set() and not code:
            log.info("Stopped before the end. The same command goes on from here.")


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Set by Ctrl-C or SIGTERM. A second signal ends the process the usual way."""
    stop = threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        stop.set()

    for number in usual:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        restore()
