import json
import sys
from dataclasses import asdict
from typing import Annotated, Any

import typer

from bot.cli.context import app_of
from bot.cli.options import AsJson, OptionalSite
from bot.cli.printing import print_table
from bot.domain import date_text
from bot.errors import UserError
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.services.accounts.reviewers import operator
from bot.services.operating.model_versions import damaged_versions, list_versions, switch_version
from bot.services.operating.version_advice import version_advice
from models.manifest import PairRecord


def models(
    context: typer.Context,
    site: OptionalSite = None,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Go back to the version that this one replaced.")
    ] = False,
    use: Annotated[
        str | None, typer.Option(metavar="NAME", help="Serve this version, or `shipped`.")
    ] = None,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="List the models trained on pair files instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List model versions with their figures, or change which one serves a site.

    Example: bot models --site askubuntu --rollback
    """
    app = app_of(context)
    if pairs:
        if site or rollback or use:
            raise UserError("A model of a pair file serves no site. Give --pairs alone.")
        _list_pair_models(app.models.pair_records(), as_json)
        return
    reviewer = operator(app, site)
    if rollback or use:
        if not site or (rollback and use):
            raise UserError("Give --site, with either --rollback or --use.")
        has_other_encoder = switch_version(app, site, use)
        if has_other_encoder and (found := app.coverage(site)).share < MOSTLY_SEARCHED:
            print(f"This version has another encoder. {found}", file=sys.stderr)
    rows = []
    for one in [site] if site else reviewer.sites:
        rows += list_versions(app, one)
        for warning in damaged_versions(app, one):
            print(warning, file=sys.stderr)
        if advice := version_advice(app, one):
            print(f"{one}: {advice}", file=sys.stderr)
    if as_json:
        print(json.dumps(rows, indent=2))
    elif rows:
        headings = [
            "Site",
            "Version",
            "Kind",
            "Fitted until",
            "Recall@1/5/10",
            "Contest",
            "Judgement",
        ]
        print_table(headings, map(_cells, rows))
        print("* serves the site. Recall is from each version's own held-out period.")
    else:
        print("No site is stored yet. A new one is served by the shipped version.")


def _list_pair_models(records: list[PairRecord], as_json: bool) -> None:
    if as_json:
        print(json.dumps([asdict(one) | {"kind": one.kind} for one in records], indent=2))
    elif records:
        rows = (
            [
                one.name,
                one.file,
                f"{one.pairs:,}",
                f"{one.validation['accuracy']:.4f}" if one.validation else "",
            ]
            for one in records
        )
        print_table(["Model", "File", "Pairs", "Accuracy on validation"], rows)
    else:
        print("No model has been trained on a pair file. `bot train --pairs FILE` does that.")


def _cells(row: dict[str, Any]) -> list[str]:
    site, figures = row["site"], row["figures"]
    recall = " / ".join(f"{value:.2f}" for value in figures["recall"].values())
    contest = figures.get("contest")
    return [
        site,
        f"{'*' if row['active'] else ' '} {row['name']}",
        row["kind"],
        date_text(row["fitted_on"][site]) if site in row["fitted_on"] else "never on it",
        f"{recall} on {figures['site']}",
        "{merit:.3f} against {incumbent_merit:.3f}".format(**contest) if contest else "",
        "yes" if row["judges"] else "none",
    ]
