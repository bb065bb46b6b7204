import json
import sys
from itertools import chain
from typing import Annotated

import typer

from bot.cli.context import app_of
from bot.cli.options import AsJson, Site
from bot.cli.printing import ATTRIBUTION, cite, quote
from bot.jobs.matching.older_rare_tokens import read_older_tokens
from bot.jobs.matching.search_words import index_words
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.services import search as service
from bot.services.accounts.reviewers import operator
from bot.services.search import MOST_RESULTS, NOTHING_FOUND, RESULTS

# A few seconds' work.
_BATCHES_IN_SILENCE = 50


def search(
    context: typer.Context,
    site: Site,
    words: Annotated[list[str], typer.Argument(help='Words, with any [tag] or "exact phrase".')],
    limit: Annotated[int, typer.Option(min=1, max=MOST_RESULTS, help="How many.")] = RESULTS,
    as_json: AsJson = False,
) -> None:
    """Find a question by its meaning and its words. Well-used originals come first.

    Example: bot search --site askubuntu "[apt] could not get lock"
    """
    app = app_of(context)
    operator(app, site)
    older = chain(read_older_tokens(app.database, site), index_words(app.database, site))
    for batches, _ in enumerate(older):
        if batches == _BATCHES_IN_SILENCE:
            print(f"Indexing the words of {site}. This is done only once.", file=sys.stderr)
    found = service.search(app, site, " ".join(words), limit)
    if (searched := app.coverage(site)).share < MOSTLY_SEARCHED:
        print(searched, file=sys.stderr)
    if notice := service.inexact_notice(found):
        print(notice, file=sys.stderr)
    if as_json:
        print(json.dumps([service.result_row(site, one) for one in found], indent=2))
        return
    for place, one in enumerate(found, start=1):
        marks = f" ({'; '.join(one.marks)})" if one.marks else ""
        print(f"{place:2}. {cite(site, one.question)}{marks}")
        if one.via:
            print(f"    also asked as: {cite(site, one.via)}")
        if one.answer:
            print(f"    an answer says: {quote(site, one.answer, one.passage)}")
    print(ATTRIBUTION if found else NOTHING_FOUND)
