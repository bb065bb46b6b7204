"""Reads a chat room. Replies such as `tp` and `fp` become verdicts, and commands get answers."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import partial

from bot.announcing.destinations import Room
from bot.app import App
from bot.chat.answers import Answers, ChatAnswer, Refusal, acknowledgement, question_back
from bot.chat.parsing import Command, Feedback, Name, command_in, feedback_in
from bot.chat.replying import Replier
from bot.domain import CHAT_USER, DAY
from bot.errors import UserError
from bot.jobs.attempts import in_words
from bot.services.accounts.reviewers import Reviewer
from bot.services.reviewing import verdicts
from bot.services.reviewing.seen import SeenPair
from bot.services.sites import stored_sites
from bot.sites import question_url
from bot.stackexchange.chat.messages import Heard
from bot.store.operating import chat
from bot.store.operating.chat import Pair
from bot.store.review import outbox
from bot.store.review.outbox import State
from bot.store.review.verdicts import verdict_by

log = logging.getLogger(__name__)

_LISTENING_DAYS = 7
# After a stop, whoever asked longer ago than this no longer waits for an answer.
_PATIENCE_SECONDS = 600
_NOT_ONE_PAIR = "To give a verdict, use the reply arrow on a message of mine about one question."
_NOT_A_REVIEWER = "Only moderators, this room's owners and its listed reviewers can give verdicts."


class Listener:
    """Has a thread of its own, so a slow command holds up only the room's later commands."""

    def __init__(self, app: App, room: Room, stop: threading.Event) -> None:
        self._app, self._room, self._chat, self._stop = app, room, room.chat, stop
        self._replier = Replier(room.chat, stop)
        self._cursor: int | None = None

    def listen(self) -> None:
        # Unless all goes well, the next call catches up from the room's recent messages.
        cursor, self._cursor, room = self._cursor, None, self._room.key
        with self._app.database.read() as connection:
            last_id = outbox.last_reply(connection, room)
            week = _LISTENING_DAYS * DAY
            if not (self._chat.takes_commands or outbox.has_posted_within(connection, room, week)):
                return
        messages, next_cursor = self._chat.heard(cursor)
        oldest = self._now() - _PATIENCE_SECONDS if cursor is None else 0
        for heard in messages:
            answers = self._chat.takes_commands and heard.at >= oldest
            if heard.id > last_id and (self._stop.is_set() or not self._deal_with(heard, answers)):
                return
        self._cursor = next_cursor

    def _deal_with(self, heard: Heard, answers: bool) -> bool:
        """False when it must wait: it may answer a message whose id we have yet to learn."""
        feedback, pairs, doubted = feedback_in(heard.text), [], []
        is_command = heard.is_for_us and self._chat.takes_commands
        command = command_in(heard.text, bool(heard.parent_id)) if is_command else None
        if heard.parent_id and (feedback or command == Command(Name.WHY)):
            with self._app.database.read() as connection:
                about = connection, self._room.key, heard.parent_id
                doubted = chat.pairs_answered(*about, doubts=True)
                pairs = [*outbox.pairs_in(*about), *chat.pairs_answered(*about, False), *doubted]
                unsettled = () if pairs else outbox.unfinished(connection, self._room.key)
            if any(one.state is State.SENDING for one in unsettled):
                return False
        pair = _only_pair(pairs)
        if feedback and feedback.verdict and doubted and self._may_judge(heard, doubted[0][0]):
            self._note(heard)
            # Even after `k-`, or they would believe that it was recorded.
            if answers and self._replier.admits(heard):
                self._answer(heard, question_back(doubted[0]))
        elif feedback and (pairs or heard.is_for_us):
            self._take_feedback(heard, feedback, pair, answers and not feedback.silent)
        elif command:
            self._note(heard)  # First, so that a command which kills the process is not run again.
            self._obey(heard, command, pair, bool(doubted), answers)
        elif is_command and answers and not heard.parent_id:
            self._note(heard)
            self._replier.hint(heard, "unknown", "I don't know that command. Try `help`.")
        return True

    def _take_feedback(
        self, heard: Heard, feedback: Feedback, pair: Pair | None, answers: bool
    ) -> None:
        if pair and self._may_judge(heard, pair[0]):
            outcome = self._judge(heard, feedback, pair)
            if answers and self._replier.admits(heard):
                self._answer(heard, ChatAnswer(outcome, pair))
            return
        refusal = _NOT_A_REVIEWER if pair else _NOT_ONE_PAIR
        log.info("%s gave no verdict. %s", _person(heard, ()).signature, refusal)
        self._note(heard)
        if answers:
            self._replier.hint(heard, refusal, refusal)

    def _judge(self, heard: Heard, feedback: Feedback, pair: Pair) -> str:
        """Returns what came of it."""
        site, question_id, _ = pair
        reviewer, seen = _person(heard, [site]), SeenPair(*pair, any_target=True)
        message = verdicts.ChatMessage(self._room.key, heard.id, heard.at)
        who, url = reviewer.signature, question_url(site, question_id)
        if verdict := feedback.verdict:
            try:
                verdicts.decide(self._app, reviewer, seen, verdict, message)
            except UserError as refusal:
                self._note(heard)
                return str(refusal)
            with self._app.database.read() as connection:
                if verdict_by(connection, *pair) != (verdict, who):
                    return "Someone has judged that pair since, so I changed nothing."
            log.info("%s judged %s: %s.", who, url, verdict)
            return acknowledgement(verdict)
        if verdicts.undo_on_pair(self._app, reviewer, seen, message):
            log.info("%s undid their verdict on %s.", who, url)
            return "Your verdict is undone."
        return "You have no verdict on that pair to undo."

    def _obey(
        self, heard: Heard, command: Command, pair: Pair | None, is_doubted: bool, answers: bool
    ) -> None:
        # A choice of pings holds even if it is read late or is over the limit.
        is_choice = command.name in (Name.OPT_IN, Name.OPT_OUT)
        answers = answers and self._replier.admits(heard)
        if not (answers or is_choice):
            return
        reader, may_judge = _person(heard, self._sites()), partial(self._may_judge, heard)
        answering = Answers(
            self._app, self._room, heard.user_id, reader, may_judge, pair, is_doubted
        )
        try:
            answer = answering.to(command)
        except Refusal as refusal:
            answer = ChatAnswer(str(refusal))
        except Exception as error:
            cause = in_words(error)
            log.error("`%s` failed in chat. %s", command.name, cause or "", exc_info=not cause)
            answer = ChatAnswer("That failed, and my log says why.")
        if answers:
            self._answer(heard, answer)

    def _answer(self, heard: Heard, answer: ChatAnswer) -> None:
        if (message_id := self._replier.reply(heard, answer.text)) and answer.pair:
            with self._app.database.write() as connection:
                chat.note_answer(connection, self._room.key, message_id, answer.pair, answer.doubts)
        for text in answer.more if message_id else ():
            self._replier.reply(heard, text)

    def _may_judge(self, heard: Heard, site: str) -> bool:
        listed = self._app.settings.site_reviewers(site, self._room.key)
        return heard.user_id in listed or self._chat.may_judge(heard.user_id)

    def _note(self, heard: Heard) -> None:
        with self._app.database.write() as connection:
            outbox.note_reply(connection, self._room.key, heard.id)

    def _sites(self) -> list[str]:
        stored, watched = stored_sites(self._app), self._app.settings.sites
        return [site for site in watched if site in stored and self._room.covers(site)]

    def _now(self) -> float:
        """Chat keeps the sites' time, which our own clock may not."""
        return max(map(self._app.site_time, self._sites()), default=time.time())


def _person(heard: Heard, sites: Sequence[str]) -> Reviewer:
    return Reviewer(f"{CHAT_USER} {heard.user_id}", heard.user_name, tuple(sites))


def _only_pair(pairs: Sequence[tuple[str, int, int | None]]) -> Pair | None:
    match pairs:
        case [(str(site), int(question_id), int(target_id))]:
            return site, question_id, target_id
    return None
