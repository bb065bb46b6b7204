"""Has the language model read something now, for a person who is waiting."""

from collections.abc import Sequence

from bot.app import App
from bot.domain import Match, Opinion
from bot.jobs.matching.ruling import to_read
from bot.jobs.opinions import usage
from bot.jobs.opinions.judge import Case, opinions_on, read_now
from bot.services.accounts.reviewers import Reviewer
from bot.store.review import entries, opinions

PATIENCE_SECONDS = 15


def read_match(app: App, site: str, match: Match) -> dict[tuple[int, int], Opinion]:
    """The new opinions, if the match lacked any and they came in time."""
    settings, question = app.settings.second_opinion, match.question
    if not settings.url or question.deleted_at:
        return {}
    ids = [one.target_id for one in to_read(match)]
    with app.database.read() as connection:
        ids = sorted(set(ids) - entries.unusable_among(connection, site, ids))
        given = opinions.current(connection, site, [question.id], settings.model)
        if all((question.id, id_) in given for id_ in ids):
            return {}
        case = Case.of(connection, site, question, ids, match.as_of)
    return read_now(app, [case], usage.FOR_NEAR_MISSES, PATIENCE_SECONDS)


def judge_members(
    app: App, reviewer: Reviewer, site: str, canonical_id: int, member_ids: Sequence[int]
) -> dict[int, Opinion]:
    """By member. Each that lacks an opinion takes a request, in the order given."""
    reviewer.require(site)
    pairs = [(id_, canonical_id) for id_ in member_ids if id_ != canonical_id]
    return {id_: one for (id_, _), one in opinions_on(app, site, pairs, PATIENCE_SECONDS).items()}
