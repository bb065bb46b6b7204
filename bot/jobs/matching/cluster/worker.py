"""What runs on the cluster. It reads the database, and is sent everything else."""

import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import make_url

from bot.app import App
from bot.config import Settings
from bot.domain import Match, Question
from bot.errors import UserError
from bot.garbage import safe_for_threads
from bot.jobs.matching.isolating import Isolator, Reasons
from bot.jobs.matching.workers import (
    AnswerBatch,
    Embedded,
    EmbeddedAnswers,
    embed_each,
    embed_passages,
    match_each,
)
from bot.matching.matcher import Matcher
from bot.matching.query import Query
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
        self._assignment = assignment
        self._app: App
        self._matcher: Matcher | None = None
        self._isolator = Isolator(None)
        self._loading = threading.Lock()
        self._lifetime = ExitStack()
        self._lifetime.enter_context(safe_for_threads())

    def start(self) -> None:
        assignment = self._assignment
        try:
            if release() != assignment.release:
                raise UserError(f"It has askedbefore {release()}. Install {assignment.release}.")
            self._app = App(self._open_database(), assignment.settings, Path())
            self._app.models.encoder(assignment.encoding)
        except UserError as error:
            raise UserError(f"The Ray worker on {socket.gethostname()}: {error}") from None

    def embed(self, questions: Sequence[Question]) -> tuple[Embedded, Reasons]:
        site, encoding = self._assignment.site, self._assignment.encoding
        return embed_each(self._app, self._isolator, site, encoding, questions)

    def embed_answers(self, batch: AnswerBatch) -> EmbeddedAnswers:
        site, encoding = self._assignment.site, self._assignment.encoding
        return embed_passages(self._app, self._isolator, site, encoding, batch)

    def match(self, files: Files, unreadable: Reasons, queries: Sequence[Query]) -> list[Match]:
        with self._loading:
            self._matcher = self._matcher or self._load_matcher(files)
        return match_each(self._matcher, self._isolator, unreadable, queries)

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
        site, model = self._assignment.site, self._assignment.model
        # Gone again at once, so that a worker which is killed leaves nothing behind.
        with TemporaryDirectory(prefix="askedbefore-") as data:
            for name, content in files.items():
                Path(data, name).parent.mkdir(parents=True, exist_ok=True)
                content.tofile(Path(data, name))
            app = App(self._app.database, self._assignment.settings, Path(data))
            return app.matcher_for(site, app.models.load(site, model))
