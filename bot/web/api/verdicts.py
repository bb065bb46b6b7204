"""Giving a verdict on a pair, and taking it back. Neither touches the site."""

from flask import Blueprint
from pydantic import Field

from bot.domain import Verdict
from bot.services.errors import NotFound
from bot.services.questions import stored_or_fetched
from bot.services.reviewing import verdicts
from bot.services.reviewing.seen import SeenPair
from bot.web.api.shapes import ID, Shape
from bot.web.context import app, reviewer

routes = Blueprint("verdicts", __name__)

_PAIR = f"/sites/<site>/questions/<{ID}:question_id>/verdicts/<{ID}:target_id>"


class Seen(Shape):
    """What the question and its verdicts were like when its suggestions were read."""

    text_hash: str
    verdicts: list[str]


class NewVerdict(Shape):
    verdict: Verdict
    seen: Seen | None = Field(
        default=None,
        description="If it is given, the verdict is refused where the question has been edited "
        "since, or someone else has judged the pair or confirmed another original.",
    )
    seconds_ago: float | None = Field(
        default=None,
        ge=0,
        description="For a verdict that is delivered late: how long ago the person gave it. It is "
        "refused where it would overturn what was decided since.",
    )


class WhichVerdict(Shape):
    verdict: Verdict | None = Field(
        default=None,
        description="Undo only this verdict, so that a request which is sent twice undoes one.",
    )


class Recorded(Shape):
    verdict: Verdict
    still_waits: bool = Field(description="The question is still in the queue.")


class Undone(Shape):
    undone: Verdict
    warning: str | None = Field(description="What undo could not take back on the site.")


@routes.put(_PAIR)
def give_verdict(site: str, question_id: int, target_id: int, body: NewVerdict) -> Recorded:
    """Gives a verdict on a pair.

    The target need not be among the suggestions. A question that is not stored is fetched.
    """
    for id_ in (question_id, target_id):
        stored_or_fetched(app(), reviewer(), site, str(id_))
    seen = body.seen.model_dump() if body.seen else {}
    pair = SeenPair(site, question_id, target_id, any_target=True, **seen)
    still_waits = verdicts.decide(
        app(), reviewer(), pair, body.verdict, seconds_ago=body.seconds_ago
    )
    return Recorded(verdict=body.verdict, still_waits=still_waits)


@routes.delete(_PAIR)
def undo_verdict(site: str, question_id: int, target_id: int, query: WhichVerdict) -> Undone:
    """Takes back your last verdict on a pair, and restores any verdict that it replaced."""
    pair = SeenPair(site, question_id, target_id)
    undone = verdicts.undo_on_pair(app(), reviewer(), pair, only=query.verdict)
    if not (undone and undone.decision.verdict):
        raise NotFound("You have given no such verdict on that pair, so nothing was undone.")
    return Undone(undone=undone.decision.verdict, warning=undone.left_on_the_site or None)
