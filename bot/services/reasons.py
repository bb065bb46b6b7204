"""What speaks for closing a question against each of its targets, and what speaks against it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.app import App
from bot.domain import DAY, Question, Relation, Stage, date_text
from bot.jobs.matching.search_words import is_tag_unused
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.services.accounts.reviewers import Reviewer
from bot.services.targets import MatchedQuestion, Target
from bot.store.content import posts, vectors
from bot.store.review import originals
from bot.wording import RELATION_NAMES
from models.manifest import Encoding
from models.pairs import Difference
from models.text.preparation import plain_text
from models.text.rare_tokens import (
    ABOUT,
    CODE_SHAPE,
    MESSAGE,
    RareTokens,
    codes_conflict,
    rare_tokens,
    shared_codes,
)

_NAMED = 3
_CLOSURES_COMPARED = 200
# The similarity from which two questions are called much alike. It ranks nothing.
_ALIKE = 0.65
_DIFFERENCES = {
    "direction": "They may ask for opposite things: “{}” here, and “{}” there.",
    "release": "They name different releases: “{}” here, and “{}” there.",
    "product": "They name different products: “{}” here, and “{}” there.",
    "error": "They show different errors: “{}” here, and “{}” there.",
    "cause": "The cause may differ: “{}” here, and “{}” there.",
    "tried": "The asker may have tried it already: “{}” here, and “{}” there.",
    "cited": "The asker links to it, and so has probably read it.",
}
# As in 22.04, windows-10-mobile and office-2019. Three digits are more often a device.
_RELEASE_TAG = re.compile(r"(?:^|-)v?((?:20\d\d|\d\d?)(?:\.\d+)*)(?:\.x)?(?:-|$)")
_TWO_YEARS = 2 * 365 * DAY


@dataclass(frozen=True)
class Why:
    """In sentences of plain text. The passage that helps is the target's own."""

    reasons: list[str]
    reasons_against: list[str]
    # Of the questions that were closed against the target, those most like this one.
    examples: list[Question]


def reasons_for(app: App, reviewer: Reviewer, matched: MatchedQuestion, target: Target) -> Why:
    site, question = matched.site, matched.match.question
    reviewer.require(site)
    encoding = app.encoding(site)
    own, theirs = (rare_tokens(one.title, one.body) for one in (question, target.question))
    with app.database.read() as connection:
        closures, alike = _closures(connection, site, encoding, question.id, target.question.id)
        examples = posts.by_id(connection, site, alike[:_NAMED])
        against = [*_against(target, own, theirs), *_outdated(connection, matched, target)]
    reasons = [*_named_by(target), *_shared(own, theirs, {*question.tags, *target.question.tags})]
    if closures:
        were = "question was" if closures == 1 else "questions were"
        much = f", {len(alike):,} much like this one" if alike else ""
        reasons.append(f"{closures:,} {were} closed against it{much}.")
    if not reasons and target.suggestion:
        reasons.append("The models picked it by its meaning alone.")
    if opinion := target.opinion:
        side = reasons if opinion.relation is Relation.DUPLICATE else against
        side.append(f"A language model says {RELATION_NAMES[opinion.relation]}: {opinion.reason}")
    if matched.last_word and target is matched.targets[0] and not matched.original:
        (reasons if matched.likely else against).append(matched.last_word)
    return Why(reasons, against, [examples[id_] for id_ in alike[:_NAMED]])


def _named_by(target: Target) -> Iterator[str]:
    if target.closed_against:
        yield "The site closed the question against it."
    elif target.is_original and not target.suggestion:
        yield "A person named it as the original."
    for trigger in target.triggers[:1]:
        yield f"The question has its list's trigger phrase “{trigger}”."


def _shared(own: RareTokens, theirs: RareTokens, tags: set[str]) -> Iterator[str]:
    """A name that is a tag is only their subject."""
    shared, codes = (own.tokens & theirs.tokens) - tags, shared_codes(own, theirs)
    if said := sorted(one.removeprefix(MESSAGE) for one in shared if one.startswith(MESSAGE)):
        yield f"Both quote “{said[0]}”."
    terms = sorted(codes) + sorted(
        one.removeprefix(ABOUT)
        for one in shared - codes
        if not one.startswith((MESSAGE, CODE_SHAPE))
    )
    if terms:
        yield f"Both name {', '.join(terms[:_NAMED])}."


def _closures(
    connection: Connection, site: str, encoding: Encoding, question_id: int, target_id: int
) -> tuple[int, list[int]]:
    """How many others were closed against it, and those much like the question, closest first."""
    latest = originals.latest_duplicates(connection, site, target_id, _CLOSURES_COMPARED)
    count = originals.count_closures(connection, site, [target_id])[target_id]
    embedded = vectors.load(connection, site, encoding.key, [question_id, *latest])
    cosines = {}
    if own := embedded.pop(question_id, None):
        cosines = {
            id_: encoding.similarity(float(one[0] @ own[0])) for id_, one in embedded.items()
        }
    alike = sorted((id_ for id_ in cosines if cosines[id_] >= _ALIKE), key=lambda i: -cosines[i])
    return count - (question_id in latest), alike


def _against(target: Target, own: RareTokens, theirs: RareTokens) -> Iterator[str]:
    if target.is_rejected:
        yield f"A reviewer judged it {target.verdict}."
    for phrase in target.not_for[:1]:
        yield f"Curators say that it is not for questions that contain “{phrase}”."
    view = target.suggestion
    if view and view.judged_by is Stage.ANSWER:
        yield "It asks something else, and is here only for one of its answers."
    found = view.differences if view else ()
    yield from map(_in_words, found)
    if codes_conflict(own, theirs) and not any(one.kind == "error" for one in found):
        yield "They name different error codes or devices."


def _in_words(difference: Difference) -> str:
    kind, here, there = difference
    if kind == "pictures":
        return f"The {'question' if here else 'target'} has {here or there} to compare."
    return _DIFFERENCES[kind].format(here, there)


def _outdated(connection: Connection, matched: MatchedQuestion, target: Target) -> Iterator[str]:
    """The bot knows no release's date, but a whole site shows when its tag came into use."""
    answer = target.answer
    if not answer or matched.match.searched_share < MOSTLY_SEARCHED:
        return
    question, until = matched.match.question, answer.created_at + _TWO_YEARS
    for tag in question.tags if until < question.created_at else ():
        if not (release := _RELEASE_TAG.search(tag)):
            continue
        # An answer that names the release has been brought up to date.
        is_named = re.search(rf"(?<![\d.]){re.escape(release[1])}(?!\d)", plain_text(answer.body))
        if not is_named and is_tag_unused(connection, matched.site, tag, until):
            yield (
                f"The answer is from {date_text(answer.created_at, '%Y')}, over two years before "
                f"the site's first question in [{tag}]."
            )
            return
