"""Gathers questions around canonicals. It reads no database, and runs no model.

Duplication is not transitive, so the links between questions only say where to look. A question
joins a topic on its own chance against the canonical, or on the word of the site or of a person.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from bot.domain import Verdict
from bot.services.topics.canonical import best_first
from bot.store.topics.evidence import Pair, Standing, pair
from bot.store.topics.members import Place

# The least chance of `duplicate` at which a question is proposed.
CUT = 0.2


@dataclass(frozen=True)
class Known:
    standings: Mapping[int, Standing]
    # The judge's chances.
    chances: Mapping[Pair, float]
    # Stands in for the judge, for a pair that it has not read.
    estimate: Callable[[int, int], float | None]
    closures: Collection[tuple[int, int]] = ()
    verdicts: Mapping[tuple[int, int], Verdict] | None = None
    placed: Mapping[int, Place] | None = None


def group(known: Known) -> dict[int, dict[int, Place]]:
    """Each canonical, with the places of itself and its members."""
    return _Grouping(known).topics()


class _Grouping:
    def __init__(self, known: Known) -> None:
        self._known, self._placed = known, known.placed or {}
        placed, verdicts = self._placed, known.verdicts or {}
        self._free = {id_ for id_ in known.standings if id_ not in placed}
        self._rejected = {pair(*both) for both, v in verdicts.items() if v is not Verdict.DUPLICATE}
        confirmed = [both for both, verdict in verdicts.items() if verdict is Verdict.DUPLICATE]
        self._near = defaultdict[int, dict[int, float]](dict)
        for both, chance in known.chances.items():
            if chance >= CUT and both not in self._rejected:
                self._link(*both, chance)
        self._originals = defaultdict[int, set[int]](set)
        for id_, original in (*known.closures, *confirmed):
            if self._link(id_, original, 1):
                self._originals[id_].add(original)
        self._topics = defaultdict[int, dict[int, Place]](dict)

    def topics(self) -> dict[int, dict[int, Place]]:
        for id_, place in self._placed.items():
            if place.canonical_id:
                self._topics[place.canonical_id][id_] = place
        for head in list(self._topics):
            self._gather(head, [*self._topics[head]])
        for seed in sorted(self._free, key=lambda id_: (-sum(self._near[id_].values()), id_)):
            if seed in self._free and (near := self._free.intersection(self._near[seed])):
                head = best_first([self._known.standings[id_] for id_ in (seed, *near)])[
                    0
                ].question.id
                self._free.remove(head)
                self._topics[head][head] = Place(head)
                self._gather(head, [head])
        return {head: places for head, places in self._topics.items() if len(places) > 1}

    def _gather(self, head: int, found: Iterable[int]) -> None:
        found = list(found)
        for one in found:
            for id_ in sorted(self._free.intersection(self._near[one])):
                judged = self._known.chances.get(pair(id_, head))
                chance = self._known.estimate(id_, head) if judged is None else judged
                passes = (chance or 0) >= CUT and pair(id_, head) not in self._rejected
                if head in self._originals[id_] or passes:
                    self._free.remove(id_)
                    self._topics[head][id_] = Place(head, chance, judged is None)
                    found.append(id_)

    def _link(self, one: int, other: int, weight: float) -> bool:
        if are_known := one in self._known.standings and other in self._known.standings:
            self._near[one][other] = self._near[other][one] = weight
        return are_known
