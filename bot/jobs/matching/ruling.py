"""The last word: what a language model's opinions make of a match. It changes no chance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from bot.config import Settings
from bot.domain import Match, Opinion, OwnView, Relation, Stage, Suggestion
from bot.sites import is_meta
from bot.store.content import lists
from bot.store.review import audits, opinions
from bot.store.review.opinions import NEAR, TARGETS_READ


def deciding_model(connection: Connection, settings: Settings, site: str) -> str | None:
    """None if there is no model, or the site's audits have made its opinions only advice."""
    model = settings.second_opinion.model if settings.second_opinion.url else None
    return None if not model or audits.model_does_worse(connection, site, model) else model


def picks(chance: float, flagged: bool, opinion: Opinion | None) -> bool:
    """Whether a pair by itself is a likely duplicate once the model has had its word."""
    if opinion and (flagged or chance >= NEAR):
        return opinion.relation is Relation.DUPLICATE
    return flagged


def to_read(match: Match) -> Sequence[Suggestion]:
    """The targets that the model is shown. A question that is not even a near miss has none."""
    best = match.suggestions[:TARGETS_READ]
    return best if any(one.flagged or one.chance >= NEAR for one in best) else ()


def with_last_word(
    connection: Connection,
    settings: Settings,
    site: str,
    found: Sequence[Match],
    unstored: Mapping[tuple[int, int], Opinion] | None = None,
) -> list[Match]:
    """By the stored opinions, and those on a draft. It asks for none."""
    alone = [match.alone() for match in found]
    if not (model := deciding_model(connection, settings, site)):
        return alone
    given = opinions.current(connection, site, [match.question.id for match in found], model)
    given |= unstored or {}
    return [_ruled(connection, site, one, model, given) if to_read(one) else one for one in alone]


def _ruled(
    connection: Connection,
    site: str,
    match: Match,
    model: str,
    given: Mapping[tuple[int, int], Opinion],
) -> Match:
    said = {
        one.target_id: opinion.relation
        for one in to_read(match)
        if (opinion := given.get((match.question.id, one.target_id)))
    }
    if match.suggestions[0].target_id not in said:
        return replace(match, judge=model)
    ruled_out = lists.ruled_out(connection, site, match.question, said)

    def as_said(one: Suggestion) -> Suggestion:
        if (relation := said.get(one.target_id)) is None:
            return replace(one, flagged=False)
        flagged = relation is Relation.DUPLICATE and _may_lead(site, one, ruled_out)
        stage = one.judged_by if relation is one.relation else Stage.LANGUAGE_MODEL
        return replace(one, relation=relation, judged_by=stage, flagged=flagged)

    def place(one: Suggestion) -> tuple[int, ...]:
        # Among equals the bot's order stands, since it knows which originals the site uses.
        closeness = list(Relation).index(said.get(one.target_id, Relation.ISOLATED))
        return not one.flagged, closeness, one.rank

    ordered = sorted(map(as_said, match.suggestions), key=place)
    return replace(
        match,
        suggestions=tuple(replace(one, rank=rank) for rank, one in enumerate(ordered, 1)),
        judge=model,
        own_views=tuple(
            OwnView(one.target_id, one.relation, one.judged_by, one.flagged)
            for one in match.suggestions
        ),
    )


def _may_lead(site: str, one: Suggestion, ruled_out: set[int]) -> bool:
    """The site refuses a target without an answer, and curators say what one is not for."""
    return one.target_id not in ruled_out and (one.flagged or one.target_answered or is_meta(site))
