"""Trains the model version that ships in `models/shipped`.

    python scripts/train_shipped.py DUMPS WORK

DUMPS holds an archive for each site below. WORK keeps the database and a checkpoint, so a second
run continues the first.
"""

import shutil
import time
from pathlib import Path

import typer

from bot.cli.context import open_workspace
from bot.cli.printing import TerminalReporter
from bot.config import Settings
from bot.domain import END_OF_TIME, Span, date_text, timestamp
from bot.jobs.embed import index_site
from bot.jobs.ingest import ingest
from bot.learning import fitting
from bot.learning.labels import Labels
from bot.learning.workshop import trainer_in
from bot.matching.engine import Engine
from bot.stackexchange.dump import Dump
from models.calibration import Calibration
from models.kinds import Recipe
from models.manifest import SHIPPED
from models.version import ModelVersion

# Travel is the only one with all its closures and their real dates, so it alone calibrates.
CALIBRATION_SITE = "travel"
CALIBRATION = Span(timestamp("2016-01-01"), timestamp("2016-07-01"))
IMPORTED_UNTIL = {
    CALIBRATION_SITE: CALIBRATION.until,
    "physics": timestamp("2014-10-01"),  # Its closures are known only this far.
    **dict.fromkeys(("cooking", "crypto", "stats-sample"), END_OF_TIME),
    **dict.fromkeys(("apple.meta", "beer", "dba.meta", "quantumcomputing"), END_OF_TIME),
}


def main(dumps: Path, work: Path) -> None:
    reporter = TerminalReporter()
    with open_workspace(Settings(), work) as workspace:
        engine = workspace.engine()
        for site, until in IMPORTED_UNTIL.items():
            ingest(engine.database, site, Dump.open(dumps / f"{site}.7z"), reporter, until=until)
            index_site(engine, site, reporter)
        learned = learn(engine, reporter)
        labels = Labels(engine.database, CALIBRATION_SITE, CALIBRATION.until)
        observed = fitting.observe(engine, learned, labels, CALIBRATION, reporter)
    calibration = Calibration.fit(observed)
    manifest = fitting.describe(
        engine,
        f"shipped-{date_text(time.time(), '%Y%m%d')}",
        learned,
        {CALIBRATION_SITE: CALIBRATION.until},
        fitting.figures(observed, calibration, labels, CALIBRATION),
    )
    shutil.rmtree(SHIPPED, ignore_errors=True)
    ModelVersion(manifest, learned.chosen.model, learned.ranker, calibration).save(SHIPPED)
    print(f"Wrote {SHIPPED}: {manifest.figures}")


def learn(engine: Engine, reporter: TerminalReporter) -> fitting.Learned:
    until = {
        site: max(Labels(engine.database, site, date).asked.values()) + 1
        for site, date in IMPORTED_UNTIL.items()
    }
    until[CALIBRATION_SITE] = CALIBRATION.since
    with trainer_in(engine, "shipped", reporter) as trainer:
        return fitting.learn(engine, trainer, [Recipe()], until, None, reporter)


if __name__ == "__main__":
    typer.run(main)
