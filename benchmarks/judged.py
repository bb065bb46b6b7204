"""How the shipped version's relations agree with the judged pairs of sites that it never saw.

python -m benchmarks.judged DUMPS WORK [SITE ...]

For the other sites, run it in a copy of the checkout whose shipped version has left them out.
"""

from pathlib import Path
from typing import Annotated

import typer
from sklearn.metrics import roc_auc_score

from benchmarks.workbench import workbench
from bot.app import App
from bot.cli.printing import print_table
from bot.config import ModelSettings, Settings
from bot.training.site.judged import read_judged, score_judged
from models.evaluation.pair_report import JudgedReport
from models.manifest import SHIPPED, Manifest
from models.pairs import DUPLICATE
from scripts.shipped.sources import JUDGED

HEADINGS = ["Site", "Pairs", "Macro-F1", "AUC", "ASIM's", "Cosine's", "Called", "Useful", "Error"]


def main(
    dumps: Path, work: Path, sites: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    seen, files = Manifest.load(SHIPPED).fitted_on, sorted((JUDGED / "scoring").glob("*.tsv"))
    rows = []
    with workbench(dumps, work) as bench:
        every_pair = Settings(model=ModelSettings(read_every_pair=True))
        apps = bench.app, App(bench.app.database, every_pair, work)
        for file in files:
            if (site := file.stem) in seen or (sites and site not in sites):
                continue
            bench.load(site)
            scored, read = (score_judged(app.matcher(site), read_judged(file)) for app in apps)
            unscreened = JudgedReport.of(read.labels, read.relations, read.chances, read.cosines)
            report = JudgedReport.of(
                scored.labels, scored.relations, scored.chances, scored.cosines
            )
            alone = roc_auc_score(read.labels == DUPLICATE, read.classified)
            useful = report.labelled_duplicate_or_direct
            figures = report.relations.macro_f1, report.auc, alone, report.cosine_auc
            rows.append(
                [
                    site,
                    str(len(scored.pairs)),
                    *(f"{figure:.3f}" for figure in figures),
                    str(report.called_duplicate),
                    f"{useful.value:.0%}" if useful else "",
                    f"{report.calibration_error:.3f}",
                    f"{unscreened.relations.macro_f1:.3f} / {unscreened.auc:.3f}",
                ]
            )
    print_table([*HEADINGS, "Unscreened"], rows)


if __name__ == "__main__":
    typer.run(main)
