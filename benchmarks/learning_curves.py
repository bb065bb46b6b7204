"""Saedi et al.'s learning curves, on the Quora pairs in PAIRS/quora-pooled.tsv.gz.

python -m benchmarks.learning_curves PAIRS WORK PLOT
"""

from pathlib import Path

import typer

from benchmarks.three_systems import PUBLISHED
from benchmarks.workbench import workbench
from bot.cli.curve import draw_curves, print_curves
from models.classifiers.kinds import Recipe, model_class
from models.pair_files.reading import read_pairs
from models.training.curve import Point, points, subsets

# By size. A larger set takes more steps in an epoch, and these fit in minutes on one core.
DCNN_EPOCHS = {7000: 8, 15_000: 5, 30_000: 3, 90_000: 2}


def main(pairs: Path, work: Path, plot: Path) -> None:
    examples, found = read_pairs(pairs / "quora-pooled.tsv.gz").examples, list[Point]()
    with workbench(pairs, work) as bench, bench.trainer() as trainer:
        for subset in subsets(examples, 2, list(DCNN_EPOCHS), seed=0):
            kinds = [k for k in PUBLISHED if subset.size <= model_class(k).most_pairs_among_rivals]
            recipes = [Recipe(kind, epochs=DCNN_EPOCHS[subset.size]) for kind in kinds]
            found += points(trainer, recipes, subset, None)
    print_curves(found)
    draw_curves(found, plot)


if __name__ == "__main__":
    typer.run(main)
