"""Limits how often each person may ask for something."""

import math
import threading
import time
from collections import deque


class RateLimit:
    """Of one process. A restart forgets it."""

    def __init__(self, most: int, seconds: float) -> None:
        self._most, self._seconds = most, seconds
        self._taken: dict[str, deque[float]] = {}
        self._lock = threading.Lock()

    def take(self, who: str) -> int:
        """Returns 0 and counts the request, or else the seconds until one would be allowed."""
        with self._lock:
            now, times = time.monotonic(), self._taken.setdefault(who, deque(maxlen=self._most))
            if len(times) == self._most and (left := times[0] + self._seconds - now) > 0:
                return math.ceil(left)
            times.append(now)
            return 0
