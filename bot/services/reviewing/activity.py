"""The audit log: what people sent to the site, and what they decided."""

from collections import defaultdict
from dataclasses import dataclass

from bot.app import App
from bot.domain import Question
from bot.services.accounts.reviewers import Reviewer
from bot.store.content import posts
from bot.store.operating import site_writes
from bot.store.review import audits, decisions

_PAGE_SIZE = 50


@dataclass(frozen=True)
class Activity:
    writes: list[site_writes.SiteWrite]
    decisions: list[decisions.Decision]
    audit_steps: list[audits.Step]
    # Every question that they name, by site and id.
    questions: dict[str, dict[int, Question]]
    has_more: bool


def activity(app: App, reviewer: Reviewer, site: str | None, page: int = 1) -> Activity:
    """On one site, or on all of the reviewer's."""
    sites = (site,) if site else reviewer.sites
    reviewer.require(*sites)
    window = _PAGE_SIZE + 1, (page - 1) * _PAGE_SIZE
    with app.database.read() as connection:
        writes = site_writes.latest(connection, sites, *window)
        decided = decisions.latest(connection, sites, *window)
        steps = audits.latest_steps(connection, sites, *window)
        named = defaultdict[str, set[int]](set)
        for done in (writes, decided):
            for one in done:
                named[one.site] |= {one.question_id, one.target_id or one.question_id}
        questions = {name: posts.by_id(connection, name, ids) for name, ids in named.items()}
    has_more = max(len(writes), len(decided), len(steps)) > _PAGE_SIZE
    return Activity(
        writes[:_PAGE_SIZE], decided[:_PAGE_SIZE], steps[:_PAGE_SIZE], questions, has_more
    )
