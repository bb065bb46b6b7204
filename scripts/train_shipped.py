"""Trains the model version that ships in `models/shipped`.

    python scripts/train_shipped.py DUMPS WORK

DUMPS holds an archive for each site below. WORK keeps the database and a checkpoint, so a second
run continues the first.
"""

import shutil
import time
from pathlib import Path

import typer

from bot.app import App, open_app
from bot.cli.printing import TerminalReporter
from bot.config import Settings
from bot.domain import END_OF_TIME, Span, date_text, timestamp
from bot.jobs.embed import index_site
from bot.jobs.ingest import ingest
from bot.jobs.workers import ThisProcess
from bot.stackexchange.dump import Dump
from bot.training import fitting
from bot.training.labels import Labels
from bot.training.trainers import trainer_in
from models.calibration import Calibration
from models.encoder import DEFAULT_ENCODER
from models.kinds import Recipe
from models.manifest import SHIPPED, Encoding
from models.version import ModelVersion

ENCODING = Encoding(DEFAULT_ENCODER)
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
    with open_app(Settings(), work) as app:
        for site, until in IMPORTED_UNTIL.items():
            ingest(app.database, site, Dump.open(dumps / f"{site}.7z"), reporter, until=until)
            index_site(app, site, reporter, ThisProcess(app, site, ENCODING))
        fitted = fit_models(app, reporter)
        labels = Labels(app.database, CALIBRATION_SITE, CALIBRATION.until)
        observed = fitting.score_held_out(app, fitted, labels, CALIBRATION, reporter)
    calibration = Calibration.fit(observed)
    manifest = fitting.make_manifest(
        f"shipped-{date_text(time.time(), '%Y%m%d')}",
        fitted,
        {CALIBRATION_SITE: CALIBRATION.until},
        fitting.held_out_figures(observed, calibration, labels, CALIBRATION),
    )
    shutil.rmtree(SHIPPED, ignore_errors=True)
    ModelVersion(manifest, fitted.classifier.model, fitted.ranker, calibration).save(SHIPPED)
    print(f"Wrote {SHIPPED}: {manifest.figures}")


def fit_models(app: App, reporter: TerminalReporter) -> fitting.FittedModels:
    until = {
        site: max(Labels(app.database, site, date).asked.values()) + 1
        for site, date in IMPORTED_UNTIL.items()
    }
    until[CALIBRATION_SITE] = CALIBRATION.since
    with trainer_in(app, "shipped", ENCODING, reporter) as trainer:
        return fitting.fit_models(app, trainer, [Recipe()], ENCODING, until, None, reporter)


if __name__ == "__main__":
    typer.run(main)
