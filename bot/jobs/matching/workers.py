"""Hands out a site's embedding and matching as tasks, to this machine's cores or to a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol

from bot.app import App
from bot.domain import Match, Question
from bot.jobs.matching.isolating import Isolator, Reasons
from bot.jobs.matching.processes import ThisMachine
from bot.jobs.matching.tasks import AnswerBatch, Embedded, EmbeddedAnswers, Job, Result, Task
from bot.matching.query import Query
from models.manifest import Encoding


class Runner(Protocol):
    """Where a job's tasks run."""

    on_gpu: bool

    def map(self, tasks: Iterator[Task[Result]], matching: bool) -> Iterator[Result]:
        """In order, taking only a few tasks ahead. Only `matching` needs the model and indexes."""
        ...


class Workers:
    """A question that breaks a model gets a reason in place of its vectors, or a failed match."""

    def __init__(
        self,
        app: App,
        site: str,
        encoding: Encoding | None = None,
        runner: Callable[[Job], Runner] = ThisMachine,
    ) -> None:
        model, isolator = app.models.serving(site), Isolator(app.database, f"backfill {site}")
        self.encoding = encoding or app.models.encoding(site, model)
        self.job = Job(app, isolator, site, model, self.encoding)
        self._runner = runner(self.job)
        self.on_gpu = self._runner.on_gpu

    def embed(self, batches: Iterable[Sequence[Question]]) -> Iterator[tuple[Embedded, Reasons]]:
        tasks = (self._task(partial(Job.embed, questions=one), one) for one in batches)
        return self._runner.map(tasks, matching=False)

    def embed_answers(self, batches: Iterable[AnswerBatch]) -> Iterator[EmbeddedAnswers]:
        tasks = (
            self._task(partial(Job.embed_answers, batch=one), one.posts.values()) for one in batches
        )
        return self._runner.map(tasks, matching=False)

    def match(
        self, batches: Iterable[Sequence[Query]], unreadable: Reasons
    ) -> Iterator[list[Match]]:
        def task(queries: Sequence[Query]) -> Task[list[Match]]:
            asked = [query.question for query in queries]
            reasons = {one: unreadable[one] for one in asked if one in unreadable}
            return self._task(partial(Job.match, queries=queries, unreadable=reasons), asked)

        return self._runner.map(map(task, batches), matching=True)

    def _task(self, run: Callable[[Job], Result], posts: Iterable[Question]) -> Task[Result]:
        return Task(run, self.job.isolator.suspects(self.job.site, posts))
