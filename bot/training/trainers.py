"""Where and how a classifier is trained for the bot, whatever its data."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from bot.app import App
from bot.reporting import Reporter
from models.asim.network import Asim
from models.devices import pick_device
from models.kinds import ASIM, SVM, Recipe
from models.manifest import SHIPPED, Encoding, Manifest
from models.training.data import TrainingData
from models.training.trainer import Trainer
from models.version import ModelVersion

# Beyond this the SVM takes hours, so it is trained only when it is asked for alone.
_MOST_FOR_A_RIVAL_SVM = 30_000


def trainer_in(app: App, name: str, encoding: Encoding, reporter: Reporter) -> closing[Trainer]:
    folder, encoder = app.data / "training" / name, partial(app.models.encoder, encoding)
    return closing(Trainer(folder, app.models.device(), reporter, encoding.encoder, encoder))


@contextmanager
def resumable(app: App, name: str, encoding: Encoding, reporter: Reporter) -> Iterator[Trainer]:
    """The checkpoints stay until the block has ended well. The caller holds a lock on `name`."""
    with trainer_in(app, name, encoding, reporter) as trainer:
        yield trainer
    # Moved aside first, since a later run would trust a folder that was half removed.
    folder, spent = (app.data / "training" / one for one in (name, f".{name}"))
    shutil.rmtree(spent, ignore_errors=True)
    shutil.rmtree(folder.rename(spent))


def shipped_asim(app: App, encoding: Encoding) -> Asim | None:
    """None under another encoder, whose states it can't read."""
    if Manifest.load(SHIPPED).encoding != encoding:
        return None
    return ModelVersion.load(SHIPPED, pick_device("cpu")).asim


def with_settings(app: App, recipe: Recipe) -> Recipe:
    settings = app.settings.training
    epochs = recipe.epochs or (settings.epochs if recipe.kind == ASIM else None)
    return replace(recipe, epochs=epochs, seed=settings.seed)


def rivals(
    app: App, recipes: Sequence[Recipe], data: TrainingData, reporter: Reporter
) -> list[Recipe]:
    kept = [r for r in recipes if r.kind != SVM or len(data.examples) <= _MOST_FOR_A_RIVAL_SVM]
    if kept and len(kept) < len(recipes):
        reporter.say(f"The SVM is left out: it is too slow on {len(data.examples):,} pairs.")
    return [with_settings(app, recipe) for recipe in kept or recipes]
