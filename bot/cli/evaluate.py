import json
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.context import workspace_of
from bot.cli.options import AsJson, Site, Tags, Until, date_option, span_of
from bot.cli.printing import TerminalReporter, print_table
from bot.errors import UserError
from bot.matching.versions import Versions
from bot.store import sites
from models.metrics import Flagging, Outcome, curve

if TYPE_CHECKING:
    from bot.jobs.evaluate import Evaluation

_NAMES = {
    "bm25": "BM25",
    "encoder": "Encoder alone",
    "without_asim": "Product without ASIM",
    "product": "Product",
}
_FLAGGING_HEADINGS = ["Threshold", "Flagged", "Precision", "Coverage"]


def evaluate(
    context: typer.Context,
    site: Site,
    since: Annotated[int, date_option("From this UTC date, inclusive.")],
    until: Until = None,
    tags: Tags = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A version, or `shipped`. Default: the site's."),
    ] = None,
    others: Annotated[
        int | None,
        typer.Option(min=0, help="Sample this many of the questions that are not duplicates."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw precision against coverage.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Replay a period, matching each question as of when it was asked, and print the figures.

    Example: bot evaluate --site askubuntu --since 2024-01-01 --plot curve.png
    """
    if plot:
        _check_plot(plot)
    workspace = workspace_of(context, tags=tags)
    with workspace.database.read() as connection:
        active = sites.get(connection, site).model
    chosen = Versions(workspace.data).resolve(site, model) if model else active

    from bot.jobs import evaluate as job

    period, tags = span_of(since, until), workspace.settings.tags
    evaluation, outcomes = job.evaluate(
        workspace.engine(), site, chosen, period, TerminalReporter(), tags, others
    )
    if as_json:
        print(json.dumps(asdict(evaluation), indent=2))
    else:
        _print(evaluation)
    if plot:
        _draw(evaluation, outcomes, plot)


def _print(evaluation: "Evaluation") -> None:
    print(
        f"{evaluation.model} on {evaluation.site}: {evaluation.questions:,} questions, of which "
        f"{evaluation.duplicates:,} were closed as duplicates. Brackets hold 95% intervals.\n"
    )
    systems = {_NAMES[name]: figures for name, figures in evaluation.systems.items()}
    recalls = ([name, *map(str, figures.recall.values())] for name, figures in systems.items())
    print_table(["", "Recall@1", "Recall@5", "Recall@10"], recalls)
    if evaluation.as_configured:
        print("\nCoverage is the share of duplicates that are flagged with the right target.\n")
        rows = [
            (name, one) for name, figures in systems.items() for one in figures.flagging.values()
        ]
        rows += [(f"Wanted precision {p}", one) for p, one in evaluation.wanted_precision.items()]
        rows.append(("As configured", evaluation.as_configured))
        print_table(["", *_FLAGGING_HEADINGS], ([name, *_cells(one)] for name, one in rows))
        print()
        bands = (
            [
                f"{b.low:.2f}–{b.high:.2f}",
                f"{b.questions:,}",
                f"{b.mean_confidence:.3f}",
                str(b.precision),
            ]
            for b in evaluation.calibration
        )
        print_table(["Confidence", "Questions", "Its mean", "Precision"], bands)
    if evaluation.warning:
        print(f"\n{evaluation.warning}")


def _cells(flagging: Flagging) -> list[str]:
    threshold = "" if flagging.threshold is None else f"{flagging.threshold:.3f}"
    share = f"{flagging.share_flagged:.1%}"
    return [threshold, share, str(flagging.precision or ""), str(flagging.coverage)]


def _check_plot(file: Path) -> None:
    """Before the replay, which can take an hour."""
    if not find_spec("matplotlib"):
        raise UserError("--plot needs matplotlib. Install the `plots` extra.")
    if file.suffix.lower() not in (".png", ".svg", ".pdf") or not file.parent.is_dir():
        raise UserError(f"Can't draw {file}. Name a .png, .svg or .pdf in a folder that exists.")


def _draw(evaluation: "Evaluation", outcomes: dict[str, list[Outcome]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for system, found in outcomes.items():
        points = curve(found)
        axes.plot([x for x, _ in points], [y for _, y in points], label=_NAMES[system])
    axes.set(
        title=f"{evaluation.site}: {evaluation.duplicates:,} duplicates",
        xlabel="Coverage: duplicates flagged with the right target",
        ylabel="Precision",
        xlim=(0, None),
        ylim=(0, 1.02),
    )
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=110)
