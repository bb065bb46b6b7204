"""What the benchmarks share. Each takes DUMPS, a folder of archives, and WORK, a data folder.

Give them all the same WORK, and each site is embedded only once.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.app import App, open_app
from bot.cli.printing import TerminalReporter
from bot.config import Settings
from bot.domain import END_OF_TIME, timestamp
from bot.jobs.importing.dump_import import ingest
from bot.jobs.matching.embed import index_site
from bot.stackexchange.dump import Dump
from bot.training.site.labels import Labels
from models.caching import BoundedCache

REPORTER = TerminalReporter()
# No shipped weight was fitted on these periods, and no choice was made on them.
REPORTED_FROM = {"travel": timestamp("2016-07-01"), "windowsphone": timestamp("2014-01-01")}


@dataclass(frozen=True)
class Workbench:
    dumps: Path
    app: App

    def load(self, site: str, until: int = END_OF_TIME) -> Labels:
        dump = Dump.open(self.dumps / f"{site}.7z")
        ingest(self.app.database, site, dump, REPORTER, until=until)
        index_site(self.app, site, REPORTER)
        return Labels(self.app.database, site, until)


def empty_caches() -> None:
    """Of all that this process remembers about texts."""
    for one in gc.get_objects():
        if type(one) is BoundedCache:
            one.clear()


@contextmanager
def workbench(dumps: Path, work: Path) -> Iterator[Workbench]:
    with open_app(Settings(), work) as app:
        yield Workbench(dumps, app)
