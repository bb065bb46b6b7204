"""Where and how a classifier is trained for the bot, whatever its data."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from bot.app import App
from bot.jobs.locks import only_one
from bot.reporting import Reporter
from bot.wording import counted
from models.classifiers.kinds import Recipe
from models.classifiers.pair_model import PairModel, model_class
from models.devices import CPU
from models.manifest import SHIPPED, Encoding, Manifest
from models.training.data import TrainingData
from models.training.trainer import Trainer
from models.version import ModelVersion


def trainer_in(app: App, name: str, encoding: Encoding, reporter: Reporter) -> closing[Trainer]:
    folder, encoder = app.data / "training" / name, partial(app.models.encoder, encoding)
    return closing(Trainer(folder, app.models.device(), reporter, encoding.reader, encoder))


@contextmanager
def resumable(
    app: App, name: str, encoding: Encoding, reporter: Reporter, refusal: str
) -> Iterator[Trainer]:
    """The checkpoints stay until the block has ended well. A second run of `name` is refused."""
    with only_one(app.data / "locks" / name, refusal):
        with trainer_in(app, name, encoding, reporter) as trainer:
            yield trainer
        # Moved aside first, since a later run would trust a folder that was half removed.
        folder, spent = (app.data / "training" / one for one in (name, f".{name}"))
        shutil.rmtree(spent, ignore_errors=True)
        shutil.rmtree(folder.rename(spent))


def shipped_classifier(encoding: Encoding) -> PairModel | None:
    """To start training from. None under another encoding, whose states it can't read."""
    if Manifest.load(SHIPPED).encoding != encoding:
        return None
    return ModelVersion.load(SHIPPED, CPU).model


def recipes_to_try(
    app: App, recipes: Sequence[Recipe], data: TrainingData, reporter: Reporter
) -> list[Recipe]:
    """Completed from the settings, and without a rival that would be too slow on this data."""
    pairs = len(data.examples)
    slow = [one for one in recipes if pairs > model_class(one.kind).most_pairs_among_rivals]
    if len(slow) < len(recipes):
        for recipe in slow:
            reporter.say(f"{recipe.label} is left out: it is too slow on {counted(pairs, 'pair')}.")
        recipes = [recipe for recipe in recipes if recipe not in slow]
    return [with_settings(app, recipe) for recipe in recipes]


def with_settings(app: App, recipe: Recipe) -> Recipe:
    settings = app.settings.training
    usual = settings.epochs if model_class(recipe.kind).follows_epochs_setting else None
    return replace(recipe, epochs=recipe.epochs or usual, seed=settings.seed)
