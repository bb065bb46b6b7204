import json
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.app import App
from bot.cli.context import app_of
from bot.cli.options import AsJson, OptionalSite, Since, Tags, Until, span_of
from bot.cli.pair_printing import print_judged, print_report
from bot.cli.plots import check_plot, drawing
from bot.cli.printing import TerminalReporter, print_table
from bot.cli.recipes import Pairs, check_source, input_file
from bot.errors import UserError
from bot.services.sites import require_stored
from bot.wording import counted, likely_duplicates
from models.evaluation.metrics import Flagging, Outcome, curve

if TYPE_CHECKING:
    from bot.services.trust.agreement import Agreement
    from bot.training.site.evaluate import Evaluation, JudgedEvaluation

_NAMES = {
    "bm25": "BM25",
    "encoder": "Encoder alone",
    "without_asim": "Product without ASIM",
    "product": "Product",
}
_ABOUT_PICKING = (
    "Picked is the share of questions that are called likely duplicates, and Closed the share\n"
    "of those that the site closed against that target. It is far under the agreement, since many\n"
    "duplicates are never closed. Coverage is the share of closed duplicates that are picked with\n"
    "their original."
)
_FLAGGING_HEADINGS = ["Threshold", "Picked", "Closed", "Coverage"]


def evaluate(
    context: typer.Context,
    site: OptionalSite = None,
    since: Since = None,
    until: Until = None,
    tags: Tags = None,
    pairs: Pairs = None,
    judged: Annotated[
        Path | None,
        input_file("Judged pairs of the site's questions, as TSV, in place of a period."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A model's name, a kind for its latest, or `shipped`. Default: the site's; "
            "with --pairs, the latest trained on pairs, or else the shipped one.",
        ),
    ] = None,
    others: Annotated[
        int | None,
        typer.Option(min=0, help="Sample this many of the questions that are not duplicates."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw how the picks match closures.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Replay a period, matching each question as of when it was asked, or class a file of
    pairs or of judged pairs, and print the figures.

    Example: bot evaluate --site askubuntu --since 2024-01-01 --plot curve.png
    """
    if judged and (pairs or not site):
        raise UserError("--judged needs --site, and is not for --pairs.")
    check_source(site, pairs)
    check_plot(plot)
    app = app_of(context, tags=tags)
    if (pairs or judged) and (tags or any(x is not None for x in (since, until, others, plot))):
        option = "--pairs" if pairs else "--judged"
        raise UserError(f"--since, --until, --tag, --others and --plot are not for {option}.")
    if pairs:
        _on_pairs(app, pairs, model, as_json)
        return
    if not site or (since is None and not judged):
        raise UserError("Give --since: the date from which to replay the site.")
    require_stored(app, site)
    chosen = app.models.resolve(site, model) if model else app.models.serving(site)

    from bot.services.trust.agreement import agreement
    from bot.training.site import evaluate as job

    if judged:
        found = job.evaluate_judged(app, site, chosen, judged, TerminalReporter())
        if as_json:
            print(json.dumps(_judged_fields(found), indent=2))
        else:
            print_judged(found)
        return
    period, tags = span_of(since, until), app.settings.for_site(site).tags
    evaluation, outcomes = job.evaluate(app, site, chosen, period, TerminalReporter(), tags, others)
    audited = agreement(app, site, evaluation.model)
    if as_json:
        more = {"closures": evaluation.closures._asdict(), "agreement": audited.as_fields()}
        print(json.dumps(asdict(evaluation) | more, indent=2))
    else:
        _print_answers(evaluation, audited)
        _print_tables(evaluation)
    if plot:
        _draw(evaluation, outcomes, plot)


def _on_pairs(app: App, pairs: Path, model: str | None, as_json: bool) -> None:
    from bot.training.pairs import pair_files as job

    found = job.evaluate(app, model, pairs, TerminalReporter())
    if as_json:
        named = {"model": found.model, "kind": found.kind, "warning": found.warning}
        print(json.dumps(named | asdict(found.report), indent=2))
        return
    print_report(found.model, found.report)
    if found.warning:
        print(f"\n{found.warning}")


def _judged_fields(found: "JudgedEvaluation") -> dict[str, Any]:
    """Flat, and with the names that --pairs gives the same figures."""
    fields = asdict(found)
    report = fields.pop("report")
    relations = report.pop("relations")
    return {**fields, **relations, **report}


def _print_answers(evaluation: "Evaluation", audited: "Agreement") -> None:
    """To the report's three questions."""
    from bot.services.trust.report import missed_closures

    answers = {
        "How often is it right?": f"{audited.sentence} {audited.advice}",
        "What did it miss?": missed_closures(evaluation.closures),
    }
    if picks := evaluation.as_configured:
        answers["What would have come of it?"] = (
            f"About {likely_duplicates(round(picks.share_flagged * evaluation.questions))}, of "
            f"which the site closed {evaluation.closures.picked:,} against the bot's target."
        )
    print(
        f"{evaluation.model} on {evaluation.site}: {counted(evaluation.questions, 'question')}, "
        f"of which {evaluation.duplicates:,} were closed as duplicates."
    )
    for question, answer in answers.items():
        print(f"\n{question}\n{textwrap.indent(textwrap.fill(answer, 94), '  ')}")


def _print_tables(evaluation: "Evaluation") -> None:
    print("\nThe tables compare it with simpler systems. Brackets hold 95% intervals.\n")
    systems = {_NAMES[name]: figures for name, figures in evaluation.systems.items()}
    recalls = ([name, *map(str, figures.recall.values())] for name, figures in systems.items())
    print_table(["", "Recall@1", "Recall@5", "Recall@10"], recalls)
    if evaluation.as_configured:
        print(f"\n{_ABOUT_PICKING}\n")
        rows = [
            (name, one) for name, figures in systems.items() for one in figures.flagging.values()
        ]
        rows += [(f"flagging.agreement {a}", one) for a, one in evaluation.wanted_agreement.items()]
        rows.append(("As configured", evaluation.as_configured))
        print_table(["", *_FLAGGING_HEADINGS], ([name, *_cells(one)] for name, one in rows))
    if evaluation.warning:
        print(f"\n{evaluation.warning}")


def _cells(flagging: Flagging) -> list[str]:
    threshold = "" if flagging.threshold is None else f"{flagging.threshold:.3f}"
    share = f"{flagging.share_flagged:.1%}"
    return [threshold, share, str(flagging.precision or ""), str(flagging.coverage)]


def _draw(evaluation: "Evaluation", outcomes: dict[str, list[Outcome]], file: Path) -> None:
    with drawing(file) as axes:
        for system, found in outcomes.items():
            points = curve(found)
            axes.plot([x for x, _ in points], [y for _, y in points], label=_NAMES[system])
        axes.set(
            title=f"{evaluation.site}: {counted(evaluation.duplicates, 'duplicate')}",
            xlabel="Coverage: duplicates picked with their original",
            ylabel="Closed: picks that the site closed against that target",
            xlim=(0, None),
            ylim=(0, 1.02),
        )
        axes.grid(alpha=0.3)
        axes.legend()
