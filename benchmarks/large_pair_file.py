"""Peak memory when training starts on a synthetic file the size of the Knowledge Unit set.

    python -m benchmarks.large_pair_file WORK

The units hardly ever repeat, and are longer than any model reads. Each network takes only its first
steps: later ones read no more, since the loop holds eight batches at a time.
"""

import csv
import random
import resource
import string
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.workbench import workbench
from bot.cli.printing import print_table
from bot.reporting import Advance, Reporter
from bot.training.trainers import trainer_in
from models.classifiers.kinds import ASIM, ASIM_PAPER, Recipe
from models.pair_files.reading import read_pairs
from models.pairs import RELATIONS
from models.training.data import TrainingData

PAIRS, WORDS, STEPS = 347_372, 200_000, 2
CHARACTERS = {"Title": 60, "Body": 700, "AnswersBody": 1500}


class FirstSteps(Reporter):
    class Taken(Exception):
        pass

    @contextmanager
    def task(self, description: str, total: int) -> Iterator[Advance]:
        steps = []

        def advance(amount: int) -> None:
            steps.append(amount)
            if len(steps) == STEPS:
                raise self.Taken

        yield advance


def main(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=work) as folder, workbench(work, Path(folder)) as bench:
        file, vectors = Path(folder, "units.csv"), Path(folder, "vectors.txt")
        write(file, vectors)
        print(f"{PAIRS:,} pairs, {file.stat().st_size / 1e9:.1f} GB.")
        data = TrainingData.divided(read_pairs(file).examples, len(RELATIONS), seed=0)
        rows = [["Reading the file", peak()]]
        # A peak never falls, so the smaller network comes first.
        for recipe in (Recipe(ASIM), Recipe(ASIM_PAPER, vectors=str(vectors))):
            with (
                trainer_in(
                    bench.app, "large", bench.app.models.encoding(), FirstSteps()
                ) as trainer,
                suppress(FirstSteps.Taken),
            ):
                trainer.fit(recipe, data)
            rows.append([f"Training {recipe.kind}", peak()])
    print_table(["", "Peak memory"], rows)


def write(file: Path, vectors: Path) -> None:
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(WORDS)]
    numbers = " ".join(f"{chance.gauss(0, 0.3):.2f}" for _ in range(300))
    with vectors.open("w") as out:
        out.writelines(f"{word} {numbers}\n" for word in words)
    prose = " ".join(words)

    def cell(length: int) -> str:
        start = 7 * chance.randrange(WORDS - length)
        return prose[start : start + length]

    with file.open("w") as out:
        csv.writer(out).writerow([*(f"q{n}_{f}" for n in (1, 2) for f in CHARACTERS), "class"])
        for _ in range(PAIRS):
            cells = (cell(length) for _ in range(2) for length in CHARACTERS.values())
            print(*cells, chance.choice(RELATIONS), sep=",", file=out)


def peak() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB"


if __name__ == "__main__":
    typer.run(main)
