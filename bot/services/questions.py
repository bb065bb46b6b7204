"""A site's questions, as a person names them or as the site has them now."""

from collections.abc import Sequence

from bot.app import App
from bot.domain import KnowledgeUnit, Question
from bot.errors import UserError
from bot.jobs.fetching.fetch import fetch_by_id
from bot.services.reviewers import Reviewer
from bot.sites import answer_url, question_id, question_in_url
from bot.store import posts


def stored_question(app: App, reviewer: Reviewer, site: str, text: str) -> Question:
    """By its id or address, or the address of an answer to it. The site is not asked."""
    reviewer.require(site)
    with app.database.read() as connection:
        id_ = question_id(site, text, lambda one: posts.question_of(connection, site, one) or one)
        if stored := posts.by_id(connection, site, [id_]):
            return stored[id_]
    given = id_ if "/" not in text or question_in_url(site, text) else answer_url(site, id_)
    raise UserError(
        f"Question {given} is not stored. `bot check --site {site} {given}` fetches it."
    )


def stored_unit(app: App, reviewer: Reviewer, site: str, text: str) -> KnowledgeUnit:
    """That question, with its answers."""
    id_ = stored_question(app, reviewer, site, text).id
    with app.database.read() as connection:
        return posts.units(connection, site, [id_])[id_]


def stored_or_fetched(app: App, reviewer: Reviewer, site: str, text: str) -> Question:
    """Like `stored_question`, but the site is asked for one that isn't stored."""
    reviewer.require(site)

    def question_of(post_id: int) -> int:
        with app.database.read() as connection:
            stored = posts.question_of(connection, site, post_id)
        return stored or app.api.questions_of(site, [post_id]).get(post_id, post_id)

    id_ = question_id(site, text, question_of)
    with app.database.read() as connection:
        if stored := posts.by_id(connection, site, [id_]):
            return stored[id_]
    page = fetch_by_id(app.database, app.api, site, [id_])
    if not page.units:
        raise UserError(f"{site} has no question {id_}. It may be deleted, or be an answer's id.")
    return page.units[0].question


def reread(app: App, site: str, ids: Sequence[int]) -> set[int]:
    """Returns those that the site showed."""
    return {unit.question.id for unit in fetch_by_id(app.database, app.api, site, ids).units}
