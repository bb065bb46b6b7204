"""A flag or a comment: one person's click, in their name, sent at most once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from sqlalchemy import Connection

from bot.app import App
from bot.domain import KnowledgeUnit, Link, LinkKind, Verdict
from bot.errors import UserError
from bot.services.deciding import decide
from bot.services.questions import reread
from bot.services.reviewer import Reviewer
from bot.services.shown import Shown
from bot.stackexchange.personal import COMMENT_LENGTHS, Flagged, PersonalApi
from bot.stackexchange.throttle import OutcomeUnknown
from bot.store import entries, links, posts, site_writes
from bot.store.site_writes import Kind, State

T = TypeVar("T")


@dataclass(frozen=True)
class Act:
    app: App
    reviewer: Reviewer
    shown: Shown

    @property
    def site(self) -> str:
        return self.shown.site

    @property
    def question_id(self) -> int:
        return self.shown.question_id

    def flag(self, target_id: int) -> bool:
        """Also gives the verdict `duplicate`. Returns whether it closed the question."""
        api = self._permitted(Kind.FLAG)
        if not self._reread(target_id)[target_id].answers:
            raise UserError("The original has no answer, so the site would refuse the flag.")
        option_id = api.duplicate_option(self.site, self.question_id)
        flagged = self._send(
            Kind.FLAG,
            lambda: api.flag(self.site, self.question_id, option_id, target_id),
            target_id=target_id,
        )
        # A moderator's flag closes it, whether or not the reply shows that yet.
        is_closed = bool(flagged.closed_at) or self.site in self.reviewer.moderates
        with self.app.database.write() as connection:
            if is_closed:
                self._store_closure(connection, target_id, flagged)
            pair = self.site, self.question_id, target_id
            decide(connection, self.reviewer, *pair, Verdict.DUPLICATE)
        return is_closed

    def comment(self, text: str) -> None:
        text = " ".join(text.split())
        if len(text) not in COMMENT_LENGTHS:
            raise UserError(
                f"A comment has {COMMENT_LENGTHS[0]} to {COMMENT_LENGTHS[-1]} characters, and this "
                f"one has {len(text)}."
            )
        api = self._permitted(Kind.COMMENT)
        self._reread()
        self._send(
            Kind.COMMENT, lambda: api.comment(self.site, self.question_id, text), comment=text
        )

    def _permitted(self, kind: Kind) -> PersonalApi:
        if not self.reviewer.token:
            raise UserError(f"To {kind} from here, sign in with write access.")
        with self.app.database.read() as connection:
            self._check(connection, kind)
        return self.app.api_for(self.reviewer.token)

    def _check(self, connection: Connection, kind: Kind) -> None:
        for earlier in site_writes.on_question(connection, self.site, self.question_id):
            if (earlier.reviewer, earlier.kind) == (self.reviewer.key, kind):
                fate = "was sent" if earlier.state == State.SENT else "may have arrived"
                raise UserError(f"Your {kind} on this question {fate}, so it is not sent again.")
        cap = self.app.settings.web.daily_writes
        if site_writes.count_today(connection, self.reviewer.key) >= cap:
            raise UserError(
                f"You have reached today's cap of {cap} flags and comments. It resets at 00:00 UTC."
            )
        # The site may answer from a cache that is older than a closure which is already stored.
        self._check_open(connection)
        if change := self.shown.change(connection, self.reviewer):
            raise UserError(f"{change} since you opened this, so nothing was sent.")

    def _check_open(self, connection: Connection) -> None:
        if posts.by_id(connection, self.site, [self.question_id])[self.question_id].closed_at:
            raise UserError("The question has been closed on the site, so nothing was sent.")

    def _reread(self, *other_ids: int) -> dict[int, KnowledgeUnit]:
        ids = [self.question_id, *other_ids]
        if missing := set(ids) - reread(self.app, self.site, ids):
            raise UserError(
                f"The {'question' if self.question_id in missing else 'original'} has been "
                "deleted, or the site left it out of its reply, so nothing was sent."
            )
        with self.app.database.read() as connection:
            self._check_open(connection)
            units = posts.units(connection, self.site, ids)
        if units[self.question_id].question.text_hash != self.shown.text_hash:
            raise UserError("The question has been edited, so nothing was sent. Read it again.")
        return units

    def _store_closure(self, connection: Connection, target_id: int, flagged: Flagged) -> None:
        """From the flag's reply, since a new read could get the cached one from before it."""
        closed_at = flagged.closed_at or flagged.site_time
        question = posts.by_id(connection, self.site, [self.question_id])[self.question_id]
        closed = replace(question, closed_at=closed_at)
        posts.save_questions(connection, self.site, [closed], flagged.site_time, imported=False)
        closure = Link(self.question_id, target_id, LinkKind.DUPLICATE, closed_at)
        links.save(connection, self.site, [closure], flagged.site_time)
        entries.refresh(connection, self.site, [self.question_id])

    def _send(self, kind: Kind, request: Callable[[], T], **details: object) -> T:
        with self.app.database.write() as connection:
            self._check(connection, kind)  # Again, for what happened while the site was read.
            id_ = site_writes.begin(
                connection,
                site=self.site,
                question_id=self.question_id,
                kind=kind,
                reviewer=self.reviewer.key,
                reviewer_name=self.reviewer.name,
                **details,
            )
        try:
            reply = request()
        except OutcomeUnknown as error:
            self._end(id_, State.UNKNOWN, str(error))
            raise UserError(
                f"No clear reply came, so your {kind} may or may not have arrived. It will not be "
                "sent again: look at the question on the site."
            ) from None
        except UserError as error:
            self._end(id_, State.REFUSED, str(error))
            raise
        self._end(id_, State.SENT)
        return reply

    def _end(self, id_: int, state: State, note: str | None = None) -> None:
        with self.app.database.write() as connection:
            site_writes.end(connection, id_, state, note)
