"""Tells a question that can't be processed from a fault that would stop any question."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from sqlalchemy.exc import DataError, DBAPIError

from bot.domain import Key, Question
from bot.errors import UserError
from bot.store.engine.database import Database
from bot.store.operating.key_values import KeyValueStore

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
        self._crashes = _Crashes(store, Key(f"crashes {job}" if job else "crashes"))
        self._process = "process" if job else "daemon"
        # Or a culprit in one thread could keep taking the same bystander in another with it.
        self._one_suspect = threading.Lock()

    def each_that_works(
        self, site: str, work: Work[T], questions: Sequence[Question]
    ) -> tuple[dict[Question, T], Reasons]:
        """The results, and a reason for each question that has none. `work` must store nothing.

        A question is blamed only if it fails alone, just after a plain text worked in its place.
        """
        if questions and not self.suspects(site, questions):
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

    def suspects(self, site: str, questions: Iterable[Question]) -> bool:
        """Whether a process has died while it worked on any of them."""
        return any(self._crashes.count(site, question) for question in questions)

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
                return reason.encode(errors="replace").decode()[:_LONGEST_REASON].rstrip(".")


class _Crashes:
    """Counts how often the process has died while it worked on a question.

    No handler runs after a crash in native code, or when the system kills for memory. So the count
    is stored beforehand, and taken back when the work ends.
    """

    def __init__(self, store: KeyValueStore | None, key: Key[dict[str, int]]) -> None:
        """Without `store`, for a process that must not write, it counts none."""
        self._store, self._key = store, key
        self._past = Counter(store.get(key) or {} if store else {})
        self._in_progress = Counter[str]()
        self._lock = threading.Lock()

    def count(self, site: str, question: Question) -> int:
        """An edit starts it afresh."""
        return self._past[_name(site, question)]

    @contextmanager
    def risking(self, site: str, questions: Sequence[Question]) -> Iterator[None]:
        """A question that the process outlives is cleared of its earlier crashes too."""
        names = Counter(_name(site, question) for question in questions)
        with self._lock:
            self._save(self._in_progress + names)
            self._in_progress += names
        try:
            yield
        finally:
            with self._lock:
                self._in_progress -= names
                for name in names:
                    del self._past[name]
                self._save(self._in_progress)

    def _save(self, in_progress: Counter[str]) -> None:
        if self._store:
            self._store.put(self._key, self._past + Counter(in_progress.keys()) or None)


def _name(site: str, question: Question) -> str:
    return f"{site} {question.id} {question.text_hash}"
