"""How a long job tells its caller how far it has come."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

Advance = Callable[[int], object]


class Reporter:
    """Logs what is said and shows no progress. The command line's reporter draws bars."""

    def say(self, message: str) -> None:
        log.info("%s", message)

    @contextmanager
    def task(self, description: str, total: int) -> Iterator[Advance]:
        yield lambda amount: None
