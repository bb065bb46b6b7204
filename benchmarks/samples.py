"""Recall of the shipped model on four small sites that it never saw, and its mean.

python -m benchmarks.samples DUMPS WORK
"""

from collections import defaultdict
from pathlib import Path
from statistics import mean

import typer

from benchmarks.workbench import REPORTER, workbench
from bot.cli.printing import print_table
from bot.domain import Span
from bot.training.site.evaluate import RANKS, evaluate

SITES = ("android-sample", "mathematica-sample", "programmers-sample", "webmasters-sample")


def main(dumps: Path, work: Path) -> None:
    recalls: dict[str, dict[str, list[float]]] = defaultdict(dict)
    with workbench(dumps, work) as bench:
        for site in SITES:
            bench.load(site)
            found, _ = evaluate(bench.app, site, None, Span(), REPORTER, others=0)
            for system, figures in found.systems.items():
                row = f"{site} ({found.duplicates})"
                recalls[row][system] = [figures.recall[k].value for k in RANKS]
    systems = list(found.systems)
    recalls["mean"] = {
        system: list(map(mean, zip(*(row[system] for row in recalls.values()), strict=True)))
        for system in systems
    }
    print_table(
        ["Recall@1/5/10", *systems],
        (
            [name, *(" / ".join(f"{value:.3f}" for value in row[system]) for system in systems)]
            for name, row in recalls.items()
        ),
    )


if __name__ == "__main__":
    typer.run(main)
