"""Chooses which questions, and which of their targets, a labeller is shown."""

import random
from collections.abc import Collection, Iterator, Sequence

from bot.domain import Match, Relation
from scripts.labelling.sheets import Case

TARGETS = 3


def to_learn_from(matches: Sequence[Match], closed: Collection[int], count: int) -> list[Case]:
    """Half are plain random draws. The rest are the surest, where duplicates are less rare.

    A sure question that its community never closed is where the model is likeliest to be wrong.
    """
    chance, listed = random.Random(0), _with_enough_targets(matches)
    chance.shuffle(listed)
    first, ten, rest = (
        listed[: count * 3 // 10],
        listed[count * 3 // 10 : count // 2],
        listed[count // 2 :],
    )
    rest.sort(key=lambda match: -match.suggestions[0].probabilities[Relation.DUPLICATE])
    return [
        *(_case(match, "random") for match in first),
        *(Case(m.question.id, chance.sample(_targets(m), TARGETS), "random-ten") for m in ten),
        *(
            _case(match, "surest" if match.question.id in closed else "surest-unclosed")
            for match in rest[: count - count // 2]
        ),
    ]


def to_check_flags(matches: Sequence[Match], most: int) -> Iterator[Case]:
    """Flags and unflagged questions alike, so that a labeller can't know which it is reading."""
    listed = _with_enough_targets(matches)
    random.Random(0).shuffle(listed)
    for flagged, drawn in ((True, "flagged"), (False, "unflagged")):
        some = [match for match in listed if match.flagged is flagged][:most]
        yield from (_case(match, drawn) for match in some)


def _with_enough_targets(matches: Sequence[Match]) -> list[Match]:
    return [match for match in matches if len(match.suggestions) >= TARGETS]


def _case(match: Match, drawn: str) -> Case:
    return Case(match.question.id, _targets(match)[:TARGETS], drawn)


def _targets(match: Match) -> list[int]:
    return [one.target_id for one in match.suggestions]
