import html
import json
import sys
import time
from typing import Annotated

import typer

from bot.cli.context import Workspace, workspace_of
from bot.cli.export import suggestion_rows
from bot.cli.options import AsJson, Site, question_id
from bot.cli.printing import ATTRIBUTION, NOT_CALIBRATED, cite, print_suggestions
from bot.domain import Question
from bot.errors import UserError
from bot.jobs.fetch import connect, fetch_by_id
from bot.matching.coverage import coverage
from bot.matching.query import Query
from bot.store import curation, posts, sites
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
    workspace = workspace_of(context)
    with workspace.database.read() as connection:
        now = sites.get(connection, site).time(time.time()) + 1
    if url_or_id:
        question = _question(workspace, site, question_id(site, url_or_id))
    else:
        question = Question(0, now, title or "", f"<p>{html.escape(body)}</p>" if body else "")
    (match,) = workspace.engine().matcher(site).match([Query(question, now)])

    with workspace.database.read() as connection:
        targets = posts.by_id(connection, site, [one.target_id for one in match.suggestions])
        verdicts = curation.verdicts_on(connection, site, question.id)
        print(coverage(connection, workspace.settings, site), file=sys.stderr)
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


def _question(workspace: Workspace, site: str, id_: int) -> Question:
    database = workspace.database
    with database.read() as connection:
        if stored := posts.by_id(connection, site, [id_]):
            return stored[id_]
    page = fetch_by_id(database, connect(database, workspace.settings.api), site, [id_])
    if not page.units:
        raise UserError(f"{site} has no question {id_}. It may be deleted, or be an answer's id.")
    return page.units[0].question
