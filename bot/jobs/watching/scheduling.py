"""Repeats jobs with APScheduler, each in a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from bot.garbage import safe_for_threads

log = logging.getLogger(__name__)

Job = Callable[[], object]

_CLOCK_CHECK_SECONDS = 1
_CLOCK_STEP_SECONDS = 5


@contextmanager
def repeating(jobs: Mapping[str, tuple[float, Job]], stop: threading.Event) -> Iterator[None]:
    """Each job comes with its interval. Leaving sets `stop`, and waits for those under way."""
    # It warns whenever a job outlasts its interval, which here is the normal way to work.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    scheduler = BackgroundScheduler(
        # In one pool, every thread would come to run the models, and keep memory for them.
        executors={name: ThreadPoolExecutor(1) for name in jobs},
        job_defaults={"coalesce": True, "misfire_grace_time": None},
        timezone=UTC,
    )
    for name, (seconds, job) in jobs.items():
        scheduler.add_job(
            job, "interval", seconds=seconds, next_run_time=datetime.now(UTC), executor=name
        )
    watcher = threading.Thread(target=_follow_the_clock, args=(scheduler, stop), daemon=True)
    with safe_for_threads():
        watcher.start()
        scheduler.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()
            scheduler.shutdown()


def _follow_the_clock(scheduler: BackgroundScheduler, stop: threading.Event) -> None:
    """It plans by the time of day, so it would sleep for as long as the clock is set back."""
    latest = time.time()
    while not stop.wait(_CLOCK_CHECK_SECONDS):
        before, latest = latest, time.time()
        if latest < before - _CLOCK_STEP_SECONDS:
            log.warning("The clock was set back by %.0f seconds.", before - latest)
            for job in scheduler.get_jobs():
                job.modify(next_run_time=datetime.fromtimestamp(latest, UTC))
