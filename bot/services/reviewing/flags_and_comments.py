"""A flag or a comment: one person's click, in their name, sent at most once."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from sqlalchemy import Connection

from bot.app import App
from bot.domain import KnowledgeUnit, Link, LinkKind, Verdict
from bot.errors import UserError
from bot.services.accounts.reviewers import Reviewer
from bot.services.errors import Changed
from bot.services.questions import reread
from bot.services.reviewing.seen import SeenPair
from bot.services.reviewing.verdicts import is_decided_since, record, refuse_a_circle
from bot.services.targets import load_one
from bot.sites import is_meta
from bot.stackexchange.api.personal import COMMENT_LENGTHS, Flagged, PersonalApi
from bot.stackexchange.api.throttle import ApiUnavailable, OutcomeUnknown
from bot.store.content import links, posts
from bot.store.operating import site_writes
from bot.store.operating.site_writes import Kind, State
from bot.store.review import entries
from bot.wording import sentence

T = TypeVar("T")

_NOT_SENT = "Nothing was sent."


class _MayHaveArrived(UserError):
    """The only refusal after which something of the person's may be on the site."""


@contextmanager
def _saying_if_nothing_was_sent() -> Iterator[None]:
    """Whatever refused it, a person must not be left to wonder."""
    try:
        yield
    except UserError as error:
        if not isinstance(error, _MayHaveArrived) and _NOT_SENT.lower() not in str(error):
            error.args = (f"{sentence(error)} {_NOT_SENT}",)
        raise


@_saying_if_nothing_was_sent()
def flag(app: App, reviewer: Reviewer, pair: SeenPair) -> bool:
    """Also gives the verdict `duplicate`. Returns whether it closed the question."""
    reviewer.require(pair.site)
    site, question_id, sender = pair.site, pair.question_id, _Sender(app, reviewer, pair, Kind.FLAG)
    with app.database.read() as connection:
        target_id = pair.checked_target(connection)
        refuse_a_circle(connection, site, question_id, target_id)
    api = sender.permitted_api()
    if not sender.reread(target_id)[target_id].answers and not is_meta(site):
        raise UserError("The original has no answer, so the site would refuse the flag.")
    option_id = api.duplicate_option(site, question_id)
    flagged = sender.send(
        lambda: api.flag(site, question_id, option_id, target_id), target_id=target_id
    )
    # A moderator's flag closes it, whether or not the reply shows that yet.
    is_closed = bool(flagged.closed_at) or site in reviewer.moderates
    with app.database.write() as connection:
        if is_closed:
            _store_closure(connection, site, question_id, target_id, flagged)
        if not sender.is_overtaken(connection):
            record(connection, reviewer, pair, Verdict.DUPLICATE)
    return is_closed


@_saying_if_nothing_was_sent()
def comment(app: App, reviewer: Reviewer, pair: SeenPair, text: str, last_seen: int = 0) -> None:
    """`last_seen` is the id of the question's latest flag or comment that the person was shown."""
    reviewer.require(pair.site)
    with app.database.read() as connection:
        load_one(connection, pair.site, pair.question_id)
    text = " ".join(text.split())
    if len(text) not in COMMENT_LENGTHS:
        raise UserError(
            f"A comment has {COMMENT_LENGTHS[0]} to {COMMENT_LENGTHS[-1]} characters, and this "
            f"one has {len(text)}."
        )
    sender = _Sender(app, reviewer, pair, Kind.COMMENT, text, last_seen)
    api = sender.permitted_api()
    sender.reread(*filter(None, [pair.target_id]))
    sender.send(lambda: api.comment(pair.site, pair.question_id, text), comment=text)


def _store_closure(
    connection: Connection, site: str, question_id: int, target_id: int, flagged: Flagged
) -> None:
    """From the flag's reply, since a new read could get the cached one from before it."""
    closed_at = flagged.closed_at or flagged.site_time
    closed = replace(posts.by_id(connection, site, [question_id])[question_id], closed_at=closed_at)
    posts.save_questions(connection, site, [closed], flagged.site_time, imported=False)
    closure = Link(question_id, target_id, LinkKind.DUPLICATE, closed_at)
    links.save(connection, site, [closure], flagged.site_time)
    entries.refresh(connection, site, [question_id])


class _Sender:
    """The checks before one flag or comment, and its row in the audit log."""

    def __init__(
        self,
        app: App,
        reviewer: Reviewer,
        pair: SeenPair,
        kind: Kind,
        text: str = "",
        last_seen: int = 0,
    ) -> None:
        self.app, self.reviewer, self.pair, self.kind = app, reviewer, pair, kind
        self.site, self.question_id = pair.site, pair.question_id
        self.text, self.last_seen, self.begun = text, last_seen, time.time()

    def is_overtaken(self, connection: Connection) -> bool:
        """While the site is slow, the person can think again in another tab."""
        return is_decided_since(connection, self.reviewer, self.pair, Verdict.DUPLICATE, self.begun)

    def permitted_api(self) -> PersonalApi:
        if not self.reviewer.access_token:
            raise UserError(f"To {self.kind} from here, sign in with write access.")
        with self.app.database.read() as connection:
            self._check(connection)
        return self.app.api_for(self.reviewer.access_token)

    def _check(self, connection: Connection) -> None:
        for earlier in site_writes.on_question(connection, self.site, self.question_id):
            if (earlier.reviewer, earlier.kind) == (self.reviewer.key, self.kind):
                fate = "was sent" if earlier.state == State.SENT else "may have arrived"
                raise _MayHaveArrived(
                    f"Your {self.kind} on this question {fate}, so it is not sent again."
                )
            if earlier.kind == self.kind == Kind.COMMENT:
                if earlier.comment == self.text:
                    raise Changed(f"{earlier.reviewer_name} has already sent this same comment.")
                if earlier.id > self.last_seen:
                    raise Changed(
                        f"{earlier.reviewer_name} has commented since you opened this: "
                        f"“{earlier.comment}”"
                    )
        cap = self.app.settings.web.daily_writes
        if site_writes.count_today(connection, self.reviewer.key) >= cap:
            raise UserError(
                f"You have reached today's cap of {cap} flags and comments. It resets at 00:00 UTC."
            )
        # The site may answer from a cache that is older than a closure which is already stored.
        self._check_open(connection)
        self.pair.check_unchanged(connection, self.reviewer, "sent")
        if self.is_overtaken(connection):
            raise Changed("It was judged otherwise while the site was being read.")

    def _check_open(self, connection: Connection) -> None:
        if posts.by_id(connection, self.site, [self.question_id])[self.question_id].closed_at:
            raise UserError("The question has been closed on the site.")

    def reread(self, *other_ids: int) -> dict[int, KnowledgeUnit]:
        ids = [self.question_id, *other_ids]
        try:
            missing = set(ids) - reread(self.app, self.site, ids)
        except ApiUnavailable as error:
            raise UserError(f"The site could not be read. {error}") from None
        if missing:
            raise UserError(
                f"The {'question' if self.question_id in missing else 'original'} has been "
                "deleted, or the site left it out of its reply."
            )
        with self.app.database.read() as connection:
            self._check_open(connection)
            units = posts.units(connection, self.site, ids)
        if units[self.question_id].question.text_hash != self.pair.text_hash:
            raise UserError("The question has been edited. Read it again.")
        return units

    def send(self, request: Callable[[], T], **details: object) -> T:
        with self.app.database.write() as connection:
            self._check(connection)  # Again, for what happened while the site was read.
            id_ = site_writes.begin(
                connection,
                site=self.site,
                question_id=self.question_id,
                kind=self.kind,
                reviewer=self.reviewer.key,
                reviewer_name=self.reviewer.name,
                **details,
            )
        try:
            reply = request()
        except OutcomeUnknown as error:
            self._end(id_, State.UNKNOWN, str(error))
            raise _MayHaveArrived(
                f"No clear reply came, so your {self.kind} may or may not have arrived. It will "
                "not be sent again: look at the question on the site."
            ) from None
        except UserError as error:
            self._end(id_, State.REFUSED, str(error))
            raise
        self._end(id_, State.SENT)
        return reply

    def _end(self, id_: int, state: State, note: str | None = None) -> None:
        with self.app.database.write() as connection:
            site_writes.end(connection, id_, state, note)
