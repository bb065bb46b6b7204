"""The audit log: what people sent to the site, and what they decided."""

from dataclasses import dataclass

from bot.app import App
from bot.services.reviewers import Reviewer
from bot.store import decisions, results, site_writes

_PAGE_SIZE = 50


@dataclass(frozen=True)
class Activity:
    writes: list[site_writes.SiteWrite]
    decisions: list[decisions.Decision]
    # A verdict from the command line may be on a question that has no review.
    unmatched_ids: set[int]
    has_more: bool


def activity(app: App, reviewer: Reviewer, site: str, page: int = 1) -> Activity:
    reviewer.require(site)
    window = _PAGE_SIZE + 1, (page - 1) * _PAGE_SIZE
    with app.database.read() as connection:
        writes = site_writes.latest(connection, site, *window)
        decided = decisions.latest(connection, site, *window)
        ids = {one.question_id for one in decided}
        unmatched = ids - results.load(connection, site, ids).keys()
    has_more = max(len(writes), len(decided)) > _PAGE_SIZE
    return Activity(writes[:_PAGE_SIZE], decided[:_PAGE_SIZE], unmatched, has_more)
