"""When the daemon's jobs run. No wait here ends at a time of day, which may never come."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from bot.daemon.ages import Ages
from bot.domain import Key
from bot.garbage import safe_for_threads
from bot.store.engine.database import Database
from bot.store.operating.key_values import KeyValueStore

log = logging.getLogger(__name__)

Job = Callable[[], object]


@contextmanager
def repeating(jobs: Mapping[str, tuple[float, Job]], stop: threading.Event) -> Iterator[None]:
    """Each job comes with its interval. Leaving sets `stop`, and waits for those under way."""
    # In one pool, every thread would come to run the models, and keep memory for them.
    threads = [
        threading.Thread(target=_repeat, args=(*job, stop), name=name) for name, job in jobs.items()
    ]
    with safe_for_threads():
        try:
            for thread in threads:
                thread.start()
            yield
        finally:
            stop.set()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()


def _repeat(seconds: float, job: Job, stop: threading.Event) -> None:
    while not stop.is_set():
        started = time.monotonic()
        try:
            job()
        except BaseException:  # A panic in a Rust library is no `Exception`.
            log.exception("%s failed, and will be tried again", threading.current_thread().name)
        stop.wait(seconds - (time.monotonic() - started) % seconds)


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
