"""Trains a site's model version, and decides whether it serves."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace

from bot.app import App
from bot.domain import Span, date_text
from bot.errors import UserError
from bot.jobs.locks import only_one
from bot.jobs.matching.embed import index_site
from bot.jobs.matching.workers import ThisProcess
from bot.reporting import Reporter
from bot.training.site.fitting import FEWEST_DUPLICATES, fit_version, held_out_period
from bot.training.site.labels import Labels
from bot.training.site.replay import PRODUCT, replay
from bot.training.trainers import resumable
from models.classifiers.kinds import Recipe
from models.evaluation import metrics
from models.manifest import Encoding, Manifest
from models.training.trainer import Trainer
from models.version import ModelVersion

_CONTEST_SHARE = 0.15
_FEWEST_IN_CONTEST, _MOST_IN_CONTEST = 20, 200
_CONTEST_OTHERS = 1000


@dataclass(frozen=True)
class Trained:
    manifest: Manifest
    promoted: bool


def train(
    app: App,
    site: str,
    until: int,
    reporter: Reporter,
    recipes: Sequence[Recipe] = (Recipe(),),
) -> Trained:
    encoding = app.models.encoding_to_train(site)
    with _alone(app, site), resumable(app, f"site-{site}", encoding, reporter) as trainer:
        version = _fit(app, trainer, recipes, site, encoding, until, reporter)
        app.models.save(site, version, serve=True)
        return Trained(version.manifest, promoted=True)


def train_if_better(
    app: App,
    site: str,
    until: int,
    reporter: Reporter,
    recipes: Sequence[Recipe] = (Recipe(),),
) -> Trained | None:
    """Promotes a new version only if it wins on the latest closures, which neither has seen.

    None when there are too few of those to tell.
    """
    with _alone(app, site), ExitStack() as stack:
        incumbent = app.models.load_serving(site)
        encoding = app.models.encoding_to_train(site)
        labels = Labels.latest(app.database, site, until)
        dates = labels.duplicate_dates()
        unseen = [date for date in dates if date >= incumbent.manifest.fitted_on.get(site, 0)]
        wanted = max(_FEWEST_IN_CONTEST, min(_MOST_IN_CONTEST, int(len(dates) * _CONTEST_SHARE)))
        latest = unseen[-wanted:]
        if len(latest) < _FEWEST_IN_CONTEST or len(dates) - len(latest) < FEWEST_DUPLICATES:
            return None
        # Only now, since ending well clears the checkpoints of any run that was interrupted.
        trainer = stack.enter_context(resumable(app, f"site-{site}", encoding, reporter))
        challenger = _fit(app, trainer, recipes, site, encoding, latest[0], reporter)
        cases = labels.cases(Span(latest[0], until), _CONTEST_OTHERS, app.settings.training.seed)
        with reporter.task("Comparing the two versions", 2 * len(cases)) as advance:
            old, new = (
                metrics.merit(replay(app.matcher_for(site, one), cases.batches(), advance)[PRODUCT])
                for one in (incumbent, challenger)
            )
        contest = {
            "since": date_text(latest[0]),
            "duplicates": len(latest),
            "merit": round(new, 4),
            "incumbent_merit": round(old, 4),
        }
        figures = challenger.manifest.figures | {"contest": contest}
        challenger = replace(challenger, manifest=replace(challenger.manifest, figures=figures))
        app.models.save(site, challenger, serve=new > old)
        return Trained(challenger.manifest, promoted=new > old)


def _fit(
    app: App,
    trainer: Trainer,
    recipes: Sequence[Recipe],
    site: str,
    encoding: Encoding,
    until: int,
    reporter: Reporter,
) -> ModelVersion:
    labels = Labels.latest(app.database, site, until)
    if len(labels.originals) < FEWEST_DUPLICATES:
        raise UserError(
            f"Training needs {FEWEST_DUPLICATES} questions closed as duplicates, and {site} has "
            f"{len(labels.originals)}. Import a dump with links, or let `bot run` gather more."
        )
    period = held_out_period(labels, until)
    if not labels.is_complete(period):
        raise UserError(
            f"Calibrating needs every question since {date_text(period.since)}, and some are not "
            f"stored. Import a dump, or let `bot run --site {site}` fetch more history."
        )
    index_site(app, site, reporter, ThisProcess(app, site, encoding))
    return fit_version(app, trainer, recipes, encoding, labels, until, reporter)


def _alone(app: App, site: str) -> AbstractContextManager[None]:
    refusal = f"{site} is already being trained, perhaps by the daemon. Wait for that to end."
    return only_one(app.data / "locks" / f"train-{site}", refusal)
