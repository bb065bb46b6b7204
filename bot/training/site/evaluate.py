"""Measures a model version on a period of a site, beside the baselines, or on judged pairs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from bot.app import App
from bot.config import FlaggingRule
from bot.domain import END_OF_TIME, Span, date_text
from bot.errors import UserError
from bot.jobs.matching.embed import index_site
from bot.jobs.matching.workers import ThisProcess
from bot.reporting import Reporter
from bot.sites import current_name
from bot.training.site.bm25 import Bm25
from bot.training.site.judged import JudgedPair, read_judged, score_judged
from bot.training.site.labels import Labels
from bot.training.site.replay import PRODUCT, replay
from bot.wording import counted
from models.evaluation import metrics
from models.evaluation.judged_report import JudgedReport
from models.evaluation.metrics import Band, Estimate, Flagging, Outcome
from models.ranking.judgement import Judgement
from models.version import ModelVersion

RANKS = (1, 5, 10)
SHARES = (0.01, 0.02, 0.05, 0.1)
_WANTED_PRECISIONS = (0.2, 0.3, 0.4, 0.5, 0.6)
_WANTED_AGREEMENTS = (0.5, 0.6, 0.7, 0.8, 0.9)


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
    # The setting in force. Under `agreement`, a threshold is on the chance of `duplicate`.
    rule: FlaggingRule
    # Empty unless the version has a judgement.
    wanted_agreement: dict[float, Flagging]


@dataclass(frozen=True)
class JudgedEvaluation:
    site: str
    model: str
    # Whether its chances were fitted on judged pairs.
    judges: bool
    warning: str | None
    report: JudgedReport
    # How many pairs were left out, by the reason.
    unscored: dict[str, int]


def evaluate(
    app: App,
    site: str,
    model: str | None,
    period: Span,
    reporter: Reporter,
    tags: Collection[str] = (),
    others: int | None = None,
) -> tuple[Evaluation, dict[str, list[Outcome]]]:
    labels = Labels(app.database, site, END_OF_TIME, period=period)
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
    bm25 = Bm25(labels.every_question(period.until))
    matcher = app.matcher_for(site, version)
    with reporter.task(f"Replaying {counted(len(cases), 'question')}", len(cases)) as advance:
        outcomes = replay(matcher, cases.batches(), advance, bm25)

    product, has_others = outcomes[PRODUCT], len(cases) > duplicates

    offers = [one.if_flagged for one in product if one.if_flagged]

    def at_precision(wanted: float) -> Flagging:
        threshold = version.calibration.threshold_for_precision(wanted)
        return metrics.flagging(product, [one for one in offers if one.score >= threshold])

    def at_agreement(judgement: Judgement, wanted: float) -> Flagging:
        threshold = judgement.threshold_for_agreement(wanted)
        passing = [one for one in offers if one.chance >= threshold]
        return metrics.flagging(product, _scored_by_chance(passing))

    # Among duplicates alone, precision would mean nothing.
    shares, precisions = (SHARES, _WANTED_PRECISIONS) if has_others else ((), ())
    flagged = [one for one in product if one.flagged]
    if matcher.rule == "agreement":
        flagged = _scored_by_chance(flagged)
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
        rule=matcher.rule,
        wanted_agreement={
            wanted: at_agreement(version.judgement, wanted)
            for wanted in _WANTED_AGREEMENTS
            if version.judgement and has_others
        },
    )
    return evaluation, outcomes


def evaluate_judged(
    app: App, site: str, model: str | None, file: Path, reporter: Reporter
) -> JudgedEvaluation:
    every = read_judged(file)
    pairs = _of_site(every, site, file)
    version = app.models.load(site, model)
    index_site(app, site, reporter, ThisProcess(app, site, version.manifest.encoding))
    with reporter.task(f"Scoring {counted(len(pairs), 'pair')}", len(pairs)) as advance:
        scored = score_judged(app.matcher_for(site, version), pairs, advance)
    unscored = {reason: len(some) for reason, some in scored.unscored.items()}
    if others := len(every) - len(pairs):
        unscored["the row names another site"] = others
    if not scored.pairs:
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in unscored.items())
        raise UserError(
            f"No pair of {file} can be scored on {site}: {reasons}. Check --site, or import the "
            "dump that the file was made from."
        )
    return JudgedEvaluation(
        site=site,
        model=version.manifest.name,
        judges=version.judgement is not None,
        warning=_learned_warning(version, (site, pairs[0].site)),
        report=JudgedReport.of(scored.labels, scored.relations, scored.chances, scored.cosines),
        unscored=unscored,
    )


def _of_site(pairs: list[JudgedPair], site: str, file: Path) -> list[JudgedPair]:
    """A file of one site may know it by another name, such as its archive's."""
    names = sorted({pair.site for pair in pairs})
    if len(names) == 1:
        return pairs
    if own := [pair for pair in pairs if current_name(pair.site) == current_name(site)]:
        return own
    raise UserError(
        f"{file} has pairs of {', '.join(names)}, and none of {site}. Give one of those as --site, "
        "or a file with the rows of only one site."
    )


def _learned_warning(version: ModelVersion, names: Collection[str]) -> str | None:
    learned = version.manifest.learned_from
    if not (name := next((name for name in names if name in learned), None)):
        return None
    return (
        f"WARNING: {version.manifest.name} learned from {name}, so these figures may be better "
        "than a site that it has never seen would get."
    )


def _scored_by_chance(outcomes: list[Outcome]) -> list[Outcome]:
    return [replace(one, score=one.chance) for one in outcomes]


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
