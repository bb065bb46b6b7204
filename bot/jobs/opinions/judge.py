"""One request about a question and its targets, within the day's cap, and its stored result."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.app import App
from bot.config import Settings
from bot.domain import END_OF_TIME, Key, Opinion, Question
from bot.jobs.matching.match import rule_again
from bot.jobs.opinions import prompt, usage
from bot.jobs.opinions.server import NoOpinion, OptionRefused, Server
from bot.matching.answers.choosing import choose_stored
from bot.store.content import posts
from bot.store.engine.database import Database
from bot.store.operating import key_values
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import opinions
from bot.store.review.opinions import TARGETS_READ, Subject

log = logging.getLogger(__name__)

# The options that the server has refused, by its fingerprint.
_REFUSED = Key[dict[str, list[str]]]("second opinion options")
# A person is not kept waiting for a server that has failed as lately as this.
_JUST_FAILED_SECONDS = 60


@dataclass(frozen=True)
class Case:
    site: str
    question: Question
    targets: Sequence[prompt.Shown]

    @classmethod
    def of(
        cls, connection: Connection, site: str, question: Question, ids: Sequence[int], as_of: int
    ) -> "Case":
        """The targets are in order of id, which tells the model nothing of the bot's view."""
        stored = posts.by_id(connection, site, ids)
        (helping,) = choose_stored(connection, site, [(question, list(stored), as_of)])
        shown = [
            prompt.Shown(target, one.answer, one.passage)
            if (one := helping.get(id_))
            else prompt.Shown(target)
            for id_, target in sorted(stored.items())
            if not target.deleted_at
        ]
        return cls(site, question, shown)

    @property
    def messages(self) -> list[dict[str, str]]:
        return prompt.messages(self.site, self.question, self.targets)


class Judge:
    """No transaction is open while it waits for the server."""

    def __init__(self, database: Database, settings: Settings, stop: threading.Event) -> None:
        self._database, self._settings, self._stop = database, settings, stop
        self._server = Server(settings.second_opinion, stop)
        self.model = self._server.model

    def read(self, case: Case, share: float) -> dict[int, Opinion]:
        """By target, or empty once `share` of the cap is spent. It raises `NoOpinion`."""
        while (refused := self._count_a_request(share)) is not None:
            try:
                said = self._server.ask(case.messages, len(case.targets), refused)
            except OptionRefused as option:
                log.info("The language model's server refuses %s. It won't be sent again.", option)
                known = {self._server.fingerprint: [*refused, str(option)]}
                KeyValueStore(self._database).put(_REFUSED, known)
            except NoOpinion as failure:
                if not self._stop.is_set():
                    with self._database.write() as connection:
                        usage.note_failure(connection, str(failure), failure.retry_in)
                raise
            else:
                given = dict(zip((one.question.id for one in case.targets), said, strict=True))
                self._store(case, given)
                return given
        return {}

    def subjects(self, case: Case) -> list[Subject]:
        asked, version = case.question, (self.model, prompt.VERSION)
        return [
            Subject(case.site, asked.id, target.id, asked.text_hash, target.text_hash, *version)
            for target in (one.question for one in case.targets)
        ]

    def _count_a_request(self, share: float) -> list[str] | None:
        """Before it is sent, so that no crash can lose one. Returns the options to leave out."""
        cap = self._settings.second_opinion.daily_cap
        with self._database.write() as connection:
            if not (used := usage.today(connection)).has_room(cap * share):
                return None
            usage.change(connection, asked=used.asked + 1)
            known = key_values.get(connection, _REFUSED) or {}
        if used.asked + 1 == cap:
            log.info("The language model has reached its cap of %d until midnight UTC.", cap)
        return known.get(self._server.fingerprint, [])

    def _store(self, case: Case, given: dict[int, Opinion]) -> None:
        with self._database.write() as connection:
            usage.change(connection, failing=False)
            if case.question.id:  # Nothing is kept of a draft.
                for subject in self.subjects(case):
                    opinions.note_try(connection, subject, given[subject.target_id])
                rule_again(connection, self._settings, case.site, [case.question.id])


def opinions_on(
    app: App,
    site: str,
    pairs: Iterable[tuple[int, int]],
    seconds: float | None = None,
    share: float = usage.FOR_OLD_QUESTIONS,
    as_asked: bool = False,
    is_patient: bool = False,
) -> dict[tuple[int, int], Opinion]:
    """By stored question and target. It asks for those that are missing, as far as it may.

    With `as_asked`, the model sees no answer that is newer than the question.
    """
    if not app.settings.second_opinion.url:
        return {}
    pairs, unread = list(dict.fromkeys(pairs)), defaultdict(list)
    with app.database.read() as connection:
        stored = posts.by_id(connection, site, {id_ for id_, _ in pairs})
        given = opinions.current(connection, site, stored, app.settings.second_opinion.model)
    for id_, target_id in pairs:
        if (id_, target_id) not in given and id_ in stored and not stored[id_].deleted_at:
            unread[stored[id_]].append(target_id)

    def cases() -> Iterator[Case]:
        for question, ids in unread.items():
            as_of = question.created_at if as_asked else END_OF_TIME
            for start in range(0, len(ids), TARGETS_READ):
                with app.database.read() as connection:
                    case = Case.of(connection, site, question, ids[start:][:TARGETS_READ], as_of)
                yield case

    given |= read_now(app, cases(), share, seconds, is_patient) if unread else {}
    return {pair: given[pair] for pair in pairs if pair in given}


def read_now(
    app: App, cases: Iterable[Case], share: float, seconds: float | None, is_patient: bool = False
) -> dict[tuple[int, int], Opinion]:
    """For someone who is waiting. It ends with the time, the cap or the server's first failure.

    For one who `is_patient`, the request that is under way at that time may take its whole timeout.
    """
    with app.database.read() as connection:
        if usage.today(connection).failed_within(_JUST_FAILED_SECONDS):
            return {}
    given: dict[tuple[int, int], Opinion] = {}
    with _set_after(seconds) as late:
        cut = threading.Event() if is_patient else late
        judge = Judge(app.database, app.settings, cut)
        for case in (one for one in cases if one.targets):
            try:
                if late.is_set() or not (said := judge.read(case, share)):
                    break
            except NoOpinion as failure:
                if cut.is_set() and not given:
                    with app.database.write() as connection:
                        usage.note_failure(connection, f"It took over {seconds:g} seconds.")
                if late.is_set() or not failure.answered:
                    break
            else:
                given |= {(case.question.id, id_): opinion for id_, opinion in said.items()}
    return given


@contextmanager
def _set_after(seconds: float | None) -> Iterator[threading.Event]:
    late = threading.Event()
    timer = threading.Timer(threading.TIMEOUT_MAX if seconds is None else seconds, late.set)
    timer.daemon = True
    timer.start()
    try:
        yield late
    finally:
        timer.cancel()
