"""Seeded faults on a share of all requests, and kills at the worst moments."""

import random
import signal
import threading
from collections import Counter
from collections.abc import Mapping
from functools import partial

from bot.sandbox import ChatUser, Fault, Sandbox
from bot.sandbox.server import ROOM
from tests.helpers.process import BotProcess

_FAULTY_SHARE = 0.2
_ANYWHERE = [
    *(Fault.RATE_LIMITED, Fault.CHALLENGE, Fault.BAD_GATEWAY),
    *(Fault.HANG, Fault.DRIP, Fault.BROKEN_OFF, Fault.HTML, Fault.OVERSIZED),
]
_FAULTS = {
    "API": [
        *(*_ANYWHERE, Fault.UNAVAILABLE, Fault.IP_BLOCKED, Fault.BACKOFF, Fault.REPEATED_PAGE),
        *(Fault.EMPTY_BY_ID, Fault.SHORT_BY_ID),
    ],
    "chat": [*_ANYWHERE, Fault.CONFLICT, Fault.SIGNED_OUT],
    "webhook": _ANYWHERE,
}
_BYSTANDER = ChatUser(5, "Bystander")
_LONGEST_DELAY_SECONDS = 2


class FaultInjector:
    def __init__(self, sandbox: Sandbox, seed: int) -> None:
        self.requests, self.faults, self.kills = Counter[str](), Counter[str](), Counter[str]()
        self._sandbox = sandbox
        self._rngs = {name: random.Random(f"{seed} {name}") for name in (*_FAULTS, "kills")}
        self._armed: tuple[BotProcess, str] | None = None
        self._lock = threading.Lock()
        sandbox.faults.choose = partial(self._choose, "API")
        sandbox.chat.faults.choose = partial(self._choose, "chat")
        sandbox.webhooks.faults.choose = partial(self._choose, "webhook")

    def arm(self, process: BotProcess) -> None:
        """It dies within seconds, or as its next write of some kind reaches the sandbox."""
        rng = self._rngs["kills"]
        moment = rng.choice([*_FAULTS]) if rng.random() < 0.5 else "timer"
        self._armed = process, moment
        if moment == "timer":
            threading.Timer(rng.uniform(0, _LONGEST_DELAY_SECONDS), self.fire, [moment]).start()

    def fire(self, moment: str | None = None) -> None:
        """Without a moment, now."""
        with self._lock:
            if self._armed and moment in (None, self._armed[1]):
                self._armed[0].send(signal.SIGKILL)
                self.kills[moment or "timer"] += 1
                self._armed = None

    def _choose(self, service: str, params: Mapping[str, str]) -> Fault | None:
        is_message = params.get("path", "").endswith("/messages/new")
        if is_message:  # Chat would hide a message that repeats the room's last one.
            self._sandbox.chat.say(ROOM, _BYSTANDER, "Hello.")
        if is_message or service == "webhook" or {"option_id", "body"} & params.keys():
            self.fire(service)
        self.requests[service] += 1
        if self._rngs[service].random() >= _FAULTY_SHARE:
            return None
        self.faults[service] += 1
        return self._rngs[service].choice(_FAULTS[service])
