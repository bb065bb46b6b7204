"""Runs `bot` commands as processes that can be killed, without the imports for each."""

import multiprocessing
import os
import re
import signal
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

Preparation = Callable[[], None]

_SCALED_DOWN = {
    # The fixed waits after a failure, so that hours of them take minutes.
    "bot.stackexchange.api.transport._BLOCKED_SECONDS": 1,
    "bot.stackexchange.api.throttle._BACKOFF_MARGIN_SECONDS": 0.2,
    "bot.stackexchange.chat.room._UNNAMED_WAIT_SECONDS": 0.5,
    "bot.stackexchange.chat.account._BLOCKED_SECONDS": 1,
    "bot.stackexchange.chat.account._CAPTCHA_SECONDS": 1,
    # The soak's backoff and the bot's whole margin. A busy sandbox may take up a request only
    # after the daemon has given up on it, and that margin is all that allows for the delay.
    "bot.stackexchange.api.transport.UNSEEN_BACKOFF_SECONDS": 3,
    "bot.stackexchange.api.throttle.UNSEEN_BACKOFF_SECONDS": 3,
    # The encoder's cache, so that it is soon full and any further growth is a leak.
    "models.encoder.sentence_encoder._CACHE_MEGABYTES": 8,
}
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["bot.cli.main", "bot.daemon.daemon", "bot.web.app", "models.encoder.int8_network"]
)


class BotProcess:
    def __init__(self, log: Path, *arguments: object, first: Preparation | None = None) -> None:
        """Its stdout and stderr are appended to `log`. It calls `first` before the command."""
        log.touch()
        self._log, self._offset = log, log.stat().st_size
        self._process = _FORKS.Process(target=_main, args=(log, list(map(str, arguments)), first))
        self._process.start()
        self.pid = self._process.pid or 0

    @property
    def exit_code(self) -> int | None:
        return self._process.exitcode

    @property
    def output(self) -> str:
        with self._log.open("rb") as file:
            file.seek(self._offset)
            return file.read().decode(errors="replace")

    @property
    def address(self) -> str | None:
        """Of its pages, once it serves them."""
        found = re.search(r"queue is at (http://[0-9.:]+)/", self.output)
        return found[1] if found else None

    @property
    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    @property
    def handles(self) -> int:
        """Its threads and open files."""
        return sum(len(list(Path(f"/proc/{self.pid}/{kind}").iterdir())) for kind in ("task", "fd"))

    def send(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def end(self, number: signal.Signals | None = None, seconds: float = 300) -> int | None:
        """Waits for its exit code, after a signal if one is given."""
        if number and self.exit_code is None:
            self.send(number)
        self._process.join(seconds)
        return self.exit_code


def _main(log: Path, arguments: list[str], first: Preparation | None) -> None:
    from bot.cli.main import main

    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    for path, value in _SCALED_DOWN.items():
        module, name = path.rsplit(".", 1)
        constants = vars(import_module(module))
        constants[name] = min(constants[name], value)
    if first:
        first()
    main(arguments)
