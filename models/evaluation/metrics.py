"""The replay's figures, each with a 95% confidence interval."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

_Z = 1.96
_CONFIDENCE_BANDS = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)


@dataclass(frozen=True)
class Outcome:
    """How one system did on one question."""

    is_duplicate: bool
    rank: int | None  # of the first real original among its targets
    score: float  # of its best target
    # How many questions it stands for, when only a sample was matched.
    weight: float = 1
    flagged: bool = False
    # The chance that a curator would call its best target a duplicate.
    chance: float = 0
    # How it would have done if it were flagged. None where no threshold would flag it.
    if_flagged: "Outcome | None" = None


@dataclass(frozen=True)
class Share:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, share: float, count: float) -> "Share":
        """Wilson's interval."""
        spread = _Z**2 / count
        middle = (share + spread / 2) / (1 + spread)
        half = _Z * math.sqrt(share * (1 - share) / count + spread / count / 4) / (1 + spread)
        return cls(round(share, 4), round(max(0, middle - half), 4), round(middle + half, 4))

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f}–{self.high:.2f})"


@dataclass(frozen=True)
class Flagging:
    """What comes of flagging some of the questions."""

    threshold: float | None
    share_flagged: float
    precision: Share | None
    # The share of all duplicates that were flagged with the right target.
    coverage: Share


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    questions: int
    mean_confidence: float
    precision: Share | None


def recall(outcomes: Sequence[Outcome], k: int) -> Share:
    found = [one.rank is not None and one.rank <= k for one in outcomes if one.is_duplicate]
    return Share.of(sum(found) / len(found), len(found))


def flagging(outcomes: Sequence[Outcome], flagged: Sequence[Outcome]) -> Flagging:
    duplicates = sum(one.is_duplicate for one in outcomes)
    return Flagging(
        threshold=min((round(one.score, 4) for one in flagged), default=None),
        share_flagged=round(_weight(flagged) / _weight(outcomes), 4),
        precision=_precision(flagged, _Sample.of(outcomes)),
        coverage=Share.of(sum(one.rank == 1 for one in flagged) / duplicates, duplicates),
    )


def flagging_share(outcomes: Sequence[Outcome], share: float) -> Flagging:
    """Flags that share of the questions, the highest scores first."""
    ordered, room = _surest_first(outcomes), share * _weight(outcomes)
    totals = accumulate(one.weight for one in ordered)
    found = flagging(outcomes, ordered[: bisect_right(list(totals), room)])
    # With more of the other questions among the surest, fewer duplicates fit into the share.
    sample, sizes = _Sample.of(outcomes), range(1, len(ordered) + 1)
    most, fewest = (
        bisect_right(sizes, room, key=lambda size: sample.stood_for(ordered[:size])[end])
        for end in (0, 1)
    )
    low, high = (flagging(outcomes, ordered[:size]).coverage for size in (fewest, most))
    return replace(found, coverage=replace(found.coverage, low=low.low, high=high.high))


def curve(outcomes: Sequence[Outcome]) -> list[tuple[float, float]]:
    """Coverage and precision, at each question that a falling threshold gets right."""
    duplicates, ordered = sum(one.is_duplicate for one in outcomes), _surest_first(outcomes)
    totals = accumulate(one.weight for one in ordered)
    flagged = [total for one, total in zip(ordered, totals, strict=True) if one.rank == 1]
    return [(right / duplicates, right / total) for right, total in enumerate(flagged, start=1)]


def merit(outcomes: Sequence[Outcome]) -> float:
    """One figure for finding the original and knowing when to speak.

    It is the mean of the mean reciprocal rank and the area under `curve`.
    """
    duplicates = sum(one.is_duplicate for one in outcomes)
    reciprocal_ranks = sum(1 / one.rank for one in outcomes if one.rank)
    return (reciprocal_ranks + sum(precision for _, precision in curve(outcomes))) / duplicates / 2


def calibration(outcomes: Sequence[Outcome]) -> list[Band]:
    bands, sample = [], _Sample.of(outcomes)
    for low, high in pairwise(_CONFIDENCE_BANDS):
        if inside := [one for one in outcomes if low < one.score <= high]:
            mean = sum(one.score * one.weight for one in inside) / _weight(inside)
            precision = _precision(inside, sample)
            bands.append(Band(low, high, round(_weight(inside)), round(mean, 4), precision))
    return bands


@dataclass(frozen=True)
class _Sample:
    """Of the questions that are no duplicates. The duplicates are always all matched."""

    drawn: int
    population: float

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "_Sample":
        others = [one for one in outcomes if not one.is_duplicate]
        return cls(len(others), _weight(others))

    def stood_for(self, some: Sequence[Outcome]) -> tuple[float, float]:
        """The fewest and the most questions that these may stand for, had all been matched."""
        if (unmatched := self.population - self.drawn) <= 0:
            return len(some), len(some)
        share = Share.of(sum(not one.is_duplicate for one in some) / self.drawn, self.drawn)
        return len(some) + share.low * unmatched, len(some) + share.high * unmatched


def _precision(flagged: Sequence[Outcome], sample: _Sample) -> Share | None:
    """A sample that holds no wrong flag doesn't show that the other questions hold none."""
    if not flagged:
        return None
    right = sum(one.rank == 1 for one in flagged)
    best, worst = (Share.of(right / count, count) for count in sample.stood_for(flagged))
    return Share(round(right / _weight(flagged), 4), worst.low, best.high)


def _surest_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted(outcomes, key=lambda one: -one.score)


def _weight(outcomes: Sequence[Outcome]) -> float:
    return sum(one.weight for one in outcomes)
