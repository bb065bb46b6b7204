"""Suggestions for a question or a draft, search, and the queue."""

from typing import Any, Literal, Self

from flask import Blueprint, request
from pydantic import Field

from bot.domain import Proposal, Relation, ReviewState, Stage, Verdict
from bot.services import targets
from bot.services.check import as_on_the_site, check
from bot.services.reasons import reasons_for
from bot.services.reviewing.queue import View, following_page
from bot.services.search import MOST_RESULTS, search
from bot.services.targets import MatchedQuestion
from bot.sites import answer_url, comment_url, question_url, tag_name
from bot.web.api.shapes import ID, PAGE_SIZE, Paged, Paging, Post, Shape
from bot.web.api.verdicts import Seen
from bot.web.context import app, reviewer
from bot.wording import RELATION_NAMES

routes = Blueprint("questions", __name__)


class Comment(Shape):
    url: str
    author: str | None

    @classmethod
    def of(cls, site: str, proposal: Proposal) -> Self:
        return cls(url=comment_url(site, proposal.comment_id), author=proposal.author)


class UnjudgedTarget(Shape):
    """A comment proposes it, and the bot has not read it yet."""

    id: int
    url: str
    proposed: Comment


class HelpingAnswer(Shape):
    """Of a target's answers, the one that is likeliest to help."""

    id: int
    url: str
    passage: str = Field(description="The part of it that matters, as plain text.")
    score: int
    accepted: bool
    created_at: int
    author: str | None
    license: str

    @classmethod
    def of(cls, site: str, target: targets.Target) -> Self | None:
        if not (answer := target.answer):
            return None
        return cls(
            id=answer.id,
            url=answer_url(site, answer.id),
            passage=target.passage,
            score=answer.score,
            accepted=answer.id == target.question.accepted_answer_id,
            created_at=answer.created_at,
            author=answer.author,
            license=answer.license or "CC BY-SA",
        )


class Target(Post):
    """A likely original. One that is here only for a verdict or a closure has no chances."""

    relation: Relation
    label: str = Field(description="The relation in curators' words, such as `related`.")
    chance: float | None = Field(description="Of this relation, or if it is related, a closer one.")
    probabilities: dict[Relation, float] | None
    confidence: float | None = Field(description="That the site closes the question against it.")
    judged_by: Stage | None = Field(description="The stage that gave the relation.")
    flagged: bool = Field(description="It makes the question a likely duplicate.")
    answered: bool | None = Field(description="The site refuses a target that has no answer.")
    answer_id: int | None = Field(description="Of its answers, the likeliest to help.")
    answer: HelpingAnswer | None
    newer: bool = Field(description="It was asked after the question, as a pinned one may be.")
    verdict: Verdict | None
    closed_against: bool = Field(description="The site has closed the question against it.")
    triggers: list[str] = Field(description="Its lists' trigger phrases that the question has.")
    lists: list[str] = Field(description="The canonical lists that it is on.")
    not_for: list[str] = Field(description="Its “not for” phrases that the question has.")
    notes: list[str] = Field(description="What curators want its reviewers to know. Plain text.")
    proposed: Comment | None = Field(description="A comment that proposes it as the original.")

    @classmethod
    def of_target(cls, site: str, target: targets.Target, **more: Any) -> Self:
        one = target.suggestion
        return cls.of(
            site,
            target.question,
            relation=target.relation,
            label=RELATION_NAMES[target.relation],
            chance=None if target.is_overruled else one and round(one.chance_of_relation, 6),
            probabilities=one and {name: round(p, 6) for name, p in one.probabilities.items()},
            confidence=one and round(one.confidence, 6),
            judged_by=one and one.judged_by,
            flagged=bool(one and one.flagged),
            answered=one and one.target_answered,
            answer_id=target.answer.id if target.answer else None,
            answer=HelpingAnswer.of(site, target),
            newer=target.is_newer,
            verdict=target.verdict,
            closed_against=target.closed_against,
            triggers=list(target.triggers),
            lists=[listing.name for listing in target.listings],
            not_for=list(target.not_for),
            notes=target.notes,
            proposed=target.proposal and Comment.of(site, target.proposal),
            **more,
        )


class ExplainedTarget(Target):
    reasons: list[str] = Field(description="Why it is suggested, in sentences of plain text.")
    reasons_against: list[str] = Field(description="Why it may be no duplicate, likewise.")

    @classmethod
    def within(cls, matched: MatchedQuestion, target: targets.Target) -> Self:
        why = reasons_for(app(), reviewer(), matched, target)
        return cls.of_target(
            matched.site, target, reasons=why.reasons, reasons_against=why.reasons_against
        )


class Suggestions(Shape):
    question: Post | None = Field(description="Null for a draft.")
    targets: list[ExplainedTarget] = Field(description="The best first.")
    unjudged: list[UnjudgedTarget]
    problem: str | None = Field(description="Why the question could not be matched.")
    model: str
    searched_share: float = Field(description="How much of the site the bot has searched.")
    seen: Seen = Field(description="To hand back with a verdict.")

    @classmethod
    def of(cls, matched: MatchedQuestion) -> Self:
        site, match = matched.site, matched.match
        return cls(
            question=Post.of(site, match.question) if match.question.id else None,
            targets=[ExplainedTarget.within(matched, one) for one in matched.targets],
            unjudged=[
                UnjudgedTarget(
                    id=one.target_id,
                    url=question_url(site, one.target_id),
                    proposed=Comment.of(site, one),
                )
                for one in matched.unjudged_proposals
            ],
            problem=match.error,
            model=match.model,
            searched_share=round(match.searched_share, 4),
            seen=Seen(text_hash=match.question.text_hash, verdicts=matched.verdict_marks),
        )


class Draft(Shape):
    title: str = Field(pattern=r"\S")
    body: str = Field(default="", description="Plain text, unless `html` is set.")
    html: bool = Field(default=False, description="So that its code is told from its prose.")
    tags: list[str] = Field(default=[], max_length=5)


class QueueQuery(Paging):
    flagged: bool = Field(default=True, description="The likely duplicates, or else the others.")
    state: Literal["waiting", "judged", "closed", "deleted", "all"] = "waiting"
    alone: bool = Field(default=False, description="Only those that your one vote would close.")
    tag: str = Field(default="", max_length=100, pattern=r"^[^\x00-\x1f]*$")


class Queued(Shape):
    question: Post
    state: ReviewState
    flagged: bool
    targets: list[Target] = Field(description="The best three, and any that a comment proposes.")


@routes.get(f"/sites/<site>/questions/<{ID}:question_id>/suggestions")
def get_suggestions(site: str, question_id: int) -> Suggestions:
    """A question's likely originals.

    A question that is not stored is fetched, and one that is not matched is matched now. An older
    question is read from the site again, and so are targets that have been unread for a day.
    """
    return Suggestions.of(as_on_the_site(app(), reviewer(), site, question_id))


@routes.post("/sites/<site>/check")
def check_draft(site: str, body: Draft) -> Suggestions:
    """A draft's likely originals. Nothing is stored."""
    text, tags = (body.title.strip(), body.body.strip()), list(map(tag_name, body.tags))
    found = check(app(), reviewer(), site, "", *text, tags=tags, is_html=body.html)
    return Suggestions.of(found)


@routes.get("/sites/<site>/queue")
def list_queue(site: str, query: QueueQuery) -> Paged[Queued]:
    """The queue, with the likeliest duplicates first.

    A page begins after the last question of the page before it, as that was last sent to this
    token. So nothing is passed over when verdicts shorten the queue meanwhile.
    """
    state = None if query.state == "all" else ReviewState(query.state)
    within = reviewer().closable_alone if query.alone else None
    view = View((site,), query.flagged, state, tag=tag_name(query.tag) or None, within=within)
    token = request.headers["Authorization"]
    found = following_page(app(), reviewer(), token, view, query.page, PAGE_SIZE)
    items = [
        Queued(
            question=Post.of(site, one.match.question),
            state=entry.state,
            flagged=entry.flagged,
            targets=[Target.of_target(site, target) for target in one.targets],
        )
        for entry, one in found.rows
    ]
    return Paged[Queued](items=items, page=query.page, has_more=found.has_more)


class SearchQuery(Paging):
    q: str = Field(description="Words, error codes, and tags in square brackets.")


class Found(Post):
    closures: int = Field(description="How many questions were closed against it.")
    lists: list[str] = Field(description="The names of the canonical lists that have it.")
    notes: list[str] = Field(description="What those lists say of it. Plain text.")
    answered: bool
    pinned: bool
    target_id: int = Field(description="Its own id, or its original's if it is a duplicate.")
    target_url: str
    exact: bool | None = Field(
        description="It holds all the words, or its duplicate or answer does."
    )
    answer_id: int | None = Field(description="Set where an answer is why it was found.")
    answer_url: str | None


@routes.get("/sites/<site>/search")
def search_questions(site: str, query: SearchQuery) -> Paged[Found]:
    """Searches by meaning and by exact words. The best 50 results can be had."""
    found = [
        Found.of(
            site,
            one.question,
            closures=one.closures,
            lists=list(one.lists),
            notes=one.notes,
            answered=one.answered,
            pinned=one.pinned,
            target_id=one.target_id,
            target_url=question_url(site, one.target_id),
            exact=one.exact,
            answer_id=one.answer.id if one.answer else None,
            answer_url=answer_url(site, one.answer.id) if one.answer else None,
        )
        for one in search(app(), site, query.q, min(query.page * PAGE_SIZE + 1, MOST_RESULTS))
    ]
    return Paged[Found].cut_from(found, query)
