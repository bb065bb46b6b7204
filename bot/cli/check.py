import json
import sys
from itertools import islice
from typing import Annotated

import typer

from bot.cli.context import app_of
from bot.cli.options import AsJson, Offline, Site
from bot.cli.printing import ATTRIBUTION, cite, print_targets
from bot.errors import UserError
from bot.jobs.matching.older_rare_tokens import read_older_tokens
from bot.services import check as service
from bot.services.accounts.reviewers import operator
from bot.services.operating.export import suggestion_rows
from bot.sites import question_url
from bot.wording import counted

# Some seconds' work, once after an upgrade. The daemon reads the rest of a large site.
_OLDER_BATCHES = 64


def check(
    context: typer.Context,
    site: Site,
    url_or_id: Annotated[str | None, typer.Argument(help="A question on the site.")] = None,
    title: Annotated[str | None, typer.Option(help="Or the title of a draft.")] = None,
    body: Annotated[str, typer.Option(help="The draft's body, as plain text.")] = "",
    every: Annotated[bool, typer.Option("--all", help="List the unrelated targets too.")] = False,
    as_json: AsJson = False,
    offline: Offline = False,
) -> None:
    """Show the suggestions for one question, now. The question is read from the site.

    Example: bot check --site askubuntu --title "Could not get lock /var/lib/dpkg/lock"
    """
    if bool(url_or_id) == bool(title and title.strip()) or (url_or_id and body):
        raise UserError("Give either a question's URL or id, or --title with an optional --body.")
    app = app_of(context)
    reviewer = operator(app, site)
    sum(islice(read_older_tokens(app.database, site), _OLDER_BATCHES))
    draft = ("", "") if url_or_id else (title or "", body)
    matched = service.check(app, reviewer, site, url_or_id or "", *draft, offline=offline)
    match = matched.match
    print(app.coverage(site), *matched.notices, sep="\n", file=sys.stderr)
    if as_json:
        verdicts = {one.question.id: one.verdict for one in matched.targets}
        newer = {one.question.id: one.is_newer for one in matched.targets}
        proposed = [one.proposal for one in matched.targets if one.proposal]
        rows = suggestion_rows(site, match, verdicts, proposed)
        print(
            json.dumps([row | {"target_newer": newer[row["target_id"]]} for row in rows], indent=2)
        )
        return
    if match.question.id:
        print(cite(site, match.question))
    if not matched.targets:
        print(f"Nothing was found: {match.error or 'no older question is indexed'}.")
        return
    shown = [one for one in matched.targets if every or not one.is_unrelated]
    print_targets(site, shown)
    if folded := len(matched.targets) - len(shown):
        print(f"--all lists {counted(folded, 'unrelated target')}.")
    for proposal in matched.unjudged_proposals:
        print(f"A comment proposes {question_url(site, proposal.target_id)}, which is not judged.")
    likely = "* marks a likely duplicate." if match.flagged else "None is a likely duplicate."
    print(
        likely,
        "Each percentage is the chance of the relation beside it, or a closer one.",
        ATTRIBUTION,
    )
