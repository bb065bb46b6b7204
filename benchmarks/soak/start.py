"""The data that a soak starts from. Embedding it is slow, so it can be kept for the next."""

import shutil
from pathlib import Path

from filelock import FileLock

from bot.app import open_app
from bot.config import Settings
from bot.jobs.importing.dump_import import ingest
from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump


def copy_start(dump: Dump, site: str, until: int, kept_in: Path, folder: Path) -> None:
    """Fills `folder` with the site up to a time. Of soaks that run side by side, one makes it."""
    start = kept_in / f"{site}-until-{until}"
    kept_in.mkdir(parents=True, exist_ok=True)
    with FileLock(kept_in / "lock"):
        if not start.exists():
            _make(dump, site, until, start)
    shutil.copytree(start, folder, dirs_exist_ok=True)


def _make(dump: Dump, site: str, until: int, start: Path) -> None:
    unfinished = start.with_name(f".{start.name}")
    with open_app(Settings.model_construct(), unfinished) as app:
        ingest(app.database, site, dump, Reporter(), until=until)
        index_site(app, site, Reporter())
    unfinished.rename(start)
