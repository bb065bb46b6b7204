"""Trains a site's model version, and decides whether it serves."""

from dataclasses import dataclass, replace

from bot.app import App
from bot.domain import Span, date_text
from bot.errors import UserError
from bot.jobs.matching.embed import index_site
from bot.jobs.matching.workers import Workers
from bot.reporting import Reporter
from bot.training.site.fitting import FEWEST_DUPLICATES, fit_version, held_out_period
from bot.training.site.labels import Labels
from bot.training.site.replay import PRODUCT, replay
from bot.training.trainers import resumable
from models.classifiers.kinds import Recipe
from models.evaluation import metrics
from models.manifest import Manifest
from models.version import ModelVersion

_CONTEST_SHARE = 0.15
_FEWEST_IN_CONTEST, _MOST_IN_CONTEST = 20, 200
_CONTEST_OTHERS = 1000


@dataclass(frozen=True)
class Trained:
    manifest: Manifest
    promoted: bool


def train(
    app: App, site: str, until: int, reporter: Reporter, recipe: Recipe, if_better: bool = False
) -> Trained | None:
    """With `if_better`, it serves only if it wins on the latest closures, which neither has seen.

    None when there are too few of those to tell.
    """
    reserved: list[int] = []
    if if_better and not (reserved := _for_a_contest(app, site, until)):
        return None
    encoding, fit_until = app.models.encoding_to_train(site), min(reserved, default=until)
    labels = _enough_labels(app, site, fit_until)
    refusal = f"{site} is already being trained, perhaps by the daemon. Wait for that to end."
    with resumable(app, f"site-{site}", encoding, reporter, refusal) as trainer:
        index_site(app, site, reporter, Workers(app, site, encoding))
        version = fit_version(app, trainer, recipe, encoding, labels, fit_until, reporter)
        wins = True
        if reserved:
            old, new = _merits(app, site, version, Span(fit_until, until), reporter)
            contest = {
                "since": date_text(fit_until),
                "duplicates": len(reserved),
                "merit": round(new, 4),
                "incumbent_merit": round(old, 4),
            }
            figures, wins = version.manifest.figures | {"contest": contest}, new > old
            version = replace(version, manifest=replace(version.manifest, figures=figures))
        app.models.save(site, version, serve=wins)
        return Trained(version.manifest, promoted=wins)


def _for_a_contest(app: App, site: str, until: int) -> list[int]:
    """The dates of the latest closures that the serving version has not seen, if enough are."""
    seen_until = app.models.load_serving(site).manifest.fitted_on.get(site, 0)
    dates = Labels.latest(app.database, site, until).duplicate_dates()
    wanted = max(_FEWEST_IN_CONTEST, min(_MOST_IN_CONTEST, int(len(dates) * _CONTEST_SHARE)))
    latest = [date for date in dates if date >= seen_until][-wanted:]
    is_enough = len(latest) >= _FEWEST_IN_CONTEST and len(dates) - len(latest) >= FEWEST_DUPLICATES
    return latest if is_enough else []


def _enough_labels(app: App, site: str, until: int) -> Labels:
    labels = Labels.latest(app.database, site, until)
    if len(labels.originals) < FEWEST_DUPLICATES:
        raise UserError(
            f"Training needs {FEWEST_DUPLICATES} questions closed as duplicates, and {site} has "
            f"{len(labels.originals)}. Import a dump with links, or let `bot run` gather more."
        )
    period = held_out_period(labels, until)
    if not labels.is_complete(period):
        raise UserError(
            f"Training needs every question since {date_text(period.since)}, and some are not "
            f"stored. Import a dump, or let `bot run --site {site}` fetch more history."
        )
    return labels


def _merits(
    app: App, site: str, challenger: ModelVersion, period: Span, reporter: Reporter
) -> list[float]:
    """The serving version's, and the challenger's."""
    labels = Labels.latest(app.database, site, period.until)
    cases = labels.cases(period, _CONTEST_OTHERS, app.settings.training.seed)
    with reporter.task("Comparing the two versions", 2 * len(cases)) as advance:
        return [
            metrics.merit(replay(app.matcher_for(site, one), cases.batches(), advance)[PRODUCT])
            for one in (app.models.load_serving(site), challenger)
        ]
