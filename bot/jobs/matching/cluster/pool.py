"""Hands batches to Ray's actors, and replaces an actor that dies.

Ray's own retries wait for the same actor, which is for ever if its machine has left the cluster.
"""

import heapq
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from bot.errors import UserError
from bot.jobs.matching.cluster.plan import Place

log = logging.getLogger(__name__)

Actor = Any

# A batch that was in the hands of this many dying workers is what kills them.
_ATTEMPTS = 4
# Long enough to download an encoder.
_START_SECONDS = 900


class Pool:
    """Each actor has a method `start`, and then takes one batch at a time."""

    def __init__(self, spawn: Callable[[Place], Actor], places: Sequence[Place]) -> None:
        self._spawn, self._window = spawn, 2 * len(places)
        self._places: dict[Actor, Place] = {}
        self._idle: list[Actor] = []
        # Each call's actor, and its batch's number, or None for `start`.
        self._running: dict[Any, tuple[Actor, int | None]] = {}
        self._failed_starts = 0
        for place in places:
            self._add(place)

    def wait_for_one(self) -> None:
        while not self._idle:
            self._next_event()

    def map(self, call: Callable[[Actor, Any], Any], batches: Iterable[Any]) -> Iterator[Any]:
        numbered = enumerate(batches)
        unreturned: dict[int, Any] = {}  # oldest first
        waiting: list[int] = []
        results: dict[int, Any] = {}
        losses: Counter[int] = Counter()
        while True:
            for number, batch in islice(numbered, self._window - len(unreturned)):
                unreturned[number] = batch
                heapq.heappush(waiting, number)
            while waiting and self._idle:
                actor, number = self._idle.pop(0), heapq.heappop(waiting)
                self._running[call(actor, unreturned[number])] = actor, number
            if not unreturned:
                return
            # Whatever has finished comes first, so that no worker idles while results are stored.
            oldest = next(iter(unreturned))
            if oldest in results and not self._has_event():
                del unreturned[oldest]
                yield results.pop(oldest)
                continue
            finished, result = self._next_event()
            if finished is None:
                continue
            if not isinstance(result, RayError):
                results[finished] = result
                continue
            losses[finished] += 1
            if losses[finished] == _ATTEMPTS:
                raise _giving_up("keep dying", result)
            heapq.heappush(waiting, finished)

    def _add(self, place: Place) -> None:
        actor = self._spawn(place)
        self._places[actor] = place
        self._running[actor.start.remote()] = actor, None

    def _has_event(self) -> bool:
        return bool(self._running and ray.wait(list(self._running), timeout=0)[0])

    def _next_event(self) -> tuple[int | None, Any]:
        """A batch's number, with its result or with the error that lost it."""
        working = any(number is not None for _, number in self._running.values())
        ended, _ = ray.wait(list(self._running), timeout=None if working else _START_SECONDS)
        if not ended:
            raise UserError(
                f"Ray has started no worker in {_START_SECONDS // 60} minutes. "
                "See whether other jobs hold its cores, with `ray status`."
            )
        actor, number = self._running.pop(ended[0])
        try:
            result = ray.get(ended[0])
        except RayTaskError as error:
            raise error.cause from error
        except RayError as error:
            self._replace(actor, error, starting=number is None)
            return number, error
        self._idle.append(actor)
        self._failed_starts = 0
        return number, result

    def _replace(self, actor: Actor, error: RayError, starting: bool) -> None:
        self._failed_starts += starting
        if self._failed_starts > _ATTEMPTS + len(self._places):
            raise _giving_up("can't start", error)
        log.warning("A Ray worker was lost; its work goes to the others until it is replaced.")
        ray.kill(actor)
        self._add(self._places.pop(actor))


def _giving_up(problem: str, error: RayError) -> UserError:
    return UserError(
        f"Ray's workers {problem} ({str(error).strip().splitlines()[-1]}). Each machine needs "
        "askedbefore installed, and memory to spare. Run this again to resume."
    )
