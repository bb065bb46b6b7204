"""A site's most-duplicated questions, and those that are pinned or blocked."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from more_itertools import chunked
from sqlalchemy import Connection

from bot.app import App
from bot.domain import KnowledgeUnit, Listing, Question, TargetRule
from bot.errors import UserError
from bot.reporting import Reporter
from bot.services.accounts.reviewers import Reviewer
from bot.services.questions import fate, try_reread
from bot.sites import is_meta
from bot.store.content import lists, posts, vectors
from bot.store.review import originals, verdicts
from bot.wording import counted

CLEARED = "cleared"  # Neither pinned nor blocked.
_PAGE_SIZE = 25
_BATCH = 64
# The API would answer from its cache anyway.
_FRESH_SECONDS = 60


@dataclass(frozen=True)
class Originals:
    most: list[Question]
    ruled: list[Question]
    rules: dict[int, TargetRule]
    closures: dict[int, int]  # How many questions were closed against each.
    has_more: bool
    listings: dict[int, tuple[Listing, ...]]


@dataclass(frozen=True)
class RulesSet:
    """What came of it, in sentences."""

    done: list[str]
    warnings: list[str]


def originals_page(app: App, reviewer: Reviewer, site: str, page: int = 1) -> Originals:
    ruled = pinned_and_blocked(app, reviewer, site)
    rules = {question.id: rule for question, rule in ruled.items()}
    with app.database.read() as connection:
        most = originals.most_duplicated(connection, site, _PAGE_SIZE + 1, (page - 1) * _PAGE_SIZE)
        closures = most | originals.count_closures(connection, site, rules)
        questions = posts.by_id(connection, site, most)
        listings = lists.listings(connection, site, closures)
    listed = [questions[id_] for id_ in list(most)[:_PAGE_SIZE]]
    return Originals(listed, list(ruled), rules, closures, len(most) > _PAGE_SIZE, listings)


def pinned_and_blocked(app: App, reviewer: Reviewer, site: str) -> dict[Question, TargetRule]:
    reviewer.require(site)
    with app.database.read() as connection:
        rules = verdicts.rules(connection, site)
        questions = posts.by_id(connection, site, rules)
    return {questions[id_]: rule for id_, rule in rules.items()}


def set_rules(
    app: App,
    reviewer: Reviewer,
    site: str,
    rules: Mapping[int, TargetRule | None],
    seen: str | None = None,
    offline: bool = False,
) -> RulesSet:
    """Pins, blocks or clears stored questions, all or none. Those to pin are read afresh first.

    `seen` is the rule that the person saw, or `CLEARED`.
    """
    reviewer.require(site)
    pins = [id_ for id_, rule in rules.items() if rule is TargetRule.PINNED]
    with app.database.read() as connection:
        stale = originals.stale(connection, site, pins, app.site_time(site) - _FRESH_SECONDS)
    warnings = []
    if not offline and (failure := try_reread(app, site, stale)):
        warnings.append(f"The site could not be read, so the stored copy was used. {failure}")
    with app.database.write() as connection:
        for unit in posts.units(connection, site, pins).values():
            warnings += _objections(connection, site, unit)
        before = verdicts.rules(connection, site)
        for id_, rule in rules.items():
            stands = before.get(id_, CLEARED)
            if seen is not None and stands not in (rule or CLEARED, seen):
                raise UserError(
                    f"Question {id_} was {_change(seen, stands)} since you opened this, so nothing "
                    "was changed."
                )
            verdicts.set_rule(connection, site, id_, rule)
    done = [f"Question {id_} is {_change(before.get(id_), rule)}." for id_, rule in rules.items()]
    return RulesSet(done, warnings + make_searchable(app, site, pins, Reporter()))


def _change(before: str | None, after: str | None) -> str:
    if after in list(TargetRule):
        return str(after)
    return f"un{before}" if before in list(TargetRule) else "neither pinned nor blocked"


def _objections(connection: Connection, site: str, pinned: KnowledgeUnit) -> list[str]:
    """The site takes a closed question as an original, and an answer may yet come."""
    question, found = pinned.question, []
    if told := fate(connection, site, question):
        if question.deleted_at:
            raise UserError(f"{told} It can't be pinned, so nothing was changed.")
        found.append(f"{told} An open question makes a better original.")
    if not pinned.answers and not is_meta(site):
        found.append(
            f"Question {question.id} has no stored answer. The site closes nothing as a duplicate "
            "of an unanswered question."
        )
    return found


def make_searchable(app: App, site: str, ids: Collection[int], reporter: Reporter) -> list[str]:
    """Only a question with a vector is suggested, and no daemon may be running to give it one.

    Returns sentences about those that could not be embedded.
    """
    with app.database.read() as connection:
        lacking = vectors.lacking_among(connection, site, app.encoding(site).key, ids)
    if not lacking:
        return []

    from bot.jobs.matching.embed import embed_now

    failed = defaultdict(list)
    with reporter.task(f"Indexing {counted(len(lacking), 'question')}", len(lacking)) as advance:
        for batch in chunked(lacking, _BATCH):
            for question, reason in embed_now(app, site, batch).items():
                failed[reason].append(question.id)
            advance(len(batch))
    return [
        f"Question {id_}{f' and {len(more):,} more' if more else ''} can't be suggested yet: {why}"
        for why, (id_, *more) in failed.items()
    ]
