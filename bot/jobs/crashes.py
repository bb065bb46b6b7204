"""Counts how often the process has died while it worked on a question.

No handler runs after a crash in native code, or when the system kills for memory. So the count is
stored beforehand, and taken back when the work ends.
"""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bot.domain import Question
from bot.store.key_values import KeyValueStore


class Crashes:
    def __init__(self, store: KeyValueStore | None, key: str) -> None:
        """Without `store`, for a process that must not write, it counts none."""
        self._store, self._key = store, key
        self._past = Counter[str](store.get(key) if store else None)
        self._in_hand = Counter[str]()
        self._lock = threading.Lock()

    def count(self, site: str, question: Question) -> int:
        """An edit starts it afresh."""
        return self._past[_name(site, question)]

    @contextmanager
    def risking(self, site: str, questions: Sequence[Question]) -> Iterator[None]:
        """A question that the process outlives is cleared of its earlier crashes too."""
        names = Counter(_name(site, question) for question in questions)
        with self._lock:
            self._save(self._in_hand + names)
            self._in_hand += names
        try:
            yield
        finally:
            with self._lock:
                self._in_hand -= names
                for name in names:
                    del self._past[name]
                self._save(self._in_hand)

    def _save(self, in_hand: Counter[str]) -> None:
        if self._store:
            self._store.put(self._key, self._past + Counter(in_hand.keys()))


def _name(site: str, question: Question) -> str:
    return f"{site} {question.id} {question.text_hash}"
