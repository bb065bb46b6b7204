"""Tells a question that can't be processed from a fault that would stop any question."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from sqlalchemy.exc import DataError, DBAPIError

from bot.domain import Question
from bot.errors import UserError
from bot.jobs.crashes import Crashes
from bot.store.database import Database
from bot.store.key_values import KeyValueStore

T = TypeVar("T")
Work = Callable[[Sequence[Question]], Sequence[T]]
# Why each of some questions can't be processed.
Reasons = dict[Question, str]

# The database, the disk and the model. No text can cause these, but for a value that is refused.
_NEVER_THE_QUESTIONS = (DBAPIError, OSError, UserError)
_LONGEST_REASON = 200
# One in its batch, and two alone, since any one may have been an operator's kill.
_CRASHES_TO_BLAME = 3


class Isolator:
    def __init__(self, database: Database | None, job: str | None = None) -> None:
        """Crashes are counted in `database`: the daemon's, and apart from them each job's."""
        store = KeyValueStore(database) if database else None
        self._crashes = Crashes(store, f"crashes {job}" if job else "crashes")
        self._process = "process" if job else "daemon"
        # Or a culprit in one thread could keep taking the same bystander in another with it.
        self._one_suspect = threading.Lock()

    def each_that_works(
        self, site: str, work: Work[T], questions: Sequence[Question]
    ) -> tuple[dict[Question, T], Reasons]:
        """The results, and a reason for each question that has none. `work` must store nothing.

        A question is blamed only if it fails alone, just after a plain text worked in its place.
        """
        if not any(self._crashes.count(site, question) for question in questions):
            found = self._outcome(site, work, questions)
            if not isinstance(found, str):
                return dict(zip(questions, found, strict=True)), {}
        done, reasons = {}, {}
        for question in questions:
            if isinstance(found := self._alone(site, work, question), str):
                reasons[question] = found
            else:
                (done[question],) = found
        return done, reasons

    def _alone(self, site: str, work: Work[T], question: Question) -> Sequence[T] | str:
        with self._one_suspect:
            if (crashes := self._crashes.count(site, question)) >= _CRASHES_TO_BLAME:
                return f"the {self._process} died {crashes} times while working on it"
            work([replace(question, title="How is this done?", body="<p>Why?</p>", tags=())])
            return self._outcome(site, work, [question])

    def _outcome(
        self, site: str, work: Work[T], questions: Sequence[Question]
    ) -> Sequence[T] | str:
        with self._crashes.risking(site, questions):
            try:
                return work(questions)
            except Exception as error:
                if isinstance(error, _NEVER_THE_QUESTIONS) and not isinstance(error, DataError):
                    raise
                reason = " ".join(f"{type(error).__name__}: {error}".split())
                return reason.encode(errors="replace").decode()[:_LONGEST_REASON]
