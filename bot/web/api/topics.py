"""A site's topics, as `bot topics --json` gives them."""

from flask import Blueprint
from pydantic import Field

from bot.services.curating.browsing import some_topics
from bot.services.topics.topic import Lack, MemberState, topic_row
from bot.sites import tag_name
from bot.web.api.shapes import PAGE_SIZE, Paged, Paging, Shape
from bot.web.context import app, reviewer

routes = Blueprint("topics", __name__)


class TopicsQuery(Paging):
    tag: str = Field(default="", max_length=100, pattern=r"^[^\x00-\x1f]*$")
    lack: Lack | None = Field(default=None, description="Only the topics that lack this.")


class TopicQuestion(Shape):
    id: int
    url: str
    title: str = Field(description="Plain text.")
    author: str | None
    license: str | None = Field(description="Null for an unknown version of CC BY-SA.")
    score: int
    views: int | None
    answers: int
    has_good_answer: bool = Field(description="An upvoted or accepted one.")


class TopicMember(TopicQuestion):
    state: MemberState
    chance: float | None = Field(description="That it is a duplicate of the canonical.")
    chance_is_estimate: bool = Field(description="The pair was not read word by word.")
    closed_against: list[int]
    worth_merging: bool
    weaker_original: bool = Field(description="It is closed against a weaker original.")


class Topic(Shape):
    site: str
    canonical_id: int
    member_ids: list[int]
    gain: float = Field(description="What the topics are ordered by.")
    reasons: list[str]
    warning: str | None
    chosen_by_a_curator: bool
    lacks: list[Lack]
    canonical: TopicQuestion
    members: list[TopicMember]


@routes.get("/sites/<site>/topics")
def list_topics(site: str, query: TopicsQuery) -> Paged[Topic]:
    """The groups of questions that ask one thing. Those with the most to gain come first."""
    tag = tag_name(query.tag)
    found, has_more = some_topics(app(), reviewer(), site, tag, query.lack, PAGE_SIZE, query.page)
    items = [Topic(**topic_row(one)) for one in found]
    return Paged[Topic](items=items, page=query.page, has_more=has_more)
