"""A site's most-duplicated questions, and those that are pinned or blocked."""

from dataclasses import dataclass

from bot.app import App
from bot.domain import Question, TargetRule
from bot.errors import UserError
from bot.services.reviewers import Reviewer
from bot.store import curation, originals, posts

CLEARED = "cleared"  # Neither pinned nor blocked.
_PAGE_SIZE = 25


@dataclass(frozen=True)
class Originals:
    most: list[Question]
    ruled: list[Question]
    rules: dict[int, TargetRule]
    closures: dict[int, int]  # How many questions were closed against each.
    has_more: bool


def originals_page(app: App, reviewer: Reviewer, site: str, page: int = 1) -> Originals:
    ruled = pinned_and_blocked(app, reviewer, site)
    rules = {question.id: rule for question, rule in ruled.items()}
    with app.database.read() as connection:
        most = originals.most_duplicated(connection, site, _PAGE_SIZE + 1, (page - 1) * _PAGE_SIZE)
        closures = most | originals.count_closures(connection, site, rules)
        questions = posts.by_id(connection, site, most)
    listed = [questions[id_] for id_ in list(most)[:_PAGE_SIZE]]
    return Originals(listed, list(ruled), rules, closures, len(most) > _PAGE_SIZE)


def pinned_and_blocked(app: App, reviewer: Reviewer, site: str) -> dict[Question, TargetRule]:
    reviewer.require(site)
    with app.database.read() as connection:
        rules = curation.rules(connection, site)
        questions = posts.by_id(connection, site, rules)
    return {questions[id_]: rule for id_, rule in rules.items()}


def set_rule(
    app: App,
    reviewer: Reviewer,
    site: str,
    question: Question,
    rule: TargetRule | None,
    seen: str | None = None,
) -> None:
    """Pins it, blocks it or clears both. `seen` is the rule that the person saw, or `CLEARED`."""
    reviewer.require(site)
    with app.database.write() as connection:
        stands = curation.rules(connection, site).get(question.id, CLEARED)
        if seen is not None and stands not in (rule or CLEARED, seen):
            raise UserError(
                f"Question {question.id} was {stands} since you opened this, so nothing was "
                "changed."
            )
        curation.set_rule(connection, site, question.id, rule)
