"""A site's questions, as they are stored or as the site has them now."""

from collections.abc import Sequence

from bot.app import App
from bot.domain import Question
from bot.errors import UserError
from bot.jobs.fetching.fetch import fetch_by_id
from bot.store import posts


def reread(app: App, site: str, ids: Sequence[int]) -> set[int]:
    """Returns those that the site showed."""
    return {unit.question.id for unit in fetch_by_id(app.database, app.api, site, ids).units}


def stored_or_fetched(app: App, site: str, id_: int) -> Question:
    """Fetched, if it isn't stored."""
    with app.database.read() as connection:
        if stored := posts.by_id(connection, site, [id_]):
            return stored[id_]
    page = fetch_by_id(app.database, app.api, site, [id_])
    if not page.units:
        raise UserError(f"{site} has no question {id_}. It may be deleted, or be an answer's id.")
    return page.units[0].question
