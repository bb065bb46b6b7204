"""Saedi et al.'s three systems on their 30,000 Quora pairs.

python -m benchmarks.three_systems PAIRS WORK
"""

from pathlib import Path

import typer

from benchmarks.published_splits import published_split, with_margin
from benchmarks.workbench import workbench
from bot.cli.printing import print_table
from models.classifiers.kinds import Recipe

PUBLISHED = {"jaccard": 0.7030, "svm": 0.6856, "dcnn": 0.7033}
DCNN_EPOCHS = 4


def main(pairs: Path, work: Path) -> None:
    (data, test), rows = published_split(pairs, "quora-30k"), []
    with workbench(pairs, work) as bench, bench.trainer() as trainer:
        for kind, published in PUBLISHED.items():
            report = trainer.report(trainer.fit(Recipe(kind, epochs=DCNN_EPOCHS), data), test, 2)
            rows.append([kind, with_margin(report), f"{published:.4f}"])
    print_table(["Accuracy", "Ours", "Published"], rows)


if __name__ == "__main__":
    typer.run(main)
