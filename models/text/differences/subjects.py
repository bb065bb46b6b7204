"""Titles that say the same but for one thing: a name or a cause."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from models.text.differences.products import same_thing
from models.text.differences.words import (
    Evidence,
    Text,
    Word,
    around,
    content,
    lowered,
    shown,
)

_BECAUSE = re.compile(r" (?:because|due to|caused by|owing to) ")
_AFTER = re.compile(r" (?:after|since) ")
# Two words that begin alike are seldom rivals: Canada and Canadian, or a word and its misspelling.
_BEGINNING = 4


class Subject(NamedTuple):
    title: Sequence[Word]
    words: frozenset[str]
    cause: Sequence[Word]
    beginnings: frozenset[str]


def subject_of(text: Text) -> Subject:
    line = lowered(text.title)
    cause = _BECAUSE.search(line, 1) or _AFTER.search(line, 1)
    return Subject(
        text.title,
        content(text.title),
        around(text.title, cause.start()) if cause else (),
        frozenset(one[:_BEGINNING] for one in text.stems),
    )


def are_alike(one: Subject, other: Subject) -> bool:
    shared = len(one.words & other.words)
    sizes = len(one.words), len(other.words)
    return shared > 1 and (2 * shared >= max(sizes) or 4 * shared >= 3 * min(sizes))


def other_cause(one: Subject, other: Subject) -> Evidence:
    ours, theirs = content(one.cause), content(other.cause)
    symptoms = one.words - ours, other.words - theirs
    shared = len(symptoms[0] & symptoms[1])
    alike = shared > 1 and 3 * shared >= 2 * max(map(len, symptoms))
    if alike and _lacked(one.cause, other) and _lacked(other.cause, one):
        return shown(one.cause), shown(other.cause)
    return None


def other_name(one: Subject, other: Subject) -> Evidence:
    if 2 * len(one.words & other.words) >= max(3, len(one.words), len(other.words)):
        for lead, name in _names(one, other).items():
            if (rival := _names(other, one).get(lead)) and not same_thing(name, rival):
                return name, rival
    return None


def _lacked(words: Sequence[Word], other: Subject) -> bool:
    return any(one[:_BEGINNING] not in other.beginnings for one in content(words))


def _names(one: Subject, other: Subject) -> dict[str, str]:
    """Each name that the other post lacks, by the word that leads to it."""
    names: dict[str, str] = {}
    # A title in capitals shows no names.
    if any(word.written.islower() and word.is_content for word in one.title):
        for at, word in enumerate(one.title[1:], 1):
            lead = one.title[at - 1].lower
            # Many tools are written in lower case.
            is_tool = lead in ("with", "using") and one.words - other.words == {word.stem}
            is_name = (is_tool or not word.written.islower()) and "ubuntu" not in word.lower
            if is_name and lead[0].isalpha() and word.gap.isspace() and _lacked([word], other):
                rest = enumerate(one.title[at:], at)
                end = next((n for n, later in rest if not later.written[0].isupper()), at + 3)
                names.setdefault(
                    "a" if lead == "an" else lead, shown(one.title[at : max(end, at + 1)])
                )
    return names
