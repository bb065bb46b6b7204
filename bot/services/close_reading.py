"""Has the classifier read a stored pair that the screen settled."""

from bot.app import App
from bot.domain import Stage
from bot.errors import UserError
from bot.matching.query import Query
from bot.services.accounts.reviewers import Reviewer
from bot.services.targets import load_one
from bot.store.review import matches


def read_closely(app: App, reviewer: Reviewer, site: str, question_id: int, target_id: int) -> None:
    """Only that pair's relation and chances change, so a page keeps its order."""
    reviewer.require(site)
    with app.database.read() as connection:
        match = load_one(connection, site, question_id).match
    if not any(s.target_id == target_id and s.judged_by is Stage.SCREEN for s in match.suggestions):
        return
    query = Query(
        match.question, match.as_of, match.hindsight, asked_about=(target_id,), read_every_pair=True
    )
    (again,) = app.matcher(site).match([query])
    if not (found := [one for one in again.suggestions if one.target_id == target_id]):
        raise UserError("That target has been judged wrong, blocked or deleted, so it is not read.")
    with app.database.write() as connection:
        matches.save_relation(connection, site, found[0])
