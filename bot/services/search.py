"""Finds a site's questions from a person's words. `bot.matching.search.ordering` orders them."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from bot.app import App
from bot.domain import Listing, TargetRule
from bot.errors import UserError
from bot.jobs.matching.search_words import index_words
from bot.matching.search.terms import Hit, SearchTerms
from bot.services.questions import named_question
from bot.services.targets import load_one, notes_of
from bot.sites import names_a_post, question_url
from bot.store.content import lists, posts
from bot.store.review import originals
from models.text.preparation import plain_text

RESULTS, MOST_RESULTS = 10, 50
_EXCERPT = 200
NOTHING_FOUND = (
    "Nothing was found. A word in square brackets is a tag, which every result must have."
)


@dataclass(frozen=True, kw_only=True)
class SearchResult(Hit):
    closures: int  # How many questions have been closed against it.
    listings: tuple[Listing, ...]

    @property
    def lists(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.listings)

    @property
    def notes(self) -> list[str]:
        return notes_of(self.listings)

    @property
    def id(self) -> int:
        return self.question.id

    @property
    def title(self) -> str:
        return self.question.title

    @property
    def target_id(self) -> int:
        """What a question should be closed against, if a person picks this result."""
        return self.original_id or self.id

    @property
    def excerpt(self) -> str:
        return textwrap.shorten(plain_text(self.question.body), _EXCERPT, placeholder="…")

    @property
    def marks(self) -> list[str]:
        """What a curator weighs besides the title, in a few words each."""
        marks = [one.label for one in self.listings]
        if self.exact:
            marks.append("exact words")
        if self.closures:
            marks.append(f"{self.closures:,} duplicate{'s' * (self.closures > 1)}")
        if self.original_id:
            marks.append(f"a duplicate of #{self.original_id}")
        elif self.question.closed_at:
            marks.append("closed")
        elif not self.answered:
            marks.append("unanswered")
        return marks


def search(
    app: App,
    site: str,
    words: str,
    limit: int = RESULTS,
    as_of: int | None = None,
    offline: bool = False,
) -> list[SearchResult]:
    """Best first. The caller checks that the person may see the site.

    A post's address finds that question alone, which is read from the site unless `offline`.
    With `as_of`, the order knows only what is older than that, and no pin, block or list.
    """
    if not 1 <= limit <= MOST_RESULTS:
        raise UserError(f"A search gives 1 to {MOST_RESULTS} results.")
    if is_address(words):
        hits = [_at_address(app, site, words, offline)]
    else:
        terms = SearchTerms.parse(words)
        now = app.site_time(site) + 1 if as_of is None else as_of
        # Without a daemon, nothing else indexes a question that a page has fetched.
        sum(islice(index_words(app.database, site), 1))
        hits = app.search(site, terms, now, as_of is None)[:limit]
    ids = [hit.question.id for hit in hits]
    with app.database.read() as connection:
        closures = originals.count_closures(connection, site, ids)
        listed = lists.listings(connection, site, ids)
    return [
        SearchResult(closures=closures[id_], listings=listed[id_], **vars(hit))
        for id_, hit in zip(ids, hits, strict=True)
    ]


def inexact_notice(results: Sequence[SearchResult]) -> str | None:
    if results and all(one.exact is False for one in results):
        return "No result holds all of those words. These are the nearest in meaning."
    return None


def is_address(words: str) -> bool:
    """Of a post, on any site. A number may be an error code, and api/posts/1 a path in code."""
    is_hosted = "." in words.split("//")[-1].partition("/")[0]
    return is_hosted and names_a_post(words)


def _at_address(app: App, site: str, address: str, offline: bool) -> Hit:
    question = named_question(app, site, address.strip(), offline)
    if question.deleted_at:
        raise UserError(f"Question {question.id} has been deleted.")
    with app.database.read() as connection:
        original = load_one(connection, site, question.id).original
        answered = bool(posts.answered(connection, site, [question.id]))
        pinned = lists.rules(connection, site).get(question.id) is TargetRule.PINNED
    return Hit(question, answered, pinned, original.question.id if original else None, via=None)


def result_row(site: str, result: SearchResult) -> dict[str, Any]:
    """As plain values, for JSON."""
    question = result.question
    return {
        "id": question.id,
        "title": question.title,
        "url": question_url(site, question.id),
        "tags": list(question.tags),
        "author": question.author,
        "license": question.license or "CC BY-SA",
        "closures": result.closures,
        "lists": list(result.lists),
        "answered": result.answered,
        "closed": question.closed_at is not None,
        "pinned": result.pinned,
        "original_id": result.original_id,
        "via_id": result.via.id if result.via else None,
        "exact": result.exact,
        "answer_id": result.answer.id if result.answer else None,
    }
