"""What to ask the matcher about a question or a draft, now."""

import html

from bot.app import App
from bot.domain import Question
from bot.errors import UserError
from bot.matching.query import Query
from bot.services.naming import named_question

# Ten times what the site accepts.
_LONGEST_DRAFT = 300_000


def query_for(app: App, site: str, url_or_id: str, title: str, body: str) -> Query:
    """A draft's body is plain text, and its id is 0."""
    now = app.site_time(site) + 1
    if url_or_id:
        return Query(named_question(app, site, url_or_id), now)
    if len(title) + len(body) > _LONGEST_DRAFT:
        raise UserError(f"The draft has over {_LONGEST_DRAFT:,} characters. Shorten it.")
    return Query(Question(0, now, title, f"<p>{html.escape(body)}</p>" if body else ""), now)
