"""What the benchmarks share. Each takes DUMPS, a folder of archives, and WORK, a data folder.

Give them all the same WORK, and each site is embedded only once.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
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
from bot.training.site.site_pairs import site_examples
from bot.training.trainers import trainer_in
from models.classifiers.asim.model import AsimModel
from models.classifiers.asim.network import Asim
from models.classifiers.classifier import Example
from models.pairs import RELATIONS
from models.training.data import TrainingData
from models.training.trainer import Trainer
from models.version import ModelVersion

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

    def trainer(self) -> closing[Trainer]:
        """It keeps each model that it finishes, so a second run goes on from the first."""
        return trainer_in(self.app, "benchmarks", self.app.models.encoding(), REPORTER)

    def four_classes(self, site: str) -> tuple[TrainingData, list[Example]]:
        """Balanced pairs from before the reported period, and from within it."""
        labels, since = self.load(site), REPORTED_FROM[site]
        earlier = Labels(self.app.database, site, since)
        known = site_examples(self.app.searcher(site), earlier, earlier.graph.balanced(0))
        tested = site_examples(self.app.searcher(site), labels, labels.graph.balanced(0, since))
        return TrainingData.latest_validating(known, len(RELATIONS)), tested


def asim_of(version: ModelVersion) -> Asim:
    assert isinstance(version.model, AsimModel)
    return version.model.asim


@contextmanager
def workbench(dumps: Path, work: Path) -> Iterator[Workbench]:
    with open_app(Settings(), work) as app:
        yield Workbench(dumps, app)
