"""Gathers questions around canonicals. It reads no database, and runs no model.

Duplication is not transitive, so the links between questions only say where to look. A question
joins a topic on its own chance against the canonical, or on the word of the site or of a person.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from bot.domain import Verdict
from bot.services.topics.canonical import best_first
from bot.store.topics.evidence import Pair, Standing, pair
from bot.store.topics.members import Place

# The least chance of `duplicate` at which a question is proposed. The judge is strict, and this
# gave the best F1 against the closures of the mathematica and askubuntu samples.
CUT = 0.15
# Of a group's best questions, this many are tried as its canonical.
_TRIED = 5
# A canonical must be general enough to gather this share of the group.
_COVERAGE = 0.7

Places = dict[int, Place]


@dataclass(frozen=True)
class Known:
    standings: Mapping[int, Standing]
    # The judge's chances.
    chances: Mapping[Pair, float]
    # Stands in for the judge, for a pair that it has not read.
    estimate: Callable[[int, int], float | None]
    # Each duplicate, with its original.
    closures: Collection[tuple[int, int]] = ()
    verdicts: Mapping[tuple[int, int], Verdict] = field(default_factory=dict)
    # By curators.
    placed: Mapping[int, Place] = field(default_factory=dict)
    # For a question and a canonical: by its "not for" phrases, or by a language model.
    is_ruled_out: Callable[[int, int], bool] = lambda id_, canonical_id: False


def group(known: Known) -> dict[int, Places]:
    """Each canonical, with the places of itself and its members."""
    return _Grouping(known).topics()


class _Grouping:
    def __init__(self, known: Known) -> None:
        self._known, self._topics = known, dict[int, Places]()
        self._free = known.standings.keys() - known.placed.keys()
        confirmed = {both for both, one in known.verdicts.items() if one is Verdict.DUPLICATE}
        self._rejected = {pair(*both) for both in known.verdicts.keys() - confirmed}
        self._near = defaultdict[int, dict[int, float]](dict)
        for both, chance in known.chances.items():
            if chance >= CUT and both not in self._rejected:
                self._link(*both, chance)
        self._originals = defaultdict[int, set[int]](set)
        for id_, original in (*known.closures, *confirmed):
            if self._link(id_, original, 1):
                self._originals[id_].add(original)
        # A curator who has begun to confirm a topic's members must find its canonical unchanged.
        self._begun = {
            original
            for id_, original in confirmed
            if id_ in self._free and original in self._free and not self._originals[original]
        }

    def topics(self) -> dict[int, Places]:
        self._start_from_curators()
        for seed in sorted(self._free, key=self._turn):
            if seed in self._free and not self._originals[seed]:
                self._keep(self._best_around(seed))
        self._move_to_likelier_topics()
        return {head: places for head, places in self._topics.items() if len(places) > 1}

    def _turn(self, id_: int) -> tuple[bool, float, int]:
        """A blocked question gathers only its known duplicates, so others may first gather it."""
        return self._known.standings[id_].is_blocked, -sum(self._near[id_].values()), id_

    def _start_from_curators(self) -> None:
        started = defaultdict[int, Places](dict, {id_: {id_: Place(id_)} for id_ in self._begun})
        for id_, place in self._known.placed.items():
            if (head := place.canonical_id) == id_:
                started[id_][id_] = place
            elif head:
                started[head][id_] = self._judged(id_, head)._replace(is_placed=True)
        self._free -= self._begun
        for head, places in sorted(started.items()):
            self._keep(self._gathered(head, places))

    def _best_around(self, seed: int) -> Places:
        """The seed's topic, under the best of its questions that is general enough."""
        first = self._gathered(seed, {seed: Place(seed)})
        ranked = best_first([self._known.standings[id_] for id_ in first])
        ids = [one.question.id for one in ranked if not self._originals[one.question.id]]
        tried = {
            id_: first if id_ == seed else self._gathered(id_, {id_: Place(id_)})
            for id_ in dict.fromkeys([*ids[:_TRIED], seed])
        }
        kept = {id_: len(first.keys() & places.keys()) for id_, places in tried.items()}
        return next(tried[id_] for id_ in tried if kept[id_] >= _COVERAGE * len(first))

    def _gathered(self, head: int, places: Places) -> Places:
        """Adds the free questions that those lead to, as far as each belongs with the canonical."""
        reached, seen = list(places), set(places)
        for via in reached:
            for id_ in self._near[via]:
                originals = self._originals[id_]
                # A duplicate goes where its original goes, or nowhere.
                if id_ in seen or id_ not in self._free or (originals and via not in originals):
                    continue
                seen.add(id_)
                place = self._judged(id_, head)
                # Two closures away, it is shown, since its closure could name the canonical.
                is_tied = head in originals or (originals and head in self._originals[via])
                if is_tied or self._passes(id_, place):
                    places[id_] = place
                    reached.append(id_)
        return places

    def _move_to_likelier_topics(self) -> None:
        """The first topic to reach a question need not be its best."""
        heads = {id_: head for head, places in self._topics.items() for id_ in places}
        fixed = {*self._known.placed, *self._topics}
        fixed.update(*([id_, *some] for id_, some in self._originals.items() if some))
        for id_ in sorted(heads.keys() - fixed):
            others = {heads[one] for one in self._near[id_] if one in heads}
            places = (self._judged(id_, head) for head in sorted(others | {heads[id_]}))
            best = max(filter(lambda one: self._passes(id_, one), places), key=_chance)
            assert best.canonical_id
            del self._topics[heads[id_]][id_]
            self._topics[best.canonical_id][id_] = best

    def _keep(self, places: Places) -> None:
        head = next(iter(places.values())).canonical_id
        if head and (len(places) > 1 or head not in self._free):
            self._topics[head] = places
            self._free.difference_update(places)

    def _judged(self, id_: int, head: int) -> Place:
        if (chance := self._known.chances.get(pair(id_, head))) is not None:
            return Place(head, chance)
        return Place(head, self._known.estimate(id_, head), is_estimate=True)

    def _passes(self, id_: int, place: Place) -> bool:
        head = place.canonical_id or id_
        is_likely = _chance(place) >= CUT and pair(id_, head) not in self._rejected
        is_blocked = self._known.standings[head].is_blocked
        return is_likely and not (is_blocked or self._known.is_ruled_out(id_, head))

    def _link(self, one: int, other: int, weight: float) -> bool:
        if are_known := one in self._known.standings and other in self._known.standings:
            self._near[one][other] = self._near[other][one] = weight
        return are_known


def _chance(place: Place) -> float:
    return place.chance or 0
