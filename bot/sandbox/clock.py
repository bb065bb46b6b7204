"""The played sites' own time."""

import time


class Clock:
    """Runs at `speed` site seconds per real second; 0 stands still."""

    def __init__(self, start: int, speed: float = 0.0) -> None:
        self._speed = speed
        self.jump_to(start)

    def now(self) -> int:
        site_time, real_time = self._anchor
        return int(site_time + (time.monotonic() - real_time) * self._speed)

    def jump_to(self, t: float) -> None:
        # One value, so that a server thread never sees half a jump.
        self._anchor = (t, time.monotonic())

    def advance(self, seconds: float) -> None:
        site_time, real_time = self._anchor
        self._anchor = (site_time + seconds, real_time)
