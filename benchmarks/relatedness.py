"""Pei et al.'s tables II to IV on travel's four classes: ASIM, its ablations and its baselines.

python -m benchmarks.relatedness DUMPS WORK
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer

from benchmarks.published_splits import with_margin
from benchmarks.workbench import REPORTED_FROM, workbench
from bot.cli.printing import print_table
from bot.training.site.site_pairs import site_text
from models.classifiers.kinds import ASIM_PAPER, Recipe
from models.evaluation.pair_report import PairReport, decisions
from models.pairs import RELATIONS

SITE = "travel"
# All of the paper's 30 epochs, with no early stop. On a CPU they take hours.
PAPER = Recipe(ASIM_PAPER, epochs=30, patience=30)
PUBLISHED = {
    PAPER: "0.8228",
    replace(PAPER, without=("fusion",)): "0.8137",
    replace(PAPER, without=("shortcuts",)): "0.8165",
    replace(PAPER, without=("fusion", "shortcuts")): "0.8124",
    replace(PAPER, without=("attention",)): "0.7846",
    Recipe("dotbilstm"): "0.75",
    Recipe("softsvm"): "0.59",
}


def main(dumps: Path, work: Path) -> None:
    rows, right = [], []
    with workbench(dumps, work) as bench, bench.trainer() as trainer:
        data, test = bench.four_classes(SITE)
        earlier_text = partial(site_text, bench.app.database, SITE, REPORTED_FROM[SITE])
        data = replace(data, site_text=earlier_text)
        for recipe, published in PUBLISHED.items():
            model = trainer.fit(recipe, data)
            said = decisions(model, trainer.embedder, test, len(RELATIONS), lambda count: None)
            report = PairReport.of(test, said, len(RELATIONS))
            right.append(np.equal(said, [one.label for one in test]).astype(float))
            gain = right[-1] - right[0]
            paired = f"{gain.mean():+.3f} ± {1.96 * gain.std() / np.sqrt(len(test)):.3f}"
            figures = [report.precision, *(one.f1 for one in report.classes.values())]
            cells = [f"{figure:.3f}" for figure in figures]
            rows.append([recipe.label, *cells, with_margin(report), paired, published])
    print(f"Training {len(data.examples)}, validation {len(data.validation)}, test {len(test)}.")
    print_table(["", "Precision", *RELATIONS, "Micro-F1", "Against ASIM", "Published"], rows)


if __name__ == "__main__":
    typer.run(main)
