"""Pei et al.'s table VII on Ask Ubuntu's titles: ASIM as published, and its two baselines.

python -m benchmarks.paper_on_ask_ubuntu PAIRS WORK
"""

from pathlib import Path

import typer

from benchmarks.asim_on_pairs import split_by_original
from benchmarks.published_splits import published_split, with_margin
from benchmarks.relatedness import PAPER
from benchmarks.workbench import workbench
from bot.cli.printing import print_table
from models.classifiers.kinds import Recipe

PUBLISHED = {PAPER: "0.9625", Recipe("dotbilstm"): "0.87", Recipe("softsvm"): "0.90"}


def main(pairs: Path, work: Path) -> None:
    published, rows = published_split(pairs, "askubuntu-titles"), []
    splits = published, split_by_original(*published)
    with workbench(pairs, work) as bench, bench.trainer() as trainer:
        for recipe, figure in PUBLISHED.items():
            reports = [trainer.report(trainer.fit(recipe, data), test, 2) for data, test in splits]
            rows.append([recipe.label, *map(with_margin, reports), figure])
            trainer.progress.say(", ".join(rows[-1]))
    print_table(["Accuracy", "Published split", "Split by original", "Published"], rows)


if __name__ == "__main__":
    typer.run(main)
