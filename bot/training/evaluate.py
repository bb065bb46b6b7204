"""Measures a model version on a period of a site, beside the baselines."""

from collections.abc import Collection
from dataclasses import dataclass

from bot.app import App
from bot.domain import END_OF_TIME, Span, date_text
from bot.errors import UserError
from bot.jobs.embed import index_site
from bot.jobs.workers import ThisProcess
from bot.reporting import Reporter
from bot.training.bm25 import Bm25
from bot.training.labels import Labels
from bot.training.replay import PRODUCT, replay
from models import metrics
from models.metrics import Band, Estimate, Flagging, Outcome
from models.version import ModelVersion

RANKS = (1, 5, 10)
SHARES = (0.01, 0.02, 0.05, 0.1)
_WANTED_PRECISIONS = (0.2, 0.3, 0.4, 0.5, 0.6)


@dataclass(frozen=True)
class SystemFigures:
    recall: dict[int, Estimate]
    # By the share of all questions that is flagged.
    flagging: dict[float, Flagging]


@dataclass(frozen=True)
class Evaluation:
    site: str
    model: str
    questions: int
    duplicates: int
    warning: str | None
    systems: dict[str, SystemFigures]
    # The product's, by the setting `flagging.precision`, and with the settings as they are.
    wanted_precision: dict[float, Flagging]
    as_configured: Flagging | None
    calibration: list[Band]


def evaluate(
    app: App,
    site: str,
    model: str | None,
    period: Span,
    reporter: Reporter,
    tags: Collection[str] = (),
    others: int | None = None,
) -> tuple[Evaluation, dict[str, list[Outcome]]]:
    # Verdicts are left out: they are given mostly on the bot's own suggestions.
    labels = Labels(app.database, site, END_OF_TIME, verdicts=False)
    cases = labels.cases(period, others, app.settings.training.seed, tags)
    duplicates = sum(id_ in labels.originals for id_ in cases.ids)
    if not duplicates:
        raise UserError(
            f"No stored question of {site} in that period was closed as a duplicate. "
            "Give an earlier --since, or import a dump with PostLinks.xml."
        )
    version = app.models.load(site, model)
    if warning := _leak_warning(version, site, period) or _gap_warning(labels, period):
        reporter.say(warning)
    index_site(app, site, reporter, ThisProcess(app, site, version.manifest.encoding))
    searchable = labels.cases(Span(0, period.until), None, 0).batches()
    bm25 = Bm25(case.question for batch in searchable for case in batch)
    with reporter.task(f"Replaying {len(cases):,} questions", len(cases)) as advance:
        outcomes = replay(app.matcher_for(site, version), cases.batches(), advance, bm25)

    product, has_others = outcomes[PRODUCT], len(cases) > duplicates

    def at_precision(wanted: float) -> Flagging:
        threshold = version.calibration.threshold_for_precision(wanted)
        passing = [one for one in product if one.flaggable and one.score >= threshold]
        return metrics.flagging(product, passing)

    # Among duplicates alone, precision would mean nothing.
    shares, precisions = (SHARES, _WANTED_PRECISIONS) if has_others else ((), ())
    flagged = [one for one in product if one.flagged]
    evaluation = Evaluation(
        site=site,
        model=version.manifest.name,
        questions=duplicates + cases.others_in_period,
        duplicates=duplicates,
        warning=warning,
        systems={
            system: SystemFigures(
                {k: metrics.recall(found, k) for k in RANKS},
                {share: metrics.flagging_share(found, share) for share in shares},
            )
            for system, found in outcomes.items()
        },
        wanted_precision={wanted: at_precision(wanted) for wanted in precisions},
        as_configured=metrics.flagging(product, flagged) if has_others else None,
        calibration=metrics.calibration(product) if has_others else [],
    )
    return evaluation, outcomes


def _gap_warning(labels: Labels, period: Span) -> str | None:
    if labels.is_complete(period):
        return None
    return (
        "WARNING: only part of this period is stored, and closed questions are fetched first, so "
        "these figures are too good. Import a dump, or run `bot backfill` over the period."
    )


def _leak_warning(version: ModelVersion, site: str, period: Span) -> str | None:
    fitted_until = version.manifest.fitted_on.get(site, 0)
    if fitted_until <= period.since:
        return None
    return (
        f"WARNING: {version.manifest.name} was fitted on {site} up to {date_text(fitted_until)}, "
        "so these figures are too good. Evaluate a later period, or first run "
        f"`bot train --site {site} --until {date_text(period.since)}`."
    )
