"""The bot's ASIM on the papers' pairs and on travel's four classes, beside plain cosine.

python -m benchmarks.asim_on_pairs PAIRS DUMPS WORK
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import cosine_similarity

from benchmarks.published_splits import published_split, with_margin
from benchmarks.workbench import workbench
from bot.cli.printing import print_table
from bot.training.trainers import shipped_classifier
from models.classifiers.asim.model import MAX_TOKENS
from models.classifiers.classifier import Example
from models.classifiers.kinds import Recipe
from models.classifiers.pair_model import Embedder
from models.pairs import DUPLICATE
from models.training.data import TrainingData, shuffled_classes


def main(pairs: Path, dumps: Path, work: Path) -> None:
    rows = []
    with workbench(dumps, work) as bench, bench.trainer() as trainer:
        ask_ubuntu, travel = (
            published_split(pairs, "askubuntu-titles"),
            bench.four_classes("travel"),
        )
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


def split_by_original(
    data: TrainingData, test: Sequence[Example]
) -> tuple[TrainingData, list[Example]]:
    """The same pairs, divided so that no first question is in two parts. Each part is balanced."""
    everything, groups = [*data.examples, *data.validation, *test], defaultdict(list)
    for example in everything:
        groups[example.texts[1]].append(example)
    chance, parts = random.Random(0), [list[Example]() for _ in range(3)]
    for _, group in sorted(groups.items()):
        chance.choices(parts, [len(data.examples), len(data.validation), len(test)])[0].extend(
            group
        )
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
        cosines = [[float(cosine_similarity(x.mean(0), y.mean(0), dim=0))] for x, y in sides]
        return np.array(cosines), [one.label for one in examples]

    known = random.Random(0).sample(data.examples, min(6000, len(data.examples)))
    return float(LogisticRegression(C=100, max_iter=1000).fit(*table(known)).score(*table(test)))


if __name__ == "__main__":
    typer.run(main)
