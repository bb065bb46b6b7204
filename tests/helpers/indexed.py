"""A site that is imported and embedded once, and copied for each test."""

import sqlite3
from contextlib import closing
from pathlib import Path

from bot.app import open_app
from bot.config import Settings
from bot.jobs.importing.dump_import import ingest
from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump
from bot.store.copying import copy_rows
from bot.store.engine.database import open_database
from tests.helpers.sites import SITE, write_dump


def indexed_database(folder, posts, links):
    with open_app(Settings(), folder) as app:
        ingest(app.database, SITE, Dump.open(write_dump(folder / "dump", posts, links)), Reporter())
        index_site(app, SITE, Reporter())
    return folder / "askedbefore.db"


def copy_database(file, database):
    if (copy := Path(str(database))).is_file():  # SQLite's pages are quicker to copy than rows.
        with (
            closing(sqlite3.connect(file)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
        return
    with (
        open_database(f"sqlite:///{file}") as original,
        original.read() as source,
        database.write() as target,
    ):
        copy_rows(source, target, lambda count: None)
