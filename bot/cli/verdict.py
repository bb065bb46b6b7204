from typing import Annotated

import typer

from bot.cli.context import app_of
from bot.cli.options import Site
from bot.domain import Verdict
from bot.errors import UserError
from bot.services.accounts.reviewers import operator
from bot.services.questions import stored_question
from bot.services.reviewing import verdicts
from bot.services.reviewing.seen import SeenPair


def verdict(
    context: typer.Context,
    site: Site,
    question: Annotated[str, typer.Argument(help="The question's URL or id.")],
    target: Annotated[str, typer.Argument(help="The target's URL or id.")],
    decision: Verdict,
    by: Annotated[str, typer.Option(help="Who decided.")] = "operator",
) -> None:
    """Record a moderator's decision on a pair. It changes nothing on the site.

    Example: bot verdict --site askubuntu 1500000 15433 duplicate
    """
    app = app_of(context)
    reviewer = operator(app, site, by)
    asked, older = (stored_question(app, reviewer, site, text).id for text in (question, target))
    verdicts.decide(app, reviewer, SeenPair(site, asked, older, any_target=True), decision)
    print(f"Recorded {decision} for {asked} and {older}.")


def undo(
    context: typer.Context,
    by: Annotated[str, typer.Option(help="As it was given to `bot verdict`.")] = "operator",
) -> None:
    """Take back your last verdict, skip or edit of a topic, and restore what it replaced.

    Run it again to take back the one before.

    Example: bot undo --by Ann
    """
    app = app_of(context)
    reviewer = operator(app, name=by)
    if (last := verdicts.last_decision(app, reviewer)) is None:
        raise UserError(f"{by} has nothing to undo. If the verdict was given with --by, add it.")
    undone = verdicts.undo(app, reviewer, last.id)
    about = f"{last.question_id} and {last.target_id}" if last.verdict else last.question_id
    print(f"Undid {last.name} for {about} on {last.site}.")
    if undone.left_on_the_site:
        print(undone.left_on_the_site)
