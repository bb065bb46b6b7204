"""What tuning learns from: pairs of texts, each with the relation of a judgement or of a link."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.pairs import RELATIONS

# Links miss most related pairs, so they count for less than a judgement.
_LINK_WEIGHT = 0.3


@dataclass(frozen=True)
class Site:
    """A pair is its newer text's row in `texts`, its older text's, and its relation."""

    texts: list[str]
    judged: list[tuple[int, int, int]]
    linked: list[tuple[int, int, int]]


class Lesson(NamedTuple):
    newer: int
    older: int
    label: int
    is_judged: bool
    weight: float
    # Added to the logits. It explains away a site's mix of links, so no topic stands in for that.
    offset: tuple[float, ...]


def lessons_of(sites: Sequence[Site]) -> tuple[list[str], list[list[Lesson]]]:
    """The sites' texts end to end, and the lessons, grouped so that a question is read once."""
    texts: list[str] = []
    groups = defaultdict(list)
    for site in sites:
        counts = np.bincount([label for *_, label in site.linked], minlength=len(RELATIONS))
        kinds = [
            (site.judged, True, 1.0, (0.0,) * len(RELATIONS)),
            (site.linked, False, _LINK_WEIGHT, tuple(np.log(counts + 0.5).tolist())),
        ]
        for pairs, is_judged, weight, offset in kinds:
            for newer, older, label in pairs:
                rows = len(texts) + newer, len(texts) + older
                groups[rows[0], is_judged].append(Lesson(*rows, label, is_judged, weight, offset))
        texts += site.texts
    return texts, list(groups.values())
