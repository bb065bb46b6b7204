"""Trains the model version that ships in `models/shipped`, and its file in `models/tunings`.

    python -m scripts.train_shipped DUMPS WORK [--leave-out SITE ...]

DUMPS holds an archive for each site in `shipped/sources.py`. WORK keeps what each stage has made,
so a second run continues the first; after changing the code or the labels, start a new one. To
measure weights that never saw some site, run this in a copy of the checkout with `--leave-out`.
"""

import shutil
import time
from functools import partial
from itertools import chain
from pathlib import Path

import typer

from bot.domain import date_text
from bot.training.site import fitting
from bot.training.site.labels import Labels
from bot.training.site.site_pairs import FIELDS
from models.classifiers.kinds import Recipe
from models.manifest import SHIPPED
from models.ranking.calibration import Calibration
from models.ranking.ranker import Ranker
from models.training.trainer import Chosen
from models.version import ModelVersion
from scripts.shipped.asim import centred_encoding, trained_asim
from scripts.shipped.judging import judgement_from
from scripts.shipped.sources import (
    CALIBRATION,
    CALIBRATION_SITE,
    IMPORTED_UNTIL,
    LEARNED_UNTIL,
    LEFT_OUT,
)
from scripts.shipped.stages import REPORTER, SiteWork, kept


def main(dumps: Path, work: Path, leave_out: list[str] | None = None) -> None:
    left_out = set(leave_out or LEFT_OUT)
    if unknown := left_out - (IMPORTED_UNTIL.keys() - {CALIBRATION_SITE}):
        raise typer.BadParameter(f"{', '.join(sorted(unknown))} can't be left out")
    sites = {site: SiteWork(dumps, work, site) for site in IMPORTED_UNTIL if site not in left_out}
    # What depends on the choice of sites.
    (own := work / "without" / "+".join(sorted(left_out))).mkdir(parents=True, exist_ok=True)

    lists, dates = zip(*(site.for_ranker() for site in sites.values()), strict=True)
    REPORTER.say("Fitting the ranker.")
    ranker = kept(own / "ranker.pickle", lambda: Ranker.fit([*chain(*lists)], seed=0))
    examples = [one for site in sites.values() for one in site.for_asim()]
    encoding = centred_encoding(examples)
    asim = Chosen(Recipe(), trained_asim(examples, encoding, own))
    until = dict(zip(sites, dates, strict=True))
    fitted = fitting.FittedModels(encoding, ranker, asim, until, FIELDS)

    REPORTER.say("Fitting the judgement.")
    held_out = [
        kept(own / f"{name}.pickle", partial(site.for_judgement, fitted))
        for name, site in sites.items()
    ]
    judgement = judgement_from(held_out)
    with sites[CALIBRATION_SITE].opened() as (app, _):
        labels = Labels(app.database, CALIBRATION_SITE, CALIBRATION.until)
        scoring = partial(
            fitting.score_held_out, app, fitted, judgement, labels, CALIBRATION, REPORTER
        )
        observed = kept(own / "observed.pickle", scoring)
    calibration = Calibration.fit(observed)
    manifest = fitting.make_manifest(
        f"shipped-{date_text(time.time(), '%Y%m%d')}",
        fitted,
        {site: IMPORTED_UNTIL[site] for site in LEARNED_UNTIL if site in sites},
        fitting.held_out_figures(observed, calibration, labels, CALIBRATION),
    )
    version = ModelVersion(manifest, asim.model, ranker, calibration, judgement)
    shutil.rmtree(SHIPPED, ignore_errors=True)
    version.save(SHIPPED)
    print(f"Wrote {SHIPPED} and {encoding.tuning_file}: {manifest.figures}")


if __name__ == "__main__":
    typer.run(main)
