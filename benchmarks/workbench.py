"""What the benchmarks share. Each takes DUMPS, a folder of archives, and WORK, a data folder.

Give them all the same WORK, and each site is embedded only once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.cli.context import open_workspace
from bot.cli.printing import TerminalReporter
from bot.config import Settings
from bot.domain import END_OF_TIME, timestamp
from bot.jobs.embed import index_site
from bot.jobs.ingest import ingest
from bot.learning.labels import Labels
from bot.matching.engine import Engine
from bot.stackexchange.dump import Dump

REPORTER = TerminalReporter()
# No shipped weight was fitted on these periods, and no choice was made on them.
REPORTED_FROM = {"travel": timestamp("2016-07-01"), "windowsphone": timestamp("2014-01-01")}


@dataclass(frozen=True)
class Workbench:
    dumps: Path
    engine: Engine

    def load(self, site: str, until: int = END_OF_TIME) -> Labels:
        dump = Dump.open(self.dumps / f"{site}.7z")
        ingest(self.engine.database, site, dump, REPORTER, until=until)
        index_site(self.engine, site, REPORTER)
        return Labels(self.engine.database, site, until)


@contextmanager
def workbench(dumps: Path, work: Path) -> Iterator[Workbench]:
    with open_workspace(Settings(), work) as workspace:
        yield Workbench(dumps, workspace.engine())
