"""Learning curves: each model's figures on growing, balanced subsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from models.classifiers.classifier import Example
from models.classifiers.kinds import Recipe
from models.classifiers.pair_model import PairModel
from models.errors import BadInput
from models.evaluation.pair_report import PairReport
from models.training.data import TrainingData, shuffled_classes
from models.training.trainer import Trainer

SMALLEST_SIZE = 40
_TESTING_ONE_IN = 5


@dataclass(frozen=True)
class Subset:
    size: int
    data: TrainingData
    test: Sequence[Example]


@dataclass(frozen=True)
class Point:
    model: str
    size: int
    report: PairReport


def subsets(
    examples: Sequence[Example],
    classes: int,
    sizes: Sequence[int],
    seed: int,
    test: Sequence[Example] = (),
) -> list[Subset]:
    """Each holds the smaller ones. Without `test`, a fifth of each is its test, as in Saedi et al.

    Without `sizes`, they are an eighth, a quarter, half and all of the balanced pairs.
    """
    groups = shuffled_classes(examples, seed)
    most = min(map(len, groups)) * len(groups)
    sizes = sizes or [most // by for by in (8, 4, 2) if most // by >= SMALLEST_SIZE] + [most]
    if not SMALLEST_SIZE <= min(sizes) <= max(sizes) <= most:
        raise BadInput(
            f"A size must be at least {SMALLEST_SIZE}, and with its classes balanced the data has "
            f"{most:,} pairs. Give other sizes, or more pairs."
        )
    found = []
    for size in sorted(set(sizes)):
        training, own_test = list[Example](), list[Example]()
        for place, row in zip(range(size // len(groups)), zip(*groups, strict=False), strict=False):
            (training if test or place % _TESTING_ONE_IN else own_test).extend(row)
        found.append(Subset(size, TrainingData.divided(training, classes, seed), test or own_test))
    return found


def points(
    trainer: Trainer, recipes: Sequence[Recipe], subset: Subset, base: PairModel | None
) -> Iterator[Point]:
    for recipe in recipes:
        model = trainer.fit(recipe, subset.data, base)
        report = trainer.report(model, subset.test, subset.data.classes)
        trainer.progress.say(f"{recipe.label} at {subset.size:,} pairs: {report.accuracy:.4f}")
        yield Point(recipe.label, subset.size, report)
