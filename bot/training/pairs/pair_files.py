"""Trains and evaluates models on files of labelled pairs."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bot.app import App
from bot.errors import UserError
from bot.reporting import Reporter
from bot.training.trainers import recipes_to_try, resumable, shipped_classifier
from bot.wording import counted
from models.classifiers.classifier import Example
from models.classifiers.kinds import Recipe
from models.evaluation.pair_report import PairReport, decisions
from models.files import whole_folder
from models.manifest import PairRecord
from models.training.data import TrainingData
from models.training.pair_files import PairFile, read_pairs

_SEEN = "seen.npy"
# Published splits share a few pairs by accident.
_TOLERATED_OVERLAP = 0.02


@dataclass(frozen=True)
class PairEvaluation:
    model: str
    kind: str
    report: PairReport
    warning: str | None


def read(file: Path, reporter: Reporter) -> PairFile:
    found = read_pairs(file)
    if skipped := found.skipped:
        more = f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        lines = ", ".join(map(str, skipped[:5]))
        reporter.say(f"{file}: a question is empty on line {lines}{more}. Left out.")
    return found


def apart_from(
    examples: Sequence[Example], held_out: Sequence[Example], reporter: Reporter
) -> list[Example]:
    is_held_out = np.isin(_digests(examples), _digests(held_out))
    if count := is_held_out.sum():
        reporter.say(f"Training leaves out {counted(count, 'pair')} that both files hold.")
    return [one for one, held in zip(examples, is_held_out, strict=True) if not held]


def train(
    app: App,
    recipes: Sequence[Recipe],
    file: Path,
    validation: Path | None,
    reporter: Reporter,
) -> tuple[PairRecord, PairReport | None]:
    pairs = read(file, reporter)
    classes = 2 if all(recipe.classes == 2 for recipe in recipes) else pairs.classes
    if validation:
        held_out = read(validation, reporter).examples
        data = TrainingData(apart_from(pairs.examples, held_out, reporter), held_out, classes)
    else:
        data = TrainingData.divided(pairs.examples, classes, app.settings.training.seed)
    if len(recipes) > 1 and not data.validation:
        raise UserError(f"{file} has too few pairs to choose between models. Name one.")
    if pairs.classes == 2 and any(recipe.classes == 4 for recipe in recipes):
        raise UserError(f"{file} has no direct or indirect pairs. Leave out --classes 4.")
    encoding = app.models.encoding()
    parts = (part for recipe in recipes for part in (recipe.kind, *recipe.without))
    run = f"pairs-{data.fingerprint}-{'-'.join(parts)}"
    refusal = f"That model is already being trained on {file}. Wait for that to end."
    with resumable(app, run, encoding, reporter, refusal) as trainer:
        recipes = recipes_to_try(app, recipes, data, reporter)
        chosen = trainer.choose(recipes, data, shipped_classifier(encoding))
        report = None
        if data.validation:
            report = trainer.report(chosen.model, data.validation, data.classes)
        folder = app.models.new_pair_folder(chosen.recipe.kind)
        record = PairRecord(
            name=folder.name,
            recipe=asdict(chosen.recipe),
            encoder=encoding.encoder,
            trained_at=time.time(),
            file=str(file.resolve()),
            pairs=len(data.examples),
            validation=asdict(report) if report else None,
            rivals=chosen.scores,
            tuning=encoding.tuning,
        )
        with whole_folder(folder) as unfinished:
            chosen.model.parts().save(unfinished)
            np.save(unfinished / _SEEN, _digests([*data.examples, *data.validation]))
            record.save(unfinished)
    return record, report


def evaluate(app: App, given: str | None, file: Path, reporter: Reporter) -> PairEvaluation:
    pairs = read(file, reporter)
    stored, examples, warning = app.models.load_classifier(given), pairs.examples, None
    if not stored.folder:
        examples = [*map(_as_when_asked, examples)]
    elif (seen := np.isin(_digests(examples), np.load(stored.folder / _SEEN)).mean()) > (
        _TOLERATED_OVERLAP
    ):
        warning = (
            f"WARNING: {stored.name} was trained or validated on {seen:.0%} of these pairs, so "
            "these figures are too good. Evaluate on a file that it has not seen."
        )
        reporter.say(warning)
    encoder = partial(app.models.encoder, stored.encoding)
    with reporter.task(f"Classing {counted(len(examples), 'pair')}", len(examples)) as advance:
        said = decisions(stored.model, encoder, examples, pairs.classes, advance)
    report = PairReport.of(examples, said, pairs.classes)
    return PairEvaluation(stored.name, stored.kind, report, warning)


def _as_when_asked(example: Example) -> Example:
    """A site's classifier has never met a newer question that has answers."""
    newer, older = example.texts
    return replace(example, texts=("\n".join(newer.split("\n")[:2]), older))


def _digests(examples: Iterable[Example]) -> NDArray[np.bytes_]:
    either_way = ("\0".join(sorted(example.texts)).encode() for example in examples)
    return np.array([hashlib.blake2b(pair, digest_size=8).digest() for pair in either_way])
