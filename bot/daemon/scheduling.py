"""Runs jobs with APScheduler, on a machine whose clock may jump.

APScheduler plans by the time of day. Left alone, it would list every run that a jump forward has
skipped, and sleep through a jump back.
"""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from bot.garbage import safe_for_threads

# It warns whenever a job is still running at its next turn, as long jobs are meant to be.
logging.getLogger("apscheduler").setLevel(logging.ERROR)

_CLOCK_CHECK_SECONDS = 1


@dataclass(frozen=True)
class Job:
    kind: str
    # Or a destination. None for a job that serves them all.
    site: str | None
    interval: float
    run: Callable[[], object]
    # For a job that spends quota: the seconds since its last run, in any process, before it is due.
    spacing: Callable[[], float] | None = None

    @property
    def name(self) -> str:
        return f"{self.kind} {self.site}" if self.site else self.kind


@contextmanager
def repeating(
    jobs: Iterable[Job], stop: threading.Event, run: Callable[[Job], object] = lambda job: job.run()
) -> Iterator[None]:
    """Each job starts at once. Leaving sets `stop`, and waits for those under way."""
    defaults = {"coalesce": True, "max_instances": 1, "misfire_grace_time": None}
    scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults)
    for job in jobs:
        # In one pool, every thread would come to run the models, and keep memory for them.
        scheduler.add_executor(ThreadPoolExecutor(1, {"thread_name_prefix": job.name}), job.name)
        scheduler.add_job(run, _FromNow(job.interval), [job], name=job.name, executor=job.name)
    # It can't be a job, since it would sleep with the others.
    watcher = threading.Thread(target=_follow_the_clock, args=(scheduler, stop), name="clock")
    with safe_for_threads():
        scheduler.start()
        try:
            watcher.start()
            yield
        finally:
            stop.set()
            if watcher.is_alive():
                watcher.join()
            scheduler.shutdown()


class _FromNow(BaseTrigger):
    """It never counts from the previous run, so no jump forward leaves runs to catch up on."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval if previous_fire_time else now


def _follow_the_clock(scheduler: BackgroundScheduler, stop: threading.Event) -> None:
    """Pulls in each job that a jump back has left more than its own interval away."""
    while not stop.wait(_CLOCK_CHECK_SECONDS):
        for job in scheduler.get_jobs():
            if job.next_run_time > datetime.now(UTC) + job.trigger.interval:
                job.modify(next_run_time=datetime.now(UTC))
        # The clock may have come forward again since the scheduler chose how long to sleep.
        scheduler.wakeup()
