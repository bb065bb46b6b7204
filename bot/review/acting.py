"""A flag or a comment: one person's click, in their name, sent at most once."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.domain import KnowledgeUnit, Verdict
from bot.errors import UserError
from bot.review.deciding import decide
from bot.review.desk import Desk
from bot.review.reviewer import Reviewer
from bot.stackexchange.personal import COMMENT_LENGTHS, PersonalApi
from bot.stackexchange.throttle import OutcomeUnknown
from bot.store import posts, site_writes
from bot.store.site_writes import Kind, State


@dataclass(frozen=True)
class Act:
    desk: Desk
    reviewer: Reviewer
    site: str
    question_id: int
    # The text that the person was looking at.
    text_hash: str

    def flag(self, target_id: int) -> None:
        """Also gives the verdict `duplicate`."""
        api = self._permitted(Kind.FLAG)
        target = self._reread(target_id)[target_id]
        if target.question.deleted_at:
            raise UserError("The original has been deleted, so nothing was sent.")
        if not target.answers:
            raise UserError("The original has no answer, so the site would refuse the flag.")
        option_id = api.duplicate_option(self.site, self.question_id)
        self._send(
            Kind.FLAG,
            lambda: api.flag(self.site, self.question_id, option_id, target_id),
            target_id=target_id,
        )
        with self.desk.database.write() as connection:
            pair = self.site, self.question_id, target_id
            decide(connection, self.reviewer, *pair, Verdict.DUPLICATE)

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
        with self.desk.database.read() as connection:
            self._check_log(connection, kind)
        return self.desk.api_for(self.reviewer.token)

    def _check_log(self, connection: Connection, kind: Kind) -> None:
        for earlier in site_writes.on_question(connection, self.site, self.question_id):
            if (earlier.reviewer, earlier.kind) == (self.reviewer.key, kind):
                fate = "was sent" if earlier.state == State.SENT else "may have arrived"
                raise UserError(f"Your {kind} on this question {fate}, so it is not sent again.")
        cap = self.desk.settings.web.daily_writes
        if site_writes.count_today(connection, self.reviewer.key) >= cap:
            raise UserError(
                f"You have reached today's cap of {cap} flags and comments. It resets at 00:00 UTC."
            )

    def _reread(self, *other_ids: int) -> dict[int, KnowledgeUnit]:
        ids = [self.question_id, *other_ids]
        self.desk.reread(self.site, ids)
        with self.desk.database.read() as connection:
            units = posts.units(connection, self.site, ids)
        question = units[self.question_id].question
        if question.deleted_at or question.closed_at:
            fate = "deleted" if question.deleted_at else "closed"
            raise UserError(f"The question has been {fate} on the site, so nothing was sent.")
        if question.text_hash != self.text_hash:
            raise UserError("The question has been edited, so nothing was sent. Read it again.")
        return units

    def _send(self, kind: Kind, request: Callable[[], None], **details: object) -> None:
        with self.desk.database.write() as connection:
            self._check_log(connection, kind)  # Again, for two clicks that came at once.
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
            request()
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

    def _end(self, id_: int, state: State, note: str | None = None) -> None:
        with self.desk.database.write() as connection:
            site_writes.end(connection, id_, state, note)
