"""Fits a version: its ranker and classifier on earlier questions, its final stage on later ones."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from bot.app import App
from bot.domain import Span, date_text
from bot.errors import UserError
from bot.reporting import Reporter
from bot.training import examples
from bot.training.classifying import fit_classifier, site_examples
from bot.training.labels import Labels
from bot.training.site_pairs import FIELDS
from models.asim.model import MAX_TOKENS, AsimModel
from models.calibration import Calibration, Observed
from models.classifier import Example
from models.kinds import ASIM, Recipe
from models.manifest import Encoding, Manifest
from models.pairs import DUPLICATE, RELATIONS
from models.ranker import Ranker
from models.training.trainer import Chosen, Trainer
from models.version import ModelVersion

FEWEST_DUPLICATES = 30
_HELD_OUT_SHARE = 0.25
_MOST_HELD_OUT = 1000
# Duplicates are the rarest class, and the others teach little beyond this many for each.
_PAIRS_PER_DUPLICATE = 4
_FEWEST_PAIRS = 300


@dataclass(frozen=True)
class Learned:
    encoding: Encoding
    ranker: Ranker
    chosen: Chosen
    # For each site, the time before which it was learned from.
    until: dict[str, int]


def held_out_period(labels: Labels, until: int) -> Span:
    dates = labels.duplicate_dates()
    count = min(_MOST_HELD_OUT, int(len(dates) * _HELD_OUT_SHARE))
    return Span(dates[-count], min(until, max(labels.asked.values()) + 1))


def fit_site(
    app: App,
    trainer: Trainer,
    recipes: Sequence[Recipe],
    encoding: Encoding,
    labels: Labels,
    until: int,
    reporter: Reporter,
) -> ModelVersion:
    """Starts from the shipped version, unless that would bring in the site's later data."""
    site, period = labels.site, held_out_period(labels, until)
    shipped = app.models.manifest(site, None)
    can_start_from_shipped = (
        not recipes[0].from_scratch
        and shipped.encoding == encoding
        and shipped.learned_from.get(site, 0) <= period.since
        and shipped.fitted_on.get(site, 0) <= until
    )
    base = app.models.load(site, None) if can_start_from_shipped else None
    learned = learn(app, trainer, recipes, encoding, {site: period.since}, base, reporter)
    observed = observe(app, learned, labels, period, reporter)
    model, start = learned.chosen.model, base.calibration if base else None
    if start and (learned.chosen.recipe.kind, model.classes) != (ASIM, len(RELATIONS)):
        start = start.without_asim()
    calibration = Calibration.fit(observed, start)
    manifest = describe(
        app,
        app.models.new_name(site),
        learned,
        {site: period.until},
        figures(observed, calibration, labels, period),
    )
    inherited = base.manifest if base else manifest
    manifest = replace(
        manifest,
        fitted_on=inherited.fitted_on | manifest.fitted_on,
        learned_from=inherited.learned_from | manifest.learned_from,
        calibrated_for=site if manifest.figures["duplicates"] >= FEWEST_DUPLICATES else None,
        replaces=app.models.serving(site),
    )
    return ModelVersion(manifest, model, learned.ranker, calibration)


def learn(
    app: App,
    trainer: Trainer,
    recipes: Sequence[Recipe],
    encoding: Encoding,
    until: Mapping[str, int],
    base: ModelVersion | None,
    reporter: Reporter,
) -> Learned:
    settings = app.settings.training
    every = [Labels(app.database, site, date) for site, date in until.items()]
    for labels in every:
        if not labels.originals:
            raise UserError(f"{labels.site} has no closures that are early enough to learn from.")
    lists = [
        examples.candidate_lists(
            app.searcher(labels.site, encoding), labels, settings.seed, len(every) > 1, reporter
        )
        for labels in every
    ]
    ranked = [one.ranked for site_lists in lists for one in site_lists]
    ranker = Ranker.fit(ranked, settings.seed, base.ranker if base else None)

    pairs: list[Example] = []
    for labels, site_lists in zip(every, lists, strict=True):
        useful = max(_FEWEST_PAIRS, _PAIRS_PER_DUPLICATE * len(labels.graph.linked(DUPLICATE)))
        linked = labels.graph.sample(min(useful, settings.pairs_per_class), settings.seed)
        retrieved = examples.retrieved_pairs(labels, site_lists, ranker, settings.seed)
        pairs += site_examples(app, labels, linked, retrieved)
    asim = base.asim if base else None
    chosen = fit_classifier(app, trainer, recipes, pairs, until, asim, reporter)
    return Learned(encoding, ranker, chosen, dict(until))


def observe(
    app: App, learned: Learned, labels: Labels, period: Span, reporter: Reporter
) -> list[Observed]:
    searcher, seed = app.searcher(labels.site, learned.encoding), app.settings.training.seed
    classifier = learned.chosen.model.classifier(lambda: searcher.encoder)
    return examples.held_out(
        searcher, labels, period, learned.ranker, classifier, FIELDS, seed, reporter
    )


def describe(
    app: App, name: str, learned: Learned, until: dict[str, int], measured: dict[str, Any]
) -> Manifest:
    model, scores = learned.chosen.model, learned.chosen.scores
    return Manifest(
        name=name,
        encoder=learned.encoding.encoder,
        preparation=learned.encoding.preparation,
        fields=FIELDS,
        max_tokens=MAX_TOKENS,
        asim_shape=asdict(model.asim.shape) if isinstance(model, AsimModel) else {},
        fitted_on=learned.until | until,
        learned_from=learned.until,
        calibrated_for=None,
        replaces=None,
        figures=measured | ({"rivals": scores} if scores else {}),
        recipe=asdict(learned.chosen.recipe),
    )


def figures(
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
