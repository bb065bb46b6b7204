import json
import sys
from typing import Annotated

import typer

from bot.cli.context import app_of
from bot.cli.export import suggestion_rows
from bot.cli.options import AsJson, Site
from bot.cli.printing import ATTRIBUTION, NOT_CALIBRATED, cite, print_suggestions
from bot.errors import UserError
from bot.matching.coverage import coverage
from bot.services import relay
from bot.services.checking import query_for
from bot.store import curation, posts
from bot.store.results import StoredMatch


def check(
    context: typer.Context,
    site: Site,
    url_or_id: Annotated[str | None, typer.Argument(help="A question on the site.")] = None,
    title: Annotated[str | None, typer.Option(help="Or the title of a draft.")] = None,
    body: Annotated[str, typer.Option(help="The draft's body, as plain text.")] = "",
    as_json: AsJson = False,
) -> None:
    """Show the suggestions for one question, now. A question that isn't stored is fetched.

    Example: bot check --site askubuntu --title "Could not get lock /var/lib/dpkg/lock"
    """
    if bool(url_or_id) == bool(title and title.strip()) or (url_or_id and body):
        raise UserError("Give either a question's URL or id, or --title with an optional --body.")
    app = app_of(context)
    query = query_for(app, site, url_or_id or "", title or "", body)
    question = query.question
    match = relay.ask(app.data, app.settings, site, query)
    match = match or app.matcher(site).match([query])[0]

    with app.database.read() as connection:
        targets = posts.by_id(connection, site, [one.target_id for one in match.suggestions])
        verdicts = curation.verdicts_on(connection, site, question.id)
        print(coverage(connection, app.settings, site), file=sys.stderr)
    if as_json:
        print(json.dumps(list(suggestion_rows(site, StoredMatch(match, verdicts))), indent=2))
        return
    if question.id:
        print(cite(site, question))
    if not match.suggestions:
        print(f"Nothing was found: {match.error or 'no older question is indexed'}.")
        return
    print_suggestions(site, match, targets)
    print("* is flagged." if match.flagged else "Nothing is flagged.", ATTRIBUTION)
    if not match.calibrated:
        print(NOT_CALIBRATED)
