"""Measures a model version on a period of a site, beside the baselines, or on judged pairs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bot.app import App
from bot.domain import END_OF_TIME, Opinion, Relation, Span, date_text
from bot.errors import UserError
from bot.jobs.matching.embed import index_site
from bot.jobs.matching.ruling import picks
from bot.jobs.matching.workers import Workers
from bot.jobs.opinions import usage
from bot.jobs.opinions.judge import opinions_on
from bot.reporting import Reporter
from bot.sites import current_name
from bot.store.review.opinions import NEAR
from bot.store.review.outcomes import Closures
from bot.training.site.bm25 import Bm25
from bot.training.site.judged import JudgedPair, ScoredPairs, read_judged, score_judged
from bot.training.site.labels import Labels
from bot.training.site.replay import PRODUCT, replay
from bot.wording import counted
from models.evaluation import metrics
from models.evaluation.metrics import Band, Flagging, Outcome, Share
from models.evaluation.pair_report import JudgedReport
from models.pairs import DUPLICATE
from models.version import ModelVersion

RANKS = (1, 5, 10)
SHARES = (0.01, 0.02, 0.05, 0.1)
_WANTED_AGREEMENTS = (0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True)
class SystemFigures:
    recall: dict[int, Share]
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
    # The product's, by the setting `flagging.agreement`, and with the settings as they are.
    wanted_agreement: dict[float, Flagging]
    as_configured: Flagging | None
    # How well the exported `confidence` foretells closures.
    calibration: list[Band]
    closures: Closures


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
    # None without a language model.
    last_word: "LastWord | None"


@dataclass(frozen=True)
class Picked:
    """The pairs that would be likely duplicates, and how many of them have each label."""

    pairs: int
    duplicate: int
    direct: int


@dataclass(frozen=True)
class LastWord:
    """Over the pairs that the language model has read, of those near or above the threshold."""

    model: str
    read: int
    unread: int
    alone: Picked
    with_model: Picked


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
    index_site(app, site, reporter, Workers(app, site, version.manifest.encoding))
    bm25 = Bm25(labels.every_question(period.until))
    matcher = app.matcher_for(site, version)
    with reporter.task(f"Replaying {counted(len(cases), 'question')}", len(cases)) as advance:
        outcomes = replay(matcher, cases.batches(), advance, bm25)

    # Among duplicates alone, precision would mean nothing.
    has_others = len(cases) > duplicates
    shares, agreements = (SHARES, _WANTED_AGREEMENTS) if has_others else ((), ())
    calibration = metrics.calibration(outcomes[PRODUCT]) if has_others else []
    # Every threshold of the product's is on the chance.
    product = outcomes[PRODUCT] = [replace(one, score=one.chance) for one in outcomes[PRODUCT]]
    flagged = [one for one in product if one.flagged]
    first = [one.flagged for one in product if one.rank == 1]
    offers = [one.if_flagged for one in product if one.if_flagged]

    def at_agreement(wanted: float) -> Flagging:
        threshold = matcher.threshold_for(wanted)
        return metrics.flagging(product, [one for one in offers if one.score >= threshold])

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
        wanted_agreement={wanted: at_agreement(wanted) for wanted in agreements},
        as_configured=metrics.flagging(product, flagged) if has_others else None,
        calibration=calibration,
        closures=Closures(duplicates, picked=sum(first), unsure=len(first) - sum(first)),
    )
    return evaluation, outcomes


def evaluate_judged(
    app: App, site: str, model: str | None, file: Path, reporter: Reporter
) -> JudgedEvaluation:
    every = read_judged(file)
    pairs = _of_site(every, site, file)
    version = app.models.load(site, model)
    index_site(app, site, reporter, Workers(app, site, version.manifest.encoding))
    matcher = app.matcher_for(site, version)
    with reporter.task(f"Scoring {counted(len(pairs), 'pair')}", len(pairs)) as advance:
        scored = score_judged(matcher, pairs, advance)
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
        last_word=_last_word(app, site, scored, matcher.threshold, reporter),
    )


def _last_word(
    app: App, site: str, scored: ScoredPairs, threshold: float, reporter: Reporter
) -> LastWord | None:
    if not (app.settings.second_opinion.url and (model := app.settings.second_opinion.model)):
        return None
    chances = scored.chances[:, DUPLICATE]
    flagged = (scored.relations == DUPLICATE) & (chances >= threshold)
    near = {
        (pair.question_id, pair.target_id): (pair.relation, chance, is_flagged)
        for pair, chance, is_flagged in zip(scored.pairs, chances, flagged, strict=True)
        if is_flagged or chance >= NEAR
    }
    reporter.say(f"Asking {model} about up to {counted(len(near), 'pair')}.")
    given = opinions_on(app, site, near, share=usage.FOR_NEAR_MISSES, as_asked=True)

    def picked(opinions: Mapping[tuple[int, int], Opinion]) -> Picked:
        labels = [near[pair][0] for pair in given if picks(*near[pair][1:], opinions.get(pair))]
        return Picked(len(labels), labels.count(Relation.DUPLICATE), labels.count(Relation.DIRECT))

    return LastWord(model, len(given), len(near) - len(given), picked({}), picked(given))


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
