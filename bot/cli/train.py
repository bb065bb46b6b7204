from typing import Annotated

import typer

from bot.cli.context import workspace_of
from bot.cli.options import Site, Until, span_of
from bot.cli.printing import TerminalReporter
from bot.store import sites


def train(
    context: typer.Context,
    site: Site,
    until: Until = None,
    if_better: Annotated[
        bool,
        typer.Option("--if-better", help="Serve it only if it wins on the latest closures."),
    ] = False,
) -> None:
    """Fit a model version on the site's links and verdicts, and make it the site's.

    Example: bot train --site askubuntu
    """
    workspace = workspace_of(context)
    with workspace.database.read() as connection:
        sites.get(connection, site)

    from bot.jobs import train as job

    fit = job.challenge if if_better else job.train
    trained = fit(workspace.engine(), site, span_of(None, until).until, TerminalReporter())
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
    if trained.promoted and manifest.calibrated_for != site:
        print("With so few closures, its confidence is still labelled as not yet calibrated.")
