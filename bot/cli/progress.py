"""How far a task has come, and how long the rest should take."""

import math
from collections.abc import Callable
from datetime import timedelta

# Results may arrive several at once, which over a moment would look like a great speed.
_SECONDS_TO_MEASURE = 3


class TimeLeft:
    """From the mean speed so far. Rich's own forgets any step that takes over 30 seconds."""

    def __init__(self, total: int, clock: Callable[[], float]) -> None:
        self._total, self._clock = total, clock
        self._done = 0
        # Speed counts from the first step's end: it may load a model, or be all of an earlier run.
        self._first: tuple[float, int] | None = None

    def advance(self, amount: int) -> None:
        self._done += amount
        self._first = self._first or (self._clock(), self._done)

    def __str__(self) -> str:
        """Names no time that it doesn't know, as when the total turns out too low."""
        if self._done >= self._total:
            return "100%"
        share = f"{100 * self._done // self._total}%"
        if not self._first:
            return share
        seconds, steps = self._clock() - self._first[0], self._done - self._first[1]
        if seconds < _SECONDS_TO_MEASURE or not steps:
            return share
        left = math.ceil(seconds / steps * (self._total - self._done))
        return f"{share}, ETA {timedelta(seconds=left)}"
