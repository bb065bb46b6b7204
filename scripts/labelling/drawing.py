"""Chooses which questions, and which of their targets, a labeller is shown."""

import random
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from bot.domain import Match, Span
from bot.matching.query import Query
from bot.matching.site_reader import SiteReader
from bot.services.topics.topic import Topic
from bot.training.site.labels import Labels
from scripts.labelling.sheets import Case

TARGETS = 3
_TEN = 10


class _Shortlist(NamedTuple):
    question_id: int
    nearest: list[int]
    closest: float
    # Those that share an error message or a code with the question, nearest first.
    same_error: list[int]


def to_learn_from(
    reader: SiteReader, labels: Labels, taken: Collection[int], count: int
) -> list[Case]:
    """From the encoder's own shortlists, so that no trained version is needed.

    Two fifths are plain random draws. The rest are where duplicates and look-alikes are less rare.
    """
    chance = random.Random(0)
    listed = [one for one in _shortlists(reader, labels) if one.question_id not in taken]
    chance.shuffle(listed)
    rest = iter(listed)
    cases = [_case(one, one.nearest, "random") for one in islice(rest, count * 3 // 10)]
    for one in islice(rest, count // 10):
        cases.append(_case(one, chance.sample(one.nearest, TARGETS), "random-ten"))
    for one in sorted(rest, key=lambda one: (not one.same_error, -one.closest)):
        targets = [*one.same_error[: TARGETS - 1], *one.nearest]
        cases.append(_case(one, targets, "same-error" if one.same_error else "closest"))
    return cases[:count]


def to_check_flags(matches: Sequence[Match], most: int) -> Iterator[Case]:
    """Flags and unflagged questions alike, so that a labeller can't know which it is reading."""
    listed = [match for match in matches if len(match.suggestions) >= TARGETS]
    random.Random(0).shuffle(listed)
    for flagged, drawn in ((True, "flagged"), (False, "unflagged")):
        for match in [match for match in listed if match.flagged is flagged][:most]:
            targets = [one.target_id for one in match.suggestions[:TARGETS]]
            yield Case(match.question.id, targets, drawn)


def to_check_members(topics: Sequence[Topic], most: int) -> list[Case]:
    """That many proposed members at random, and as many of the likeliest, with their canonicals."""
    every = likeliest_members(topics)
    drawn = dict.fromkeys(every[:most], "likeliest")
    drawn |= dict.fromkeys(random.Random(0).sample(every, min(most, len(every))), "random")
    return [Case(id_, [canonical_id], how) for (id_, canonical_id), how in drawn.items()]


def likeliest_members(topics: Sequence[Topic]) -> list[tuple[int, int]]:
    """Every proposed member and its canonical, in order of chance."""
    chances = {(one.id, topic.id): one.chance or 0 for topic in topics for one in topic.waiting}
    return sorted(chances, key=lambda both: (-chances[both], both))


def _shortlists(reader: SiteReader, labels: Labels) -> Iterator[_Shortlist]:
    for batch in labels.cases(Span(), None, 0).batches():
        found = reader.candidates([Query.replayed(case.question) for case in batch])
        for case, rows in zip(batch, found.rows_by_query(len(batch)), strict=True):
            own = found[rows]
            own = own[np.argsort(-own.features["best_similarity_in_group"])]
            if len(own) >= _TEN:
                shared = own.features["codes_shared"] + own.features["message_in_group"] > 0
                closest = own.features["best_similarity_in_group"][0]
                nearest, same_error = own.target[:_TEN].tolist(), own.target[shared].tolist()
                yield _Shortlist(case.question.id, nearest, closest, same_error)


def _case(listed: _Shortlist, targets: Sequence[int], drawn: str) -> Case:
    return Case(listed.question_id, list(dict.fromkeys(targets))[:TARGETS], drawn)
