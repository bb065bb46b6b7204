import time
from typing import Annotated

import typer

from bot.cli.context import app_of
from bot.cli.options import Site
from bot.cli.targets import stored_id
from bot.domain import Verdict
from bot.errors import UserError
from bot.store import curation, sites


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
    with app_of(context).database.write() as connection:
        question_id, target_id = (stored_id(connection, site, text) for text in (question, target))
        if question_id == target_id:
            raise UserError("A question can't be its own target. Give two different ones.")
        now = sites.get(connection, site).time(time.time())
        curation.give_verdict(connection, site, question_id, target_id, decision, by, now)
    print(f"Recorded {decision} for {question_id} and {target_id}.")
