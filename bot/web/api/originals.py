"""A site's most-duplicated questions, and those that are pinned or blocked."""

from flask import Blueprint
from pydantic import Field

from bot.domain import TargetRule
from bot.services.canonicals import originals
from bot.services.questions import stored_or_fetched
from bot.web.api.shapes import ID, Paged, Paging, Post, Shape
from bot.web.context import app, reviewer

routes = Blueprint("originals", __name__)

_RULE = f"/sites/<site>/rules/<{ID}:question_id>"


class Ruled(Post):
    rule: TargetRule | None


class Original(Ruled):
    closures: int = Field(description="How many questions were closed against it.")


class RuleSet(Ruled):
    warnings: list[str] = Field(description="Such as that a pinned question has no answer.")


class NewRule(Shape):
    rule: TargetRule


@routes.get("/sites/<site>/originals")
def list_originals(site: str, query: Paging) -> Paged[Original]:
    """The questions that the most duplicates were closed against."""
    found = originals.originals_page(app(), reviewer(), site, query.page)
    items = [
        Original.of(site, one, rule=found.rules.get(one.id), closures=found.closures[one.id])
        for one in found.most
    ]
    return Paged[Original](items=items, page=query.page, has_more=found.has_more)


@routes.get("/sites/<site>/rules")
def list_rules(site: str, query: Paging) -> Paged[Ruled]:
    """The pinned and blocked questions."""
    found = originals.pinned_and_blocked(app(), reviewer(), site)
    ruled = [Ruled.of(site, question, rule=rule) for question, rule in found.items()]
    return Paged[Ruled].cut_from(ruled, query)


@routes.put(_RULE)
def set_rule(site: str, question_id: int, body: NewRule) -> RuleSet:
    """Pins or blocks a question."""
    return _change(site, question_id, body.rule)


@routes.delete(_RULE)
def clear_rule(site: str, question_id: int) -> RuleSet:
    """Undoes a pin or a block."""
    return _change(site, question_id, None)


def _change(site: str, question_id: int, rule: TargetRule | None) -> RuleSet:
    question = stored_or_fetched(app(), reviewer(), site, str(question_id))
    done = originals.set_rules(app(), reviewer(), site, {question.id: rule})
    return RuleSet.of(site, question, rule=rule, warnings=done.warnings)
