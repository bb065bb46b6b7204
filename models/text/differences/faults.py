"""Errors that two posts do not share, and posts that show theirs only in pictures."""

import re
from collections.abc import Sequence
from itertools import chain, product
from typing import NamedTuple

from models.text.differences.words import Evidence, Text, content, shown, stems, words_of
from models.text.error_messages import Error, thrown_in
from models.text.post_parts import shortened
from models.text.rare_tokens import (
    ERROR_CODE,
    ERROR_NUMBER,
    RareTokens,
    codes_conflict,
    shape,
    shared_codes,
)

_MISSING = re.compile(r"module|librar|shared object|import", re.IGNORECASE)
_VAGUE = stems("""code program script homework assignment project output result message picture
image screenshot see below attached show following run python java understand explain exception bug
tell""")
_FEWEST_WORDS, _AGREEING_WORDS, _MOST_SHOWN = 3, 4, 100


class Faults(NamedTuple):
    errors: Sequence[tuple[Error, frozenset[str]]]
    tokens: RareTokens
    stems: frozenset[str]
    # Says how little there is, if there are pictures and little else.
    pictures: str


def faults_of(text: Text, tokens: RareTokens) -> Faults:
    errors = text.parts.errors or tuple(filter(None, [thrown_in(shown(text.title))]))
    count = text.parts.pictures
    said = content(chain(text.title, *text.sentences)) - _VAGUE if count else ()
    is_bare = count and len(said) < _FEWEST_WORDS and not (errors or tokens.codes)
    return Faults(
        [(one, frozenset(word.stem for word in words_of(one.wording))) for one in errors],
        tokens,
        text.stems,
        f"{count} picture{'s' * (count > 1)} and almost no words" if is_bare else "",
    )


def other_error(one: Faults, other: Faults) -> Evidence:
    if shared_codes(one.tokens, other.tokens):
        return None
    if codes_conflict(one.tokens, other.tokens):
        for ours, theirs in product(sorted(one.tokens.codes), sorted(other.tokens.codes)):
            if shape(ours) == shape(theirs) in (ERROR_CODE, ERROR_NUMBER):
                return ours.replace(":", " "), theirs.replace(":", " ")
    if not one.errors or not other.errors:
        return None
    pairs = [(a, b) for a, _ in one.errors for b, _ in other.errors]
    alike = [(a, b) for a, b in pairs if _opening(a) == _opening(b)]
    if alike:
        if not all(_misses_another(a, b) for a, b in alike):
            return None
    elif _repeats(one, other) or _repeats(other, one):
        return None
    a, b = (alike or pairs)[-1]
    return shortened(a.message, _MOST_SHOWN), shortened(b.message, _MOST_SHOWN)


def _opening(error: Error) -> list[str]:
    return error.wording.split()[:_AGREEING_WORDS]


def _repeats(one: Faults, other: Faults) -> bool:
    return any(5 * len(words & other.stems) >= 4 * len(words) for _, words in one.errors)


def _misses_another(one: Error, other: Error) -> bool:
    ours, theirs = ({name.lower().split(".")[0] for name in e.names} for e in (one, other))
    return bool(ours and theirs and _MISSING.search(one.message)) and ours.isdisjoint(theirs)
