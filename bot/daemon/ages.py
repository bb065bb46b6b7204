"""How long ago things happened, on a machine whose clock may be set to any time."""

import time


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
