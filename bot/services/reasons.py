"""Why each of a question's targets is offered, in sentences."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from bot.app import App
from bot.domain import END_OF_TIME
from bot.matching.search.terms import telling_words, word_token
from bot.services.accounts.reviewers import Reviewer
from bot.services.reviewing.review import PastClosures, past_closures
from bot.services.targets import MatchedQuestion, Target
from bot.store.content import rare_token_index
from bot.wording import RELATION_NAMES
from models.text.rare_tokens import (
    ABOUT,
    CODE_SHAPE,
    MESSAGE,
    RareTokens,
    codes_conflict,
    rare_tokens,
    shared_codes,
)

_TERMS_NAMED = 3
_TITLES_COUNTED = 16


def reasons_for(app: App, reviewer: Reviewer, matched: MatchedQuestion) -> dict[int, list[str]]:
    """Sentences of plain text, by target."""
    site, question = matched.site, matched.match.question
    reviewer.require(site)
    encoding, own = app.encoding(site), rare_tokens(question.title, question.body)
    reasons = {}
    with app.database.read() as connection:
        words = _rarest_first(connection, site, question.title)
        for target in matched.targets:
            past = past_closures(connection, site, encoding, question.id, target.question.id)
            reasons[target.question.id] = list(_reasons(own, words, target, past)) or [
                "The models picked it from the whole text, with no telling word in common."
            ]
    if matched.last_word and matched.targets and not matched.original:
        reasons[matched.targets[0].question.id].append(matched.last_word)
    return reasons


def _reasons(
    own: RareTokens, title_words: Sequence[str], target: Target, past: PastClosures
) -> Iterator[str]:
    if target.closed_against:
        yield "The site closed the question against it."
    elif target.suggestion is None:
        yield "A person named it as the original." if target.is_original else "It was rejected."
    for trigger in target.triggers[:1]:
        yield f"The question has its list's trigger phrase “{trigger}”."
    for phrase in target.not_for[:1]:
        yield f"Curators say that it is not for questions that contain “{phrase}”."
    if past.closures:
        were = "question was" if past.closures == 1 else "questions were"
        alike = f", {past.alike:,} much like this one" if past.alike else ""
        yield f"{past.closures:,} {were} closed against it{alike}."
    theirs = rare_tokens(target.question.title, target.question.body)
    shared, codes = own.tokens & theirs.tokens, shared_codes(own, theirs)
    if said := sorted(one.removeprefix(MESSAGE) for one in shared if one.startswith(MESSAGE)):
        yield f"Both quote “{said[0]}”."
    terms = sorted(codes) + sorted(
        one.removeprefix(ABOUT)
        for one in shared - codes
        if not one.startswith((MESSAGE, CODE_SHAPE))
    )
    if terms:
        yield f"Both name {', '.join(terms[:_TERMS_NAMED])}."
    elif not said and (words := _shared_words(title_words, target.question.title)):
        yield f"Both titles have {', '.join(f'“{word}”' for word in words[:_TERMS_NAMED])}."
    if codes_conflict(own, theirs):
        yield "They name different error codes or devices."
    if target.opinion:
        relation = RELATION_NAMES[target.opinion.relation]
        yield f"A language model says {relation}: {target.opinion.reason}"


def _rarest_first(connection: Connection, site: str, title: str) -> list[str]:
    """Or most titles on a site would have only the site's own subject in common."""
    words = [word for word in telling_words(title) if len(word) > 2]
    asked = [(word_token(word), END_OF_TIME, 0) for word in words]
    latest = dict(
        zip(words, rare_token_index.holders(connection, site, asked, _TITLES_COUNTED), strict=True)
    )
    # Of two words that fill the count, the rarer reaches further back.
    return sorted(words, key=lambda word: (len(latest[word]), min(latest[word], default=0)))


def _shared_words(words: Sequence[str], title: str) -> list[str]:
    theirs = telling_words(title)
    return [word for word in words if word in theirs]
