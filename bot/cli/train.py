from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from bot.app import App
from bot.cli import recipes as options
from bot.cli.context import app_of
from bot.cli.options import OptionalSite, Until, span_of
from bot.cli.pair_printing import print_report, print_rivals
from bot.cli.printing import TerminalReporter
from bot.cli.signals import exit_on_sigterm
from bot.errors import UserError
from bot.services.operating.version_advice import version_advice
from bot.services.sites import require_stored
from bot.wording import counted
from models.classifiers.kinds import ASIM, Recipe


def train(
    context: typer.Context,
    site: OptionalSite = None,
    until: Until = None,
    if_better: Annotated[
        bool,
        typer.Option("--if-better", help="Serve it only if it wins on the latest closures."),
    ] = False,
    pairs: options.Pairs = None,
    validation: Annotated[
        Path | None, options.input_file("Pairs to validate on. Default: a tenth of --pairs.")
    ] = None,
    kinds: options.Kinds = None,
    classes: options.Classes = None,
    without: options.Without = None,
    vectors: options.Vectors = None,
    epochs: options.Epochs = None,
    patience: options.Patience = None,
    seed: options.Seed = None,
    from_scratch: options.FromScratch = False,
) -> None:
    """Fit a model version on a site's links and verdicts and make it the site's, or fit a model
    on a file of pairs. A site trains ASIM. On a file, of several models, the one that validates
    best is kept. If it is interrupted, the same command goes on from where it was.

    Example: bot train --site askubuntu
    """
    context.with_resource(exit_on_sigterm(resumes=True))
    options.check_source(site, pairs)
    if pairs and (until is not None or if_better):
        raise UserError("--until and --if-better are for --site, not for --pairs.")
    if site and validation:
        raise UserError("--validation is for --pairs. A site validates on its latest pairs.")
    app = options.seeded(app_of(context), seed)
    recipes = options.recipes_of(
        kinds,
        vectors,
        classes=classes,
        without=without,
        epochs=epochs,
        patience=patience,
        from_scratch=from_scratch,
    )
    if site:
        _on_site(app, recipes, site, span_of(None, until).until, if_better)
    elif pairs:
        _on_pairs(app, recipes, pairs, validation)


def _on_site(app: App, recipes: Sequence[Recipe], site: str, until: int, if_better: bool) -> None:
    require_stored(app, site)
    if any(one.kind != ASIM or one.classes == 2 for one in recipes):
        raise UserError(
            f"A site trains only {ASIM}, with four classes. Leave out --model and --classes. "
            "The other models are for --pairs and `bot curve`."
        )

    from bot.training.site import train as job

    trained = job.train(app, site, until, TerminalReporter(), recipes[0], if_better)
    if trained is None:
        print("There are too few new closures to compare two versions. Nothing changed.")
        return
    manifest = trained.manifest
    figures = manifest.figures
    recall = " / ".join(f"{value:.2f}" for value in figures["recall"].values())
    print(
        f"{manifest.name}: recall@1/5/10 {recall} on {figures['duplicates']} held-out duplicates."
    )
    if contest := figures.get("contest"):
        print("Merit since {since}: {merit:.3f}, against {incumbent_merit:.3f}.".format(**contest))
    print(f"It now serves {site}." if trained.promoted else "It lost, so nothing changed.")
    if trained.promoted and (advice := version_advice(app, site)):
        print(advice)


def _on_pairs(app: App, recipes: Sequence[Recipe], pairs: Path, validation: Path | None) -> None:
    from bot.training.pairs import pair_files as job

    record, report = job.train(app, recipes, pairs, validation, TerminalReporter())
    print_rivals(record.rivals, "Accuracy on validation")
    if report:
        print_report(f"{record.name} on validation", report)
        print()
    print(
        f"Saved {record.name}, fitted on {counted(record.pairs, 'pair')}. It serves no site. "
        f"Test it with `bot evaluate --pairs FILE --model {record.kind}`."
    )
