"""How long ago things happened, on a machine whose clock may be set to any time."""

import math
import time

from bot.domain import Key
from bot.store.engine.database import Database
from bot.store.operating.key_values import KeyValueStore


class Ages:
    """Takes the longer of two counts, since the time of day can be set back, and the monotonic
    clock stops while the machine is suspended. So a jump forward counts as time that has passed.
    """

    def __init__(self, if_ahead: float = 0) -> None:
        """`if_ahead` is the age of a moment that lies in the future when it is first seen."""
        self._if_ahead = if_ahead
        self._seen: dict[str, tuple[float, float]] = {}

    def of(self, name: str, moment: float) -> float:
        """In seconds. `moment` is the time of day at which the named thing last happened."""
        by_clock = time.time() - moment
        seen, began = self._seen.get(name, (None, 0.0))
        if seen != moment:
            began = time.monotonic() - (by_clock if by_clock >= 0 else self._if_ahead)
            self._seen[name] = moment, began
        return max(by_clock, time.monotonic() - began)

    def redated(self, name: str, moment: float) -> float:
        """The moment, by the clock as it now stands."""
        age = self.of(name, moment)
        earlier = time.time() - age
        return earlier if earlier < moment - 1 else moment


class LastRuns:
    """Stored, so that restarting again and again can neither drain the quota nor put a job off."""

    def __init__(self, database: Database) -> None:
        self._store = KeyValueStore(database)
        # Of a run from before the clock was set back, a new process can't tell the age.
        self._ages = Ages(if_ahead=math.inf)

    def is_due(self, key: str, seconds: float, at_first: bool = True) -> bool:
        """A job that has never run is due at once, or else an interval from now."""
        if (last := self._store.get(Key[float](key))) is not None:
            return self._ages.of(key, last) >= seconds
        if not at_first:
            self.note(key)
        return at_first

    def note(self, key: str) -> None:
        self._store.put(Key[float](key), now := time.time())
        self._ages.of(key, now)
