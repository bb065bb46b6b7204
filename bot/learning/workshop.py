"""Where and how a classifier is trained for the bot, whatever its data."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from bot.matching.engine import Engine
from bot.reporting import Reporter
from models.asim.network import Asim
from models.devices import pick_device
from models.kinds import ASIM, SVM, Recipe
from models.manifest import SHIPPED, Manifest
from models.training.data import TrainingData
from models.training.trainer import Trainer
from models.version import ModelVersion

# Beyond this the SVM takes hours, so it is trained only when it is asked for alone.
_MOST_FOR_A_RIVAL_SVM = 30_000


def trainer_in(engine: Engine, name: str, reporter: Reporter) -> closing[Trainer]:
    folder, encoder = engine.data / "training" / name, engine.settings.model.encoder
    return closing(Trainer(folder, engine.device(), reporter, encoder, engine.encoder))


@contextmanager
def resumable(engine: Engine, name: str, reporter: Reporter) -> Iterator[Trainer]:
    """The checkpoints stay until the block has ended well. The caller holds a lock on `name`."""
    with trainer_in(engine, name, reporter) as trainer:
        yield trainer
    # Moved aside first, since a later run would trust a folder that was half removed.
    folder, spent = (engine.data / "training" / one for one in (name, f".{name}"))
    shutil.rmtree(spent, ignore_errors=True)
    shutil.rmtree(folder.rename(spent))


def shipped_asim(engine: Engine) -> Asim | None:
    """None under another encoder, whose states it can't read."""
    if Manifest.load(SHIPPED).encoder != engine.settings.model.encoder:
        return None
    return ModelVersion.load(SHIPPED, pick_device("cpu")).asim


def with_settings(engine: Engine, recipe: Recipe) -> Recipe:
    settings = engine.settings.training
    epochs = recipe.epochs or (settings.epochs if recipe.kind == ASIM else None)
    return replace(recipe, epochs=epochs, seed=settings.seed)


def rivals(
    engine: Engine, recipes: Sequence[Recipe], data: TrainingData, reporter: Reporter
) -> list[Recipe]:
    kept = [r for r in recipes if r.kind != SVM or len(data.examples) <= _MOST_FOR_A_RIVAL_SVM]
    if kept and len(kept) < len(recipes):
        reporter.say(f"The SVM is left out: it is too slow on {len(data.examples):,} pairs.")
    return [with_settings(engine, recipe) for recipe in kept or recipes]
