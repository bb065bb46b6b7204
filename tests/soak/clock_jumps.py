"""Moves the clock of the process under test alone, and puts that process to sleep."""

import multiprocessing
import random
import signal
import threading
import time
from collections import Counter
from ctypes import c_double
from functools import partial

import time_machine

from bot.domain import DAY, HOUR
from tests.helpers.process import BotProcess

# Each is far longer than the soak waits for a daemon that has stalled.
_LENGTHS = [HOUR, 2 * DAY, 40 * DAY, 3650 * DAY]
_KINDS = ["back", "forward", "suspended"]
# In real time, which is long enough for requests in flight to be given up.
_SUSPENDED_SECONDS = 4
_SECONDS_BETWEEN_LOOKS = 0.1


class ClockJumps:
    def __init__(self, seed: int) -> None:
        self.made = Counter[str]()
        self._dice = random.Random(f"{seed} clock")
        self._offset = multiprocessing.RawValue(c_double, 0)
        # For each new process to call first, so that the clock stays wrong through a restart.
        self.follow = partial(_follow, self._offset)

    def jump(self, process: BotProcess) -> None:
        """The kinds take turns. It comes within a second, to find the daemon at any of its work."""
        kind = _KINDS[self.made.total() % len(_KINDS)]
        self.made[kind] += 1
        seconds = self._dice.choice(_LENGTHS)
        time.sleep(self._dice.random())
        if kind == "suspended":
            process.send(signal.SIGSTOP)
            time.sleep(_SUSPENDED_SECONDS)
        self._offset.value += -seconds if kind == "back" else seconds
        process.send(signal.SIGCONT)
        time.sleep(2 * _SECONDS_BETWEEN_LOOKS)


def _follow(offset: c_double) -> None:
    clock = time_machine.travel(time.time() + (first := offset.value)).start()

    def keep_up(known: float) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            before, known = known, offset.value
            clock.shift(known - before)

    threading.Thread(target=keep_up, args=[first], daemon=True).start()
