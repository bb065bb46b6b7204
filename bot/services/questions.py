"""A site's questions, as a person names them or as the site has them now."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.app import App
from bot.domain import DAY, Key, KnowledgeUnit, Question
from bot.errors import UserError
from bot.jobs.fetching.fetch import fetch_by_id
from bot.services.accounts.reviewers import Reviewer
from bot.services.errors import NoSuchQuestion
from bot.sites import answer_url, post_in_url, question_id, question_in_url, question_url
from bot.store.content import links, posts
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import originals

# For so long after the site last showed a question, its stored copy is offered unread.
TRUSTED_SECONDS = DAY
# The userscript asks about every question that is opened, which must not stop the polling.
_KEPT_QUOTA_SHARE = 0.25
# While the API hangs, each page would otherwise wait for it anew.
_PAUSE_SECONDS = 600
_FAILED_AT = Key[float]("a precautionary reading failed at")


@dataclass(frozen=True)
class Reading:
    """A question as the site has it now, or else as it was stored."""

    question: Question
    # Since it was last read.
    was_edited: bool = False
    # Why the site could not be asked.
    failure: str | None = None


def site_of(reviewer: Reviewer, text: str, otherwise: str) -> str:
    """An address says which site it is on, whatever a form has chosen. An id does not."""
    named = [site for site in reviewer.sites if post_in_url(site, text)]
    return named[0] if named and otherwise not in named else otherwise


def stored_question(app: App, reviewer: Reviewer, site: str, text: str) -> Question:
    """By its id or address, or the address of an answer to it. The site is not asked."""
    reviewer.require(site)
    return named_question(app, site, text, offline=True)


def named_question(app: App, site: str, text: str, offline: bool) -> Question:
    """The caller checks that the person may see the site."""
    if not offline:
        id_ = _named_id(app, site, text)
        reread_to_be_sure(app, site, unread_for(app, site, [id_]))
        return _stored(app, site, id_) or _fetched(app, site, id_)
    with app.database.read() as connection:
        id_ = question_id(site, text, lambda one: posts.question_of(connection, site, one) or one)
        if stored := posts.by_id(connection, site, [id_]):
            return stored[id_]
    given = id_ if "/" not in text or question_in_url(site, text) else answer_url(site, id_)
    raise UserError(
        f"Question {given} is not stored. `bot check --site {site} {given}` fetches it."
    )


def stored_unit(app: App, reviewer: Reviewer, site: str, text: str) -> KnowledgeUnit:
    """That question, with its answers."""
    id_ = stored_question(app, reviewer, site, text).id
    with app.database.read() as connection:
        return posts.units(connection, site, [id_])[id_]


def stored_or_fetched(app: App, reviewer: Reviewer, site: str, text: str) -> Question:
    """Like `stored_question`, but the site is asked for one that is not stored, or long unread."""
    reviewer.require(site)
    return named_question(app, site, text, offline=False)


def read_afresh(app: App, reviewer: Reviewer, site: str, text: str) -> Reading:
    """Like `stored_or_fetched`, but the site is asked for a stored one too."""
    reviewer.require(site)
    id_ = _named_id(app, site, text)
    if not (before := _stored(app, site, id_)):
        return Reading(_fetched(app, site, id_))
    failure = try_reread(app, site, [id_])
    now = _stored(app, site, id_) or before
    # Not by the body, which can differ between a dump and the API with no edit.
    return Reading(now, (now.edited_at, now.title) != (before.edited_at, before.title), failure)


def unread_for(
    app: App, site: str, ids: Collection[int], seconds: int = TRUSTED_SECONDS
) -> list[int]:
    """Those of the stored questions that the site has not shown for so long."""
    since = app.site_time(site) - seconds
    with app.database.read() as connection:
        return originals.stale(connection, site, ids, since)


def has_spare_quota(app: App) -> bool:
    quota = app.api.throttle.quota()
    return quota.remaining >= _KEPT_QUOTA_SHARE * quota.maximum


def reread_to_be_sure(app: App, site: str, ids: Sequence[int]) -> bool:
    """For a reading that nobody has asked for. Returns whether the site was tried."""
    if not ids or is_reading_paused(app):
        return False
    if try_reread(app, site, ids):
        KeyValueStore(app.database).put(_FAILED_AT, time.time())
    return True


def is_reading_paused(app: App) -> bool:
    failed_at = KeyValueStore(app.database).get(_FAILED_AT) or 0
    return 0 <= time.time() - failed_at < _PAUSE_SECONDS or not has_spare_quota(app)


def reread(app: App, site: str, ids: Sequence[int]) -> set[int]:
    """Returns those that the site showed."""
    return {unit.question.id for unit in fetch_by_id(app.database, app.api, site, ids).units}


def try_reread(app: App, site: str, ids: Sequence[int]) -> str | None:
    """For when the stored copies will do. Returns why the site could not be asked, if so."""
    try:
        if ids:
            reread(app, site, ids)
    except UserError as error:
        return str(error)
    return None


def fate(connection: Connection, site: str, question: Question) -> str | None:
    """A sentence on what the site has done with a question, unless it is open."""
    if question.deleted_at:
        return f"Question {question.id} has been deleted."
    if not question.closed_at:
        return None
    originals = [question_url(site, id_) for id_ in links.originals(connection, site, question.id)]
    reason = f" as a duplicate of {' and '.join(originals)}" if originals else ""
    return f"Question {question.id} is closed{reason}."


def _named_id(app: App, site: str, text: str) -> int:
    def question_of(post_id: int) -> int:
        with app.database.read() as connection:
            stored = posts.question_of(connection, site, post_id)
        return stored or app.api.questions_of(site, [post_id]).get(post_id, post_id)

    return question_id(site, text, question_of)


def _stored(app: App, site: str, id_: int) -> Question | None:
    with app.database.read() as connection:
        return posts.by_id(connection, site, [id_]).get(id_)


def _fetched(app: App, site: str, id_: int) -> Question:
    page = fetch_by_id(app.database, app.api, site, [id_])
    if not page.units:
        raise NoSuchQuestion(
            f"{site} has no question {id_}. It may be deleted, or be an answer's id."
        )
    return page.units[0].question
