"""The question that a person names by an id or an address. An answer's means its question."""

from bot.app import App
from bot.domain import Question
from bot.services.questions import stored_or_fetched
from bot.sites import question_id
from bot.store import posts


def named_question(app: App, site: str, text: str) -> Question:
    """Fetched, if it isn't stored."""

    def question_of(post_id: int) -> int:
        with app.database.read() as connection:
            stored = posts.question_of(connection, site, post_id)
        return stored or app.api.questions_of(site, [post_id]).get(post_id, post_id)

    return stored_or_fetched(app, site, question_id(site, text, question_of))
