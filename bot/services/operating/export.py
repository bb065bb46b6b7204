"""Suggestions as rows of plain values, for JSON and CSV."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from bot.app import App
from bot.domain import Match, Opinion, Proposal, Span, Verdict
from bot.matching.answers.choosing import choose_stored
from bot.services.accounts.reviewers import Reviewer
from bot.sites import comment_url
from bot.store.content import posts
from bot.store.review import matches, opinions, proposals


def export(app: App, reviewer: Reviewer, site: str, span: Span) -> Generator[dict[str, Any]]:
    """Every stored suggestion, from one view of the database that lasts until the last is read."""
    reviewer.require(site)
    with app.database.read() as connection:
        given, proposed = opinions.current(connection, site), proposals.on(connection, site)
        for stored in matches.every(connection, site, span, app.settings.for_site(site).tags):
            match = _with_answers(connection, site, stored.match)
            comments = proposed.get(match.question.id, ())
            for row in suggestion_rows(site, match, stored.verdicts, comments):
                yield row | _opinion_fields(given.get((row["question_id"], row["target_id"])))


def _with_answers(connection: Connection, site: str, match: Match) -> Match:
    """Chooses again where the answer has been deleted, or where an earlier release named none."""
    named = [one.answer_id for one in match.suggestions if one.answer_id]
    stored = posts.questions_of(connection, site, named)
    lacking = [
        one.target_id
        for one in match.suggestions
        if one.target_answered and stored.get(one.answer_id or 0) != one.target_id
    ]
    if not lacking:
        return match
    (chosen,) = choose_stored(connection, site, [(match.question, lacking, match.as_of)])
    ids = dict.fromkeys(lacking) | {id_: one.answer.id for id_, one in chosen.items()}
    mended = (
        replace(one, answer_id=ids.get(one.target_id, one.answer_id)) for one in match.suggestions
    )
    return replace(match, suggestions=tuple(mended))


def _opinion_fields(opinion: Opinion | None) -> dict[str, str | None]:
    return {
        "opinion_relation": opinion.relation if opinion else None,
        "opinion_reason": opinion.reason if opinion else None,
        "opinion_model": opinion.model if opinion else None,
    }


def suggestion_rows(
    site: str,
    match: Match,
    verdicts: Mapping[int, Verdict | None],
    proposed: Iterable[Proposal] = (),
) -> Iterator[dict[str, Any]]:
    comments = {one.target_id: comment_url(site, one.comment_id) for one in proposed}
    for one in match.suggestions:
        yield {
            "site": site,
            "question_id": one.question_id or None,  # A draft has none.
            "target_id": one.target_id,
            "rank": one.rank,
            "relation": one.relation,
            "probabilities": {name: round(p, 6) for name, p in one.probabilities.items()},
            "confidence": round(one.confidence, 6),
            "flagged": one.flagged,
            "verdict": verdicts.get(one.target_id),
            "model": match.model,
            "calibrated": match.calibrated,
            "searched_share": round(match.searched_share, 4),
            "hindsight": match.hindsight,
            "target_answered": one.target_answered,
            "target_original_id": one.target_original_id,
            "answer_id": one.answer_id,
            "proposed_in_comment": comments.get(one.target_id),
            "judged_by": one.judged_by,
            "differences": [difference._asdict() for difference in one.differences],
        }
