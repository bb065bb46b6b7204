"""Fits any kind of model in a folder that lets an interrupted run go on."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from models.classifiers.classifier import Example
from models.classifiers.kinds import Recipe
from models.classifiers.monitor import Progress
from models.classifiers.pair_model import Embedder, Job, PairModel, model_class
from models.classifiers.parts import Parts
from models.evaluation.pair_report import PairReport, decisions
from models.files import whole_folder
from models.training.data import TrainingData
from models.training.states import StoredStates

if TYPE_CHECKING:
    from models.classifiers.words.vectors import WordVectors


@dataclass(frozen=True)
class Chosen:
    recipe: Recipe
    model: PairModel
    # Each rival's figure on validation, where there were rivals.
    scores: dict[str, float] = field(default_factory=dict)


class Trainer:
    """What it has finished stays in `folder`, named by its data and recipe, and is not redone."""

    def __init__(
        self,
        folder: Path,
        device: str,
        progress: Progress,
        encoder_name: str,
        encoder: Callable[[], Embedder],
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._device, self.progress = folder, device, progress
        self._encoder_name = encoder_name
        self._states = StoredStates(encoder, encoder_name, folder / "states.db")

    def embedder(self) -> Embedder:
        return self._states

    def close(self) -> None:
        self._states.close()

    def fit(self, recipe: Recipe, data: TrainingData, base: PairModel | None = None) -> PairModel:
        vectors_changed = recipe.vectors and Path(recipe.vectors).stat().st_mtime_ns
        inputs = recipe, data.fingerprint, self._encoder_name, vectors_changed, bool(base)
        digest = hashlib.blake2b(repr(inputs).encode(), digest_size=8).hexdigest()
        fitted, kind = self._folder / f"{recipe.kind}-{digest}", model_class(recipe.kind)
        if fitted.exists():
            self.progress.say(f"Resuming with the {recipe.label} that was already trained.")
        else:
            job = Job(
                recipe,
                data.examples,
                data.validation,
                data.classes,
                fitted.with_suffix(".checkpoint"),
                self._device,
                self.progress,
                self.embedder,
                cache(partial(self._word_vectors, recipe, data)),
                base,
                for_site=bool(data.site_text),
            )
            parts = kind.fit(job).parts()
            with whole_folder(fitted) as folder:
                parts.save(folder)
            job.checkpoint.unlink(missing_ok=True)
        return kind.from_parts(Parts.load(fitted), self._device)

    def choose(
        self, recipes: Sequence[Recipe], data: TrainingData, base: PairModel | None
    ) -> Chosen:
        """The recipe whose model is most accurate on validation. The earlier one wins a tie."""
        if len(recipes) == 1:
            return Chosen(recipes[0], self.fit(recipes[0], data, base))
        scores: dict[str, float] = {}
        for recipe in recipes:
            model = self.fit(recipe, data, base)
            figure = self.report(model, data.validation, data.classes).accuracy
            self.progress.say(f"{recipe.label} scores {figure:.4f} on validation.")
            if figure > max(scores.values(), default=-1):
                best = Chosen(recipe, model, scores)
            scores[recipe.label] = figure
        return best

    def report(self, model: PairModel, examples: Sequence[Example], classes: int) -> PairReport:
        with self.progress.task(f"Classing {len(examples):,} pairs", len(examples)) as advance:
            said = decisions(model, self.embedder, examples, classes, advance)
        return PairReport.of(examples, said, classes)

    def _word_vectors(self, recipe: Recipe, data: TrainingData) -> "WordVectors":
        from models.classifiers.words.glove import train_glove
        from models.classifiers.words.vectors import WordVectors, read_vectors

        if recipe.vectors:
            return read_vectors(Path(recipe.vectors))
        learned = self._folder / f"glove-{data.fingerprint}-{recipe.seed}"
        if not learned.exists():
            vectors = train_glove(data.corpus(), recipe.seed, self.progress)
            with whole_folder(learned) as folder:
                vectors.added_to(Parts({}, {})).save(folder)
        return WordVectors.taken_from(Parts.load(learned))
