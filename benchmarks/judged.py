"""How the shipped version's relations agree with the judged pairs of sites that it never saw.

python -m benchmarks.judged DUMPS WORK [SITE ...]

For the other sites, run it in a copy of the checkout whose shipped version has left them out.
"""

from pathlib import Path
from typing import Annotated

import typer
from sklearn.metrics import roc_auc_score

from benchmarks.workbench import workbench
from bot.cli.printing import print_table
from bot.training.judged import read_judged, score_judged
from models.judged_report import JudgedReport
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
        for file in files:
            if (site := file.stem) in seen or (sites and site not in sites):
                continue
            bench.load(site)
            scored = score_judged(bench.app.matcher(site), read_judged(file))
            report = JudgedReport.of(scored.labels, scored.chances, scored.cosines)
            alone = roc_auc_score(scored.labels == DUPLICATE, scored.columns["log_duplicate"])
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
                ]
            )
    print_table(HEADINGS, rows)


if __name__ == "__main__":
    typer.run(main)
