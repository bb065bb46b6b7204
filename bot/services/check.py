"""Matches one question or a draft, now. No suggestion is stored."""

import html

from bot.app import App
from bot.domain import Question
from bot.errors import UserError
from bot.matching.query import Query
from bot.services import relay
from bot.services.matched import MatchedQuestion, Target
from bot.services.questions import stored_or_fetched
from bot.services.reviewers import Reviewer
from bot.store import curation, posts

# Ten times what the site accepts.
_LONGEST_DRAFT = 300_000


def check(
    app: App,
    reviewer: Reviewer,
    site: str,
    url_or_id: str = "",
    title: str = "",
    body: str = "",
    borrow_models: bool = False,
) -> MatchedQuestion:
    """A draft's body is plain text, and its id is 0.

    `borrow_models` is for a short-lived process: a running daemon then does the matching.
    """
    reviewer.require(site)
    if bool(url_or_id) == bool(title or body):
        raise UserError("Give either a question's address or a draft, not both or neither.")
    if len(title) + len(body) > _LONGEST_DRAFT:
        raise UserError(f"The draft has over {_LONGEST_DRAFT:,} characters. Shorten it.")
    now = app.site_time(site) + 1
    if url_or_id:
        question = stored_or_fetched(app, reviewer, site, url_or_id)
    else:
        question = Question(0, now, title, f"<p>{html.escape(body)}</p>" if body else "")
    query = Query(question, now)
    match = relay.ask(app, site, query) if borrow_models else None
    match = match or app.matcher(site).match([query])[0]
    with app.database.read() as connection:
        found = posts.by_id(connection, site, [one.target_id for one in match.suggestions])
        given = curation.verdicts_on(connection, site, question.id)
    targets = [
        Target(found[one.target_id], one, given.get(one.target_id)) for one in match.suggestions
    ]
    return MatchedQuestion(site, match, targets)
