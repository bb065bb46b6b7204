"""One question beside one of its targets, and why that target was suggested."""

from dataclasses import dataclass

from sqlalchemy import Connection

from bot.app import App
from bot.domain import Answer, KnowledgeUnit, Question, ReviewState, Stage, Verdict
from bot.errors import UserError
from bot.matching.query import Query
from bot.services.accounts.reviewers import Reviewer
from bot.services.check import as_it_stands
from bot.services.errors import NotFound
from bot.services.reviewing.comment_draft import draft_comment
from bot.services.targets import MatchedQuestion, Target, load_one
from bot.sites import question_in_url
from bot.stackexchange.api.items import addresses_in
from bot.store.content import posts, vectors
from bot.store.operating import site_writes
from bot.store.review import matches, originals, queue, verdicts
from models.manifest import Encoding
from models.text.stop_words import STOP_WORDS

_COMPARED = 200
# The similarity from which two questions are called much alike. It ranks nothing.
_ALIKE = 0.65
_EXAMPLES = 3
_WORD_PAIRS = 8


@dataclass(frozen=True)
class PastClosures:
    """What was closed against a target, the question under review aside."""

    closures: int
    alike: int
    examples: list[Question]  # the most alike


@dataclass(frozen=True)
class TargetDetails:
    answer: Answer | None
    past: PastClosures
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


def open_review(
    app: App, reviewer: Reviewer, site: str, question_id: int, target_id: int | None
) -> Review:
    """With the best target, if that one is not among them. It holds a waiting question."""
    matched = as_it_stands(app, reviewer, site, question_id)
    encoding = app.encoding(site)
    with app.database.read() as connection:
        entry = queue.find(connection, site, question_id)
        details = None
        if target := matched.target(target_id):
            id_ = target.question.id
            details = TargetDetails(
                _best_answer(posts.units(connection, site, [id_])[id_]),
                past_closures(connection, site, encoding, question_id, id_),
                draft_comment(connection, matched, target),
                verdicts.verdict_by(connection, site, question_id, id_),
                id_ in _linked_ids(site, matched.match.question),
            )
        writes = site_writes.on_question(connection, site, question_id)
    state = entry.state if entry else _state_outside_the_queue(matched)
    is_with_another = entry is not None and entry.holder not in (None, reviewer.key)
    if entry and state is ReviewState.WAITING and not is_with_another:
        with app.database.write() as connection:
            is_with_another = not queue.claim(connection, site, question_id, reviewer.key)
    return Review(entry, state, matched, target, details, writes, is_with_another)


def _state_outside_the_queue(matched: MatchedQuestion) -> ReviewState:
    question = matched.match.question
    if question.deleted_at or question.closed_at:
        return ReviewState.DELETED if question.deleted_at else ReviewState.CLOSED
    return ReviewState.JUDGED if matched.verdicts else ReviewState.WAITING


def _linked_ids(site: str, question: Question) -> set[int | None]:
    return {question_in_url(site, url) for url in addresses_in({"body": question.body})}


def _best_answer(unit: KnowledgeUnit) -> Answer | None:
    accepted_id = unit.question.accepted_answer_id
    return max(unit.answers, key=lambda one: (one.id == accepted_id, one.score), default=None)


def past_closures(
    connection: Connection, site: str, encoding: Encoding, question_id: int, target_id: int
) -> PastClosures:
    latest = originals.latest_duplicates(connection, site, target_id, _COMPARED)
    closures = originals.count_closures(connection, site, [target_id])[target_id]
    embedded = vectors.load(connection, site, encoding.key, [question_id, *latest])
    cosines = {}
    if own := embedded.pop(question_id, None):
        cosines = {
            id_: encoding.similarity(float(one[0] @ own[0])) for id_, one in embedded.items()
        }
    alike = sorted((id_ for id_ in cosines if cosines[id_] >= _ALIKE), key=lambda i: -cosines[i])
    examples = posts.by_id(connection, site, alike[:_EXAMPLES])
    return PastClosures(
        closures - (question_id in latest), len(alike), [examples[i] for i in alike[:_EXAMPLES]]
    )


def aligned_words(
    app: App, reviewer: Reviewer, site: str, question_id: int, target_id: int | None
) -> list[tuple[str, str]]:
    """The pairs with the most attention, each word once. It loads the models."""
    from bot.services.reviewing.explanation import align

    matched = as_it_stands(app, reviewer, site, question_id, offline=True)
    if (target := matched.target(target_id)) is None:
        raise NotFound("That question has no target.")
    with app.database.read() as connection:
        units = posts.units(connection, site, [question_id, target.question.id])
    alignment = align(app, site, units[question_id], units[target.question.id])
    if alignment is None or not alignment.weights.size:
        return []

    weights = alignment.weights
    pairs: dict[str, str] = {}
    for row in weights.max(axis=1).argsort()[::-1]:
        column = weights[row].argmax()
        newer, older = alignment.newer_words[row].lower(), alignment.older_words[column].lower()
        # Attention must go somewhere, so a pair says little unless each is the other's best.
        is_mutual = weights[:, column].argmax() == row
        is_telling = all(len(word) > 2 and word not in STOP_WORDS for word in (newer, older))
        if is_mutual and is_telling and older not in pairs.values():
            pairs.setdefault(newer, older)
    return list(pairs.items())[:_WORD_PAIRS]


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
