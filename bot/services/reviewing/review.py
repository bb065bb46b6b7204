"""One question beside one of its targets, and why that target was suggested."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.app import App
from bot.domain import Answer, Question, ReviewState, Stage, Verdict
from bot.errors import UserError
from bot.matching.query import Query
from bot.services.accounts.reviewers import Reviewer
from bot.services.check import as_it_stands
from bot.services.errors import Changed
from bot.services.reasons import Why, reasons_for
from bot.services.reviewing.comment_draft import draft_comment
from bot.services.reviewing.seen import change_in_topic
from bot.services.targets import MatchedQuestion, Target, load_one, of_matches
from bot.services.topics.topic import Topic, topic_of
from bot.sites import question_in_url
from bot.stackexchange.api.items import addresses_in
from bot.store.content import posts
from bot.store.operating import site_writes
from bot.store.review import matches, queue, verdicts


@dataclass(frozen=True)
class TargetDetails:
    other_answers: list[Answer]
    why: Why
    draft_comment: str
    judged: tuple[Verdict, str] | None  # The verdict, and who gave it.
    # An asker who links it has often said why it doesn't help.
    is_linked: bool


@dataclass(frozen=True)
class Review:
    entry: queue.Entry | None  # None for a question that has no stored match.
    state: ReviewState
    matched: MatchedQuestion
    target: Target | None
    details: TargetDetails | None
    writes: list[site_writes.SiteWrite]
    is_with_another: bool
    # Only where the question is reviewed as its member. A canonical may have worse answers.
    topic: Topic | None
    own_answer: Answer | None


def open_review(
    app: App,
    reviewer: Reviewer,
    site: str,
    question_id: int,
    target_id: int | None,
    topic_id: int | None = None,
) -> Review:
    """With the best target, if that one is not among them. It holds a waiting question."""
    matched = as_it_stands(app, reviewer, site, question_id)
    topic = None
    if topic_id:
        matched, topic = _in_topic(app, matched, target_id, topic_id)
    target = matched.target(target_id or (topic.id if topic else None))
    why = reasons_for(app, reviewer, matched, target) if target else None
    with app.database.read() as connection:
        entry = queue.find(connection, site, question_id)
        details = None
        if target and why:
            id_ = target.question.id
            details = TargetDetails(
                other_answers(connection, site, target),
                why,
                draft_comment(matched, target),
                verdicts.verdict_by(connection, site, question_id, id_),
                id_ in _linked_ids(site, matched.match.question),
            )
        writes = site_writes.on_question(connection, site, question_id)
        own_answer = best_answer(connection, site, question_id) if topic else None
    state = entry.state if entry else _state_outside_the_queue(matched)
    if topic and topic.member(question_id) in topic.waiting:
        state = ReviewState.WAITING  # Whatever was decided about its other targets.
    is_with_another = entry is not None and entry.holder not in (None, reviewer.key)
    if entry and state is ReviewState.WAITING and not is_with_another:
        with app.database.write() as connection:
            is_with_another = not queue.claim(connection, site, question_id, reviewer.key)
    return Review(
        entry, state, matched, target, details, writes, is_with_another, topic, own_answer
    )


def _in_topic(
    app: App, matched: MatchedQuestion, target_id: int | None, topic_id: int
) -> tuple[MatchedQuestion, Topic | None]:
    """With the canonical among its targets, which the bot may never have suggested for it."""
    site, id_ = matched.site, matched.match.question.id
    with app.database.read() as connection:
        if target_id == topic_id and (change := change_in_topic(connection, site, id_, topic_id)):
            raise Changed(change)
        if not (topic := topic_of(connection, site, id_)) or topic.id == id_:
            return matched, None
        targets = of_matches(connection, site, [matched.match], also=[topic.id])[id_].targets
    return replace(matched, targets=targets), topic


def best_answer(connection: Connection, site: str, question_id: int) -> Answer | None:
    """The accepted one, or else the one with the highest score."""
    unit = posts.units(connection, site, [question_id])[question_id]
    accepted_id = unit.question.accepted_answer_id
    return max(unit.answers, key=lambda one: (one.id == accepted_id, one.score), default=None)


def _state_outside_the_queue(matched: MatchedQuestion) -> ReviewState:
    question = matched.match.question
    if question.deleted_at or question.closed_at:
        return ReviewState.DELETED if question.deleted_at else ReviewState.CLOSED
    return ReviewState.JUDGED if matched.verdicts else ReviewState.WAITING


def _linked_ids(site: str, question: Question) -> set[int | None]:
    return {question_in_url(site, url) for url in addresses_in({"body": question.body})}


def other_answers(connection: Connection, site: str, target: Target) -> list[Answer]:
    """Besides the one that helps. The accepted one comes first, and then the highest scores."""
    id_, accepted_id = target.question.id, target.question.accepted_answer_id
    every = posts.units(connection, site, [id_])[id_].answers
    others = (one for one in every if not target.answer or one.id != target.answer.id)
    return sorted(others, key=lambda one: (one.id != accepted_id, -one.score))


def read_closely(app: App, reviewer: Reviewer, site: str, question_id: int, target_id: int) -> None:
    """Has the classifier read a pair that the screen settled. A page keeps its order."""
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
