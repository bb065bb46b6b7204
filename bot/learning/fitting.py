"""Fits a model version: the ranker and ASIM on earlier questions, the final stage on later ones."""

import copy
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from bot.domain import Span, date_text
from bot.errors import UserError
from bot.learning import examples
from bot.learning.labels import Labels
from bot.matching.engine import Engine
from bot.reporting import Reporter
from models.asim import training
from models.asim.network import Asim, Shape
from models.asim.reading import PairClassifier
from models.calibration import Calibration, Observed
from models.manifest import Manifest
from models.pairs import DUPLICATE
from models.ranker import Ranker
from models.text import PREPARATION
from models.version import ModelVersion

FIELDS = ["title", "body", "answers"]
MAX_TOKENS = 128

FEWEST_DUPLICATES = 30
_HELD_OUT_SHARE = 0.25
_MOST_HELD_OUT = 1000
# Duplicates are the rarest class, and the others teach little beyond this many for each.
_PAIRS_PER_DUPLICATE = 4
_FEWEST_PAIRS = 300
# With fewer pairs than this, a trained ASIM is moved more gently.
_PLENTY_OF_PAIRS = 10_000


@dataclass(frozen=True)
class Learned:
    ranker: Ranker
    asim: Asim
    # For each site, the time before which it was learned from.
    until: dict[str, int]


def held_out_period(labels: Labels, until: int) -> Span:
    dates = labels.duplicate_dates()
    count = min(_MOST_HELD_OUT, int(len(dates) * _HELD_OUT_SHARE))
    return Span(dates[-count], min(until, max(labels.asked.values()) + 1))


def fit_site(engine: Engine, labels: Labels, until: int, reporter: Reporter) -> ModelVersion:
    """Starts from the shipped version, unless that would bring in the site's later data."""
    site, period = labels.site, held_out_period(labels, until)
    shipped = engine.versions.manifest(site, None)
    can_start_from_shipped = (
        shipped.encoder == engine.settings.model.encoder
        and shipped.learned_from.get(site, 0) <= period.since
        and shipped.fitted_on.get(site, 0) <= until
    )
    base = engine.load_version(site, None) if can_start_from_shipped else None
    learned = learn(engine, {site: period.since}, base, reporter)
    observed = observe(engine, learned, labels, period, reporter)
    calibration = Calibration.fit(observed, base.calibration if base else None)
    with engine.database.read() as connection:
        replaces = engine.versions.active(connection, site)
    manifest = describe(
        engine,
        f"{site}-{date_text(time.time(), '%Y%m%d-%H%M%S')}",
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
        replaces=replaces,
    )
    return ModelVersion(manifest, learned.asim, learned.ranker, calibration)


def learn(
    engine: Engine, until: Mapping[str, int], base: ModelVersion | None, reporter: Reporter
) -> Learned:
    settings = engine.settings.training
    every = [Labels(engine.database, site, date) for site, date in until.items()]
    for labels in every:
        if not labels.originals:
            raise UserError(f"{labels.site} has no closures that are early enough to learn from.")
    lists = [
        examples.candidate_lists(
            engine.searcher(labels.site), labels, settings.seed, len(every) > 1, reporter
        )
        for labels in every
    ]
    ranked = [one.ranked for site_lists in lists for one in site_lists]
    ranker = Ranker.fit(ranked, settings.seed, base.ranker if base else None)

    pairs: list[training.Example] = []
    for labels, site_lists in zip(every, lists, strict=True):
        searcher = engine.searcher(labels.site)
        useful = max(_FEWEST_PAIRS, _PAIRS_PER_DUPLICATE * len(labels.graph.linked(DUPLICATE)))
        linked = labels.graph.sample(min(useful, settings.pairs_per_class), settings.seed)
        retrieved = examples.retrieved_pairs(labels, site_lists, ranker, settings.seed)
        pairs += examples.asim_examples(searcher, labels, linked, FIELDS, retrieved=False)
        pairs += examples.asim_examples(searcher, labels, retrieved, FIELDS, retrieved=True)
    return Learned(ranker, _train_asim(engine, pairs, base, reporter), dict(until))


def _train_asim(
    engine: Engine, pairs: Sequence[training.Example], base: ModelVersion | None, reporter: Reporter
) -> Asim:
    encoder, settings = engine.encoder(), engine.settings.training
    states: dict[str, torch.Tensor] = {}
    with reporter.task("Reading the pairs", len({t for e in pairs for t in e.texts})) as advance:
        for batch in training.embed_examples(encoder, pairs, MAX_TOKENS):
            states |= batch
            advance(len(batch))
    torch.manual_seed(settings.seed)
    asim = copy.deepcopy(base.asim) if base else Asim(Shape(encoder.width)).to(encoder.device)
    caution = max(1, _PLENTY_OF_PAIRS / len(pairs)) if base else 1
    total = len(pairs) * settings.epochs
    with reporter.task(f"Training ASIM on {len(pairs):,} pairs", total) as advance:
        for count in training.train(asim, pairs, states, settings.epochs, settings.seed, caution):
            advance(count)
    return asim


def observe(
    engine: Engine, learned: Learned, labels: Labels, period: Span, reporter: Reporter
) -> list[Observed]:
    classifier = PairClassifier(learned.asim, engine.encoder(), MAX_TOKENS)
    searcher, seed = engine.searcher(labels.site), engine.settings.training.seed
    return examples.held_out(
        searcher, labels, period, learned.ranker, classifier, FIELDS, seed, reporter
    )


def describe(
    engine: Engine, name: str, learned: Learned, until: dict[str, int], measured: dict[str, Any]
) -> Manifest:
    return Manifest(
        name=name,
        encoder=engine.settings.model.encoder,
        preparation=PREPARATION,
        fields=FIELDS,
        max_tokens=MAX_TOKENS,
        asim_shape=asdict(learned.asim.shape),
        fitted_on=learned.until | until,
        learned_from=learned.until,
        calibrated_for=None,
        replaces=None,
        figures=measured,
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
