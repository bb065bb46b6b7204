"""The pair files of Rodrigues et al. (2017), in the folder PAIRS."""

from pathlib import Path

from models.classifiers.classifier import Example
from models.evaluation.pair_report import PairReport
from models.pair_files.reading import read_pairs
from models.training.data import TrainingData


def published_split(folder: Path, name: str) -> tuple[TrainingData, list[Example]]:
    training, test = (read_pairs(folder / f"{name}-{part}.tsv") for part in ("train", "test"))
    return TrainingData.divided(training.examples, 2, seed=0), test.examples


def with_margin(report: PairReport) -> str:
    return f"{report.accuracy:.4f} ± {report.margin:.3f}"
