import sys
from typing import Annotated, Any

import typer

from bot.cli.context import app_of
from bot.cli.options import Offline, Site
from bot.cli.printing import ATTRIBUTION, cite
from bot.domain import TargetRule
from bot.jobs.refreshing import refresh_all
from bot.services.accounts.reviewers import operator
from bot.services.canonicals.entries import Change, change_entries, pinned_and_blocked
from bot.services.questions import stored_or_fetched, stored_question


def _questions(help_: str) -> Any:
    return typer.Option(metavar="URL_OR_ID", help=f"{help_} Repeatable.")


def targets(
    context: typer.Context,
    site: Site,
    pin: Annotated[list[str] | None, _questions("A canonical question, always considered.")] = None,
    block: Annotated[list[str] | None, _questions("A question that is never suggested.")] = None,
    clear: Annotated[list[str] | None, _questions("Undo a pin or a block.")] = None,
    offline: Offline = False,
) -> None:
    """Pin canonical questions, block those that are often wrong targets, and list both.

    Example: bot targets --site askubuntu --pin 15433
    """
    app = app_of(context)
    reviewer = operator(app, site)
    find = stored_question if offline else stored_or_fetched
    rules = {
        find(app, reviewer, site, text).id: rule
        for rule, given in ((TargetRule.PINNED, pin), (TargetRule.BLOCKED, block), (None, clear))
        for text in given or ()
    }
    changes = [Change.to_rule(id_, rule) for id_, rule in rules.items()]
    for warning in change_entries(app, reviewer, site, changes, offline).warnings:
        print(warning, file=sys.stderr)
    refresh_all(app.database)
    ruled = pinned_and_blocked(app, reviewer, site)
    for question, rule in ruled.items():
        print(f"{rule:<8} {cite(site, question)}")
    print(ATTRIBUTION if ruled else "Nothing is pinned or blocked.")
