"""What runs on the cluster. It reads the database, and is sent everything else."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import make_url

from bot.app import App
from bot.config import Settings
from bot.errors import UserError
from bot.jobs.matching.isolating import Isolator
from bot.jobs.matching.tasks import Job, Result, Task
from bot.matching.matcher import Matcher
from bot.store.content import sites
from bot.store.engine.database import Database
from models.manifest import SHIPPED, Encoding, Manifest

# By their places in a data folder. As arrays, a machine's workers share one copy in transit.
Files = Mapping[str, NDArray[np.uint8]]


@dataclass(frozen=True)
class Assignment:
    release: str
    database_url: str
    site: str
    site_uid: str
    model: str | None
    settings: Settings
    encoding: Encoding


def release() -> str:
    return f"{version('askedbefore')} with the model {Manifest.load(SHIPPED).name}"


class Worker:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._has_files = assignment, False
        self._job: Job

    def start(self) -> None:
        given = self._assignment
        try:
            if release() != given.release:
                raise UserError(f"It has askedbefore {release()}. Install {given.release}.")
            app = App(self._open_database(), given.settings, Path())
            app.models.encoder(given.encoding)
        except UserError as error:
            raise UserError(f"The Ray worker on {socket.gethostname()}: {error}") from None
        self._job = Job(app, Isolator(None), given.site, given.model, given.encoding)

    def run(self, task: Task[Result], files: Files | None) -> Result:
        if files is not None and not self._has_files:
            self._job.matcher, self._has_files = self._load_matcher(files), True
        return task.run(self._job)

    def _open_database(self) -> Database:
        assignment = self._assignment
        url = make_url(assignment.database_url)
        # Opening a missing file would create it.
        if url.get_backend_name() != "sqlite" or Path(url.database or "").exists():
            database = Database(url)
            with database.read() as connection:
                site = sites.find(connection, assignment.site)
            if site and site.uid == assignment.site_uid:
                return database
        raise UserError(
            "It doesn't see this database. Set database_url to a PostgreSQL server, under a name "
            "that leads to it from every machine."
        )

    def _load_matcher(self, files: Files) -> Matcher:
        # Gone again at once, so that a worker which is killed leaves nothing behind.
        with TemporaryDirectory(prefix="askedbefore-") as data:
            for name, content in files.items():
                Path(data, name).parent.mkdir(parents=True, exist_ok=True)
                content.tofile(Path(data, name))
            app = App(self._job.app.database, self._assignment.settings, Path(data))
            return replace(self._job, app=app).matcher
