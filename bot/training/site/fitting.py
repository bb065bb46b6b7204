"""Fits a version: its ranker and ASIM on earlier questions, its final stage on later ones."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bot.app import App
from bot.domain import Span, date_text
from bot.errors import UserError
from bot.matching.query import Query
from bot.matching.scoring import score
from bot.reporting import Reporter
from bot.training.site.candidate_lists import candidate_lists
from bot.training.site.labels import Labels
from bot.training.site.site_pairs import (
    FIELDS,
    as_judged,
    retrieved_pairs,
    site_examples,
    site_text,
)
from bot.training.trainers import with_settings
from models.classifiers.kinds import Recipe
from models.manifest import Encoding, Manifest
from models.pairs import DUPLICATE, RELATIONS
from models.ranking.calibration import Calibration, Observed
from models.ranking.judgement import Judgement
from models.ranking.ranker import Ranker
from models.training.data import TrainingData
from models.training.trainer import Chosen, Trainer
from models.version import ModelVersion

FEWEST_DUPLICATES = 30
_HELD_OUT_SHARE = 0.25
_MOST_HELD_OUT, _HELD_OUT_OTHERS = 1000, 2500
# Duplicates are the rarest class, and the others teach little beyond this many for each.
_PAIRS_PER_DUPLICATE = 4
_FEWEST_PAIRS = 300


@dataclass(frozen=True)
class FittedModels:
    encoding: Encoding
    ranker: Ranker
    classifier: Chosen
    # For each site, the time before which it was learned from.
    until: dict[str, int]
    fields: list[str]


def held_out_period(labels: Labels, until: int) -> Span:
    dates = labels.duplicate_dates()
    count = min(_MOST_HELD_OUT, int(len(dates) * _HELD_OUT_SHARE))
    return Span(dates[-count], min(until, max(labels.asked.values()) + 1))


def fit_version(
    app: App,
    trainer: Trainer,
    recipe: Recipe,
    encoding: Encoding,
    labels: Labels,
    until: int,
    reporter: Reporter,
) -> ModelVersion:
    """Starts from the shipped version, unless that would bring in the site's later data."""
    site, period = labels.site, held_out_period(labels, until)
    shipped = app.models.manifest(site, None)
    can_start_from_shipped = (
        not recipe.from_scratch
        and shipped.encoding == encoding
        and shipped.learned_from.get(site, 0) <= period.since
        and shipped.fitted_on.get(site, 0) <= until
    )
    base = app.models.load(site, None) if can_start_from_shipped else None
    fitted = _fit_models(app, trainer, recipe, encoding, site, period.since, base, reporter)
    start, judgement = (base.calibration, base.judgement) if base else (None, None)
    observed = score_held_out(app, fitted, judgement, labels, period, reporter)
    calibration = Calibration.fit(observed, start)
    manifest = make_manifest(
        app.models.new_name(site),
        fitted,
        {site: period.until},
        held_out_figures(observed, calibration, labels, period),
    )
    inherited = base.manifest if base else manifest
    manifest = replace(
        manifest,
        fitted_on=inherited.fitted_on | manifest.fitted_on,
        learned_from=inherited.learned_from | manifest.learned_from,
        calibrated_for=site if manifest.figures["duplicates"] >= FEWEST_DUPLICATES else None,
        replaces=app.models.serving(site),
        judges=judgement is not None,
    )
    return ModelVersion(manifest, fitted.classifier.model, fitted.ranker, calibration, judgement)


def _fit_models(
    app: App,
    trainer: Trainer,
    recipe: Recipe,
    encoding: Encoding,
    site: str,
    until: int,
    base: ModelVersion | None,
    reporter: Reporter,
) -> FittedModels:
    settings = app.settings.training
    labels = Labels.latest(app.database, site, until, settings.pairs_per_class, verdicts=True)
    if not labels.originals:
        raise UserError(f"{site} has no closures that are early enough to learn from.")
    reader = app.reader(site, encoding)
    lists = candidate_lists(reader, labels, settings.seed, reporter)
    ranker = Ranker.fit([one.ranked for one in lists], settings.seed, base.ranker if base else None)

    useful = max(_FEWEST_PAIRS, _PAIRS_PER_DUPLICATE * len(labels.graph.linked(DUPLICATE)))
    linked = labels.graph.sample(min(useful, settings.pairs_per_class), settings.seed)
    retrieved = retrieved_pairs(labels, lists, ranker, settings.seed)
    fields = base.manifest.fields if base else FIELDS
    pairs = site_examples(reader, labels, linked, retrieved, fields)
    if base and base.judgement:
        pairs = as_judged(pairs, base.classifier(trainer.embedder()), reporter)
    # None validate. ASIM's penalty keeps it from overfitting, and it needs the latest pairs most.
    data = TrainingData(pairs, [], len(RELATIONS), partial(site_text, app.database, site, until))
    asim = trainer.fit(with_settings(app, recipe), data, base.model if base else None)
    return FittedModels(encoding, ranker, Chosen(recipe, asim), {site: until}, fields)


def score_held_out(
    app: App,
    fitted: FittedModels,
    judgement: Judgement | None,
    labels: Labels,
    period: Span,
    reporter: Reporter,
) -> list[Observed]:
    """The two models' outputs for questions that are later than any they trained on."""
    reader, seed = app.reader(labels.site, fitted.encoding), app.settings.training.seed
    classifier = fitted.classifier.model.classifier(lambda: reader.encoder)
    cases, observed = labels.cases(period, _HELD_OUT_OTHERS, seed), []
    with reporter.task(f"Scoring the held-out questions of {labels.site}", len(cases)) as advance:
        for batch in cases.batches():
            queries = [Query.replayed(case.question) for case in batch]
            scored = score(reader, fitted.ranker, classifier, fitted.fields, queries)
            for case, one in zip(batch, scored, strict=True):
                if one.shortlist:
                    is_original = np.isin(one.shortlist.target, list(case.originals))
                    scores = one.scores_after(judgement)
                    observed.append(Observed(scores, one.relations, is_original, case.weight))
            advance(len(batch))
    return observed


def make_manifest(
    name: str, fitted: FittedModels, until: dict[str, int], measured: dict[str, Any]
) -> Manifest:
    return Manifest(
        name=name,
        encoder=fitted.encoding.encoder,
        preparation=fitted.encoding.preparation,
        tuning=fitted.encoding.tuning,
        fields=fitted.fields,
        fitted_on=fitted.until | until,
        learned_from=fitted.until,
        calibrated_for=None,
        replaces=None,
        figures=measured,
        recipe=asdict(fitted.classifier.recipe),
    )


def held_out_figures(
    observed: Sequence[Observed], calibration: Calibration, labels: Labels, period: Span
) -> dict[str, Any]:
    """Recall on the period that only the final stage's six weights were fitted on."""
    duplicates = sum(date >= period.since for date in labels.duplicate_dates())
    hits = [
        one.is_original[np.argsort(-calibration.confidences(one.scores, one.relations))]
        for one in observed
    ]
    recall = {k: sum(bool(hit[:k].any()) for hit in hits) / duplicates for k in (1, 5, 10)}
    return {
        "site": labels.site,
        "held_out": [date_text(period.since), date_text(period.until)],
        "duplicates": duplicates,
        "recall": {str(k): round(value, 3) for k, value in recall.items()},
    }
