import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli import recipes as options
from bot.cli.context import app_of
from bot.cli.options import AsJson, OptionalSite
from bot.cli.plots import check_plot, drawing
from bot.cli.printing import TerminalReporter, print_table
from bot.errors import UserError
from bot.services.sites import require_stored
from bot.wording import counted

if TYPE_CHECKING:
    from models.training.curve import Point

_USUAL_KINDS = ["jaccard", "dcnn", "asim"]


def curve(
    context: typer.Context,
    site: OptionalSite = None,
    pairs: options.Pairs = None,
    test: Annotated[
        Path | None, options.input_file("Pairs to test on. Default: a fifth of each subset.")
    ] = None,
    kinds: options.Kinds = None,
    sizes: Annotated[
        list[str] | None,
        typer.Option(
            "--size",
            "--sizes",
            metavar="N",
            help="Balanced pairs, as 500 or 7k,15k. Repeatable. Default: an eighth up to all.",
        ),
    ] = None,
    classes: options.Classes = None,
    without: options.Without = None,
    vectors: options.Vectors = None,
    epochs: options.Epochs = None,
    patience: options.Patience = None,
    seed: options.Seed = None,
    from_scratch: options.FromScratch = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the curves.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train models on growing subsets of the pairs, and show how each one's accuracy grows.
    The default models are jaccard, dcnn and asim. None is kept.

    Example: bot curve --pairs quora.tsv --model jaccard --model dcnn --size 7k,15k --plot c.png
    """
    options.check_source(site, pairs)
    if site and test:
        raise UserError("--test is for --pairs. A site is tested on its latest pairs.")
    check_plot(plot)
    counts = [_count(size) for some in sizes or [] for size in some.split(",")]
    recipes = options.recipes_of(
        kinds or _USUAL_KINDS,
        vectors,
        classes=classes,
        without=without,
        epochs=epochs,
        patience=patience,
        from_scratch=from_scratch,
    )
    app = options.seeded(app_of(context), seed)

    from bot.training.pairs import curve as job

    if site:
        require_stored(app, site)
        points = job.on_site(app, recipes, counts, site, TerminalReporter())
    elif pairs:
        points = job.on_file(app, recipes, counts, pairs, test, TerminalReporter())
    if as_json:
        rows = [{"model": one.model, "size": one.size} | asdict(one.report) for one in points]
        print(json.dumps(rows, indent=2))
    else:
        print_curves(points)
    if plot:
        draw_curves(points, plot)


def _count(text: str) -> int:
    if not (found := re.fullmatch(r"([1-9][0-9]{0,8})(k?)", text.strip().lower())):
        raise UserError(f"{text!r} is not a number of pairs. Write it as 7000 or 7k.")
    return int(found[1]) * (1000 if found[2] else 1)


def print_curves(points: Sequence["Point"]) -> None:
    cells = {(p.model, p.size): f"{p.report.accuracy:.3f} ± {p.report.margin:.3f}" for p in points}
    sizes, models = sorted({p.size for p in points}), dict.fromkeys(p.model for p in points)
    print_table(
        ["Accuracy, with its 95% interval", *(counted(size, "pair") for size in sizes)],
        ([model, *(cells.get((model, size), "") for size in sizes)] for model in models),
    )


def draw_curves(points: Sequence["Point"], file: Path) -> None:
    sizes = sorted({point.size for point in points})
    with drawing(file) as axes:
        for model in dict.fromkeys(point.model for point in points):
            own = [(p.size, p.report.accuracy, p.report.margin) for p in points if p.model == model]
            x, y, margins = zip(*own, strict=True)
            axes.errorbar(x, y, margins, label=model, marker="o", capsize=3)
        axes.set(xscale="log", xlabel="Balanced pairs", ylabel="Accuracy, with its 95% interval")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
        axes.legend()
