"""The tables of Pei et al., on the pairs that we have. A second run in one WORK reuses its models.

    python -m benchmarks.papers ours PAIRS DUMPS WORK
    python -m benchmarks.papers published DUMPS WORK [--epochs 30]

PAIRS is a folder with the pair files of Rodrigues et al. (2017).
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer
from numpy.typing import NDArray
from scipy.spatial.distance import cosine
from sklearn.linear_model import LogisticRegression

from benchmarks.workbench import REPORTED_FROM, REPORTER, Workbench, workbench
from bot.cli.printing import print_table
from bot.training.site.labels import Labels
from bot.training.site.site_pairs import site_examples, site_text
from bot.training.trainers import shipped_classifier, trainer_in
from models.classifiers.asim.model import MAX_TOKENS
from models.classifiers.classifier import Example
from models.classifiers.kinds import ASIM_PAPER, Recipe
from models.classifiers.pair_model import Embedder
from models.evaluation.pair_report import PairReport, decisions
from models.pairs import DUPLICATE, RELATIONS
from models.training.data import TrainingData, shuffled_classes
from models.training.pair_files import read_pairs
from models.training.trainer import Trainer

SITE = "travel"
PAPER = Recipe(ASIM_PAPER)
PUBLISHED = {
    PAPER: "0.8228",
    replace(PAPER, without=("fusion",)): "0.8137",
    replace(PAPER, without=("shortcuts",)): "0.8165",
    replace(PAPER, without=("fusion", "shortcuts")): "0.8124",
    replace(PAPER, without=("attention",)): "0.7846",
    Recipe("dotbilstm"): "0.75",
    Recipe("softsvm"): "0.59",
}

commands = typer.Typer()


@commands.command()
def ours(pairs: Path, dumps: Path, work: Path) -> None:
    """The bot's ASIM on the papers' pairs and on travel's four classes, beside plain cosine."""
    rows = []
    with workbench(dumps, work) as bench, open_trainer(bench) as trainer:
        ask_ubuntu, travel = published_split(pairs, "askubuntu-titles"), four_classes(bench)
        usual, scratch = Recipe(epochs=4), Recipe(epochs=4, from_scratch=True)
        for name, (data, test), recipe in [
            ("travel, four classes", travel, usual),
            ("travel, from scratch", travel, scratch),
            ("quora-30k", published_split(pairs, "quora-30k"), usual),
            ("askubuntu-titles", ask_ubuntu, usual),
            ("askubuntu-titles, split by original", split_by_original(*ask_ubuntu), usual),
        ]:
            model = trainer.fit(recipe, data, shipped_classifier(bench.app.models.encoding()))
            report = trainer.report(model, test, data.classes)
            cosine = cosine_accuracy(trainer.embedder(), data, test)
            recalled = f"{memory_accuracy(data, test):.4f}" if data.classes == 2 else ""
            counts = f"{len(data.examples) + len(data.validation):,} / {len(test):,}"
            rows.append([name, counts, recalled, f"{cosine:.4f}", with_margin(report)])
            trainer.progress.say(", ".join(rows[-1]))
    print_table(["Accuracy", "Pairs", "Originals alone", "Cosine", "ASIM"], rows)


@commands.command()
def published(dumps: Path, work: Path, epochs: int = 30) -> None:
    """Tables II to IV on travel's four classes: ASIM, its ablations and its baselines."""
    rows, right = [], []
    with workbench(dumps, work) as bench, open_trainer(bench) as trainer:
        data, test = four_classes(bench)
        earlier_text = partial(site_text, bench.app.database, SITE, REPORTED_FROM[SITE])
        data = replace(data, site_text=earlier_text)
        for recipe, figure in PUBLISHED.items():
            # As in the paper, ASIM does not stop early. On a CPU its 30 epochs take hours.
            whole = replace(recipe, epochs=epochs, patience=epochs)
            model = trainer.fit(whole if recipe.kind == ASIM_PAPER else recipe, data)
            said = decisions(model, trainer.embedder, test, len(RELATIONS), lambda count: None)
            report = PairReport.of(test, said, len(RELATIONS))
            right.append(np.equal(said, [one.label for one in test]).astype(float))
            gain = right[-1] - right[0]
            paired = f"{gain.mean():+.3f} ± {1.96 * gain.std() / np.sqrt(len(test)):.3f}"
            figures = [report.precision, *(one.f1 for one in report.classes.values())]
            cells = [f"{figure:.3f}" for figure in figures]
            rows.append([recipe.label, *cells, with_margin(report), paired, figure])
    print(f"Training {len(data.examples)}, validation {len(data.validation)}, test {len(test)}.")
    print_table(["", "Precision", *RELATIONS, "Micro-F1", "Against ASIM", "Published"], rows)


def open_trainer(bench: Workbench) -> closing[Trainer]:
    return trainer_in(bench.app, "benchmarks", bench.app.models.encoding(), REPORTER)


def four_classes(bench: Workbench) -> tuple[TrainingData, list[Example]]:
    """Balanced pairs from before the reported period, and from within it."""
    labels, since = bench.load(SITE), REPORTED_FROM[SITE]
    earlier = Labels(bench.app.database, SITE, since)
    known = site_examples(bench.app.reader(SITE), earlier, earlier.graph.balanced(0))
    tested = site_examples(bench.app.reader(SITE), labels, labels.graph.balanced(0, since))
    return TrainingData.latest_validating(known, len(RELATIONS)), tested


def published_split(folder: Path, name: str) -> tuple[TrainingData, list[Example]]:
    training, test = (read_pairs(folder / f"{name}-{part}.tsv") for part in ("train", "test"))
    return TrainingData.divided(training.examples, 2, seed=0), test.examples


def with_margin(report: PairReport) -> str:
    return f"{report.accuracy:.4f} ± {report.margin:.3f}"


def split_by_original(
    data: TrainingData, test: Sequence[Example]
) -> tuple[TrainingData, list[Example]]:
    """The same pairs, divided so that no first question is in two parts. Each part is balanced."""
    everything, groups = [*data.examples, *data.validation, *test], defaultdict(list)
    for example in everything:
        groups[example.texts[1]].append(example)
    chance, parts = random.Random(0), [list[Example]() for _ in range(3)]
    sizes = [len(data.examples), len(data.validation), len(test)]
    for _, group in sorted(groups.items()):
        chance.choices(parts, sizes)[0].extend(group)
    training, validation, tested = (
        [one for row in zip(*shuffled_classes(part, 0), strict=False) for one in row]
        for part in parts
    )
    return TrainingData(training, validation, 2), tested


def memory_accuracy(data: TrainingData, test: Sequence[Example]) -> float:
    """Says `duplicate` when the first question was an original in training."""
    originals = {e.texts[1] for e in (*data.examples, *data.validation) if e.label == DUPLICATE}
    return float(np.mean([(e.texts[1] in originals) == (e.label == DUPLICATE) for e in test]))


def cosine_accuracy(embedder: Embedder, data: TrainingData, test: Sequence[Example]) -> float:
    """A logistic regression on the cosine of the encoder's mean token states."""

    def table(examples: Sequence[Example]) -> tuple[NDArray[np.float64], list[int]]:
        sides = (embedder.token_states(one.texts, MAX_TOKENS) for one in examples)
        cosines = [[1 - cosine(x.mean(0, float), y.mean(0, float))] for x, y in sides]
        return np.array(cosines), [one.label for one in examples]

    known = random.Random(0).sample(data.examples, min(6000, len(data.examples)))
    return float(LogisticRegression(C=100, max_iter=1000).fit(*table(known)).score(*table(test)))


if __name__ == "__main__":
    commands()
