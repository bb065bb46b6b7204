"""What the site, people and the judge have said of some questions, as grouping reads it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, func, literal, select

from bot.domain import Question, Span, Verdict
from bot.store.content import lists, posts
from bot.store.content.tables import IS_NOT_DELETED, answers, asked_in, links, questions
from bot.store.engine.statements import count_rows, rows_among
from bot.store.review import entries
from bot.store.review.tables import matches, suggestions, verdicts

# Two questions' ids, the lower first.
Pair = tuple[int, int]
# The empty suffix keeps SQLite from reading all of a site's closures to find a few.
_IS_CLOSURE = links.c.kind.concat("") == "duplicate"


@dataclass(frozen=True, slots=True)
class Standing:
    """A question, with what speaks for it as a canonical."""

    question: Question
    answers: int = 0
    best_answer_score: int | None = None
    is_accepted: bool = False
    # Against it.
    closures: int = 0
    lists: tuple[str, ...] = ()
    is_blocked: bool = False

    @property
    def has_good_answer(self) -> bool:
        return self.is_accepted or (self.best_answer_score or 0) > 0


def pair(one: int, other: int) -> Pair:
    return (one, other) if one < other else (other, one)


def standings(
    connection: Connection, site: str, ids: Collection[int], bodies: bool = True
) -> dict[int, Standing]:
    """Of those that are stored, and not deleted."""
    scores = defaultdict[int, dict[int, int]](dict)
    given = select(*answers.c["question_id", "id", "score"]).where(answers.c.site == site)
    for id_, answer_id, score in rows_among(connection, given, answers.c.question_id, ids):
        scores[id_][answer_id] = score
    counts = select(links.c.target_id, func.count()).where(links.c.site == site, _IS_CLOSURE)
    counted = rows_among(connection, counts.group_by(links.c.target_id), links.c.target_id, ids)
    closures = {row[0]: row[1] for row in counted}
    listings = lists.listings(connection, site, ids)
    blocked = entries.unusable_among(connection, site, ids)
    columns = (
        column if bodies or column.name != "body" else literal("").label("body")
        for column in posts.QUESTION_COLUMNS
    )
    found = select(*columns).where(questions.c.site == site, IS_NOT_DELETED)
    return {
        one.id: Standing(
            one,
            answers=len(scores[one.id]),
            best_answer_score=max(scores[one.id].values(), default=None),
            is_accepted=one.accepted_answer_id in scores[one.id],
            closures=closures.get(one.id, 0),
            lists=tuple(listing.name for listing in listings[one.id]),
            is_blocked=one.id in blocked,
        )
        for one in map(posts.to_question, rows_among(connection, found, questions.c.id, ids))
    }


def closures(connection: Connection, site: str, ids: Collection[int]) -> set[tuple[int, int]]:
    """Each duplicate and its original, where either is among the questions."""
    ends = links.c["source_id", "target_id"]
    found = select(*ends).where(links.c.site == site, _IS_CLOSURE)
    return {(row[0], row[1]) for end in ends for row in rows_among(connection, found, end, ids)}


def verdicts_touching(
    connection: Connection, site: str, ids: Collection[int]
) -> dict[tuple[int, int], Verdict]:
    """By question and target, where either is among the questions."""
    ends = verdicts.c["question_id", "target_id"]
    found = select(*ends, verdicts.c.verdict).where(verdicts.c.site == site)
    rows = (row for end in ends for row in rows_among(connection, found, end, ids))
    return {(row[0], row[1]): Verdict(row[2]) for row in rows}


def chances(connection: Connection, site: str, ids: Collection[int]) -> dict[Pair, float]:
    """Of `duplicate`, for the questions' stored targets. The lower, if each has the other."""
    found = select(*suggestions.c["question_id", "target_id", "p_duplicate"]).filter_by(site=site)
    judged: dict[Pair, float] = {}
    for id_, target_id, chance in rows_among(connection, found, suggestions.c.question_id, ids):
        both = pair(id_, target_id)
        judged[both] = min(chance, judged.get(both, 1))
    return judged


def chances_against(
    connection: Connection, site: str, ids: Collection[int], canonical_id: int
) -> dict[Pair, float]:
    """What `chances` says of each with the canonical, without reading their other targets."""
    judged = chances(connection, site, [canonical_id])
    found = select(*suggestions.c["question_id", "p_duplicate"]).filter_by(site=site)
    # The sum has them found by question, and not among all that have that target.
    found = found.where(suggestions.c.target_id + 0 == canonical_id)
    for id_, chance in rows_among(connection, found, suggestions.c.question_id, ids):
        both = pair(id_, canonical_id)
        judged[both] = min(chance, judged.get(both, 1))
    return judged


def count_tagged(connection: Connection, site: str, tag: str | None) -> int:
    return count_rows(connection, asked_in(site, Span(), [tag] if tag else []))


def tagged_ids(connection: Connection, site: str, tags: Collection[str]) -> list[int]:
    return list(connection.scalars(select(questions.c.id).where(asked_in(site, Span(), tags))))


def count_unmatched(connection: Connection, site: str, tag: str | None) -> int:
    asked = asked_in(site, Span(), [tag] if tag else [])
    return count_rows(connection, asked, questions.c.match_id.is_(None))


def last_match_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(matches.c.id))) or 0


def matched_between(connection: Connection, site: str, after: int, last: int) -> set[int]:
    """The questions of those rows of `matches`."""
    found = select(matches.c.question_id).where(matches.c.id.between(after + 1, last))
    return set(connection.scalars(found.where(matches.c.site.concat("") == site)))
