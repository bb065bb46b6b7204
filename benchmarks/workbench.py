"""What the benchmarks share. Each takes DUMPS, a folder of archives, and WORK, a data folder.

Give them all the same WORK, and each site is embedded only once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.app import App, open_app
from bot.cli.printing import TerminalReporter
from bot.config import ModelSettings, Settings
from bot.domain import END_OF_TIME, timestamp
from bot.jobs.importing.dump_import import ingest
from bot.jobs.matching.embed import index_site
from bot.matching.encoders import INT8_FOLDER
from bot.matching.matcher import Matcher
from bot.matching.site_reader import SiteReader
from bot.stackexchange.dump import Dump
from bot.training.site.labels import Labels
from models.devices import CPU
from models.encoder.sentence_encoder import SentenceEncoder
from models.manifest import SHIPPED
from models.text.differences.compare import _readings
from models.text.post_parts import _read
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


def cold_matcher(app: App, site: str, exact_on: str | None = None) -> Matcher:
    """The shipped model, with an encoder of its own, and with no text read yet.

    It runs as a CPU serves it by default. With `exact_on`, it reads every pair there, without int8.
    """
    encoding, device = app.encoding(site), exact_on or CPU
    int8 = None if exact_on else INT8_FOLDER
    settings = Settings(model=ModelSettings(read_every_pair=exact_on is not None))
    encoder = SentenceEncoder(encoding.encoder, device, int8, encoding.tuning_file)
    encoder.token_states(["Loads the tuned layers."], 8)
    _read.clear()
    _readings.clear()
    reader = SiteReader(
        app.database, site, app.index(site), app.answer_index(site), encoder, encoding
    )
    return Matcher(reader, ModelVersion.load(SHIPPED, device), settings)


@contextmanager
def workbench(dumps: Path, work: Path) -> Iterator[Workbench]:
    with open_app(Settings(), work) as app:
        yield Workbench(dumps, app)
