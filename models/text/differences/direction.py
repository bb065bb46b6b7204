"""Opposite actions and states, and things that have changed places."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from models.text.differences.words import (
    ACTIONS,
    STATES,
    Evidence,
    Text,
    Word,
    around,
    content,
    lowered,
    shown,
    stem,
    stems,
    word_set,
)

_WISH = re.compile(
    r" (?:how (?:do|can|could|would|should) (?:i|we|you|one)|how to|way to|possible to"
    r"|(?:don't |do not )?(?:want|would like|i'd like|wish)|need to|trying to) "
)
_DENIAL = re.compile(
    r" (?:(?:don't|not) want|(?:how|way) (?:not to|to not)|make (?:\S+ ){,6}(?:not|never)) "
    r"|^ (?:never|don't) "
)
_MOST_WISHES, _MOST_AIMS = 3, 8
# What follows these is a circumstance, and not what is wanted.
_CIRCUMSTANCE = word_set("when while after before because since if")
_UNWANTED = word_set("without instead rather")
_BREAKS = _CIRCUMSTANCE | _UNWANTED | word_set(", ; : ? ! ( ) - and but or so that which")
_CAUSE, _PREVENT = word_set("force let"), word_set("stop prevent avoid")
_EITHER_WAY = stems("and or vs versus with alongside , / -")
_TOWARDS = word_set("to into onto")
_BEFORE_A_VERB = word_set("""how way ways want wants need needs able unable trying try possible
fails failed like have has due refuses best""")
_BEFORE_A_NOUN = word_set("the a an my of no is are was has have been after un re pre")


def _scales(table: str) -> dict[str, tuple[int, bool]]:
    return {
        name: (scale, bool(end))
        for scale, line in enumerate(table.strip().splitlines())
        for end, names in enumerate(line.split("/"))
        for name in names.split()
    }


_ACTIONS = {"_".join(map(stem, key.split("_"))): end for key, end in _scales(ACTIONS).items()}
_VERBS = frozenset(key.partition("_")[0] for key in _ACTIONS)
_STATES = _scales(STATES)
_ADDITION, _REMOVAL = _ACTIONS[stem("add")], _ACTIONS[stem("remove")]


class _Aim(NamedTuple):
    scale: int
    end: bool
    things: frozenset[str]
    words: str
    in_title: bool


class _Move(NamedTuple):
    source: frozenset[str]
    goal: frozenset[str]
    words: str


class Direction(NamedTuple):
    aims: list[_Aim]
    moves: list[_Move]
    states: dict[tuple[int, bool], str]
    every_state: frozenset[tuple[int, bool]]
    title: Sequence[Word]
    # Each word of the title: where it stands, and the word that leads to it.
    places: dict[str, tuple[int, str]]


def direction_of(text: Text) -> Direction:
    found = ((one, _WISH.search(lowered(one))) for one in text.sentences)
    wishes = [around(one, wish.start()) for one, wish in found if wish][:_MOST_WISHES]
    title, said = text.title, [text.title, *text.sentences]
    return Direction(
        [aim for one in (title, *wishes) for aim in _aims(one, one is title)][:_MOST_AIMS],
        list(_moves(title)),
        {
            _STATES[word.lower]: shown(title[max(0, at - 2) : at + 3])
            for at, word in enumerate(title)
            if word.lower in _STATES
        },
        frozenset(_STATES[word.lower] for one in said for word in one if word.lower in _STATES),
        title,
        _places(title),
    )


def opposed(one: Direction, other: Direction) -> Evidence:
    return (
        _reversed(one, other)
        or _exchanged(one, other)
        or _opposite_aims(one, other)
        or _opposite_states(one, other)
    )


def _reversed(one: Direction, other: Direction) -> Evidence:
    for a in one.moves:
        for b in other.moves:
            if _mostly(a.source, b.goal) and _mostly(a.goal, b.source):
                return a.words, b.words
            if a.source & b.source and a.goal & b.goal:
                return None
    return None


def _mostly(one: frozenset[str], other: frozenset[str]) -> bool:
    return 2 * len(one & other) >= max(1, min(len(one), len(other)), max(len(one), len(other)) - 1)


def _exchanged(one: Direction, other: Direction) -> Evidence:
    """Two words of much the same title, each of which stands where the other stood."""
    ours, theirs = one.places, other.places
    shared = [word for word in ours if word in theirs]
    moved = [word for word in shared if ours[word][1] != theirs[word][1]]
    if 3 * len(shared) >= 2 * max(len(ours), len(theirs)):
        for a, b in combinations(moved, 2):
            leads = ours[a][1], ours[b][1]
            traded = leads == (theirs[b][1], theirs[a][1]) and theirs[b][0] < theirs[a][0]
            if traded and _EITHER_WAY.isdisjoint(leads):
                return (
                    shown(one.title[max(0, ours[a][0] - 1) : ours[b][0] + 1]),
                    shown(other.title[max(0, theirs[b][0] - 1) : theirs[a][0] + 1]),
                )
    return None


def _places(title: Sequence[Word]) -> dict[str, tuple[int, str]]:
    places: dict[str, tuple[int, str]] = {}
    lead = ""
    for at, word in enumerate(title):
        if word.is_content:
            places.setdefault(word.stem, (at, lead))
        if word.lower not in ("a", "an", "the", "my") and not word.lower[0].isdigit():
            lead = "/" if "/" in "".join(one.gap for one in title[at + 1 : at + 2]) else word.stem
    return places


def _opposite_aims(one: Direction, other: Direction) -> Evidence:
    pairs = [(a, b) for a in one.aims for b in other.aims if a.scale == b.scale]
    agreed = {thing for a, b in pairs if a.end == b.end for thing in a.things & b.things}
    for a, b in pairs:
        enough = _mostly(a.things - agreed, b.things - agreed)
        if a.end != b.end and enough and (a.in_title or b.in_title):
            return a.words, b.words
    return None


def _opposite_states(one: Direction, other: Direction) -> Evidence:
    if 2 * len(one.places.keys() & other.places) >= max(3, len(one.places), len(other.places)):
        for (scale, end), words in one.states.items():
            opposite = scale, not end
            if (
                opposite in other.states.keys() - one.states
                and (scale, end) not in other.every_state
            ):
                return words, other.states[opposite]
    return None


def _clauses(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    starts = [at for at, word in enumerate(words) if word.lower in _BREAKS]
    return (words[a:b] for a, b in zip([0, *starts], [*starts, len(words)], strict=True) if a < b)


def _aims(words: Sequence[Word], in_title: bool) -> Iterator[_Aim]:
    """One for each clause. A complaint, such as "can't hide", aims at what it can't do."""
    for clause in () if _both_ways(words) else _clauses(words):
        lowers = [word.lower for word in clause]
        stops = [at for at, word in enumerate(lowers) if word in _PREVENT]
        causes = [at for at, word in enumerate(lowers) if word in _CAUSE]
        actions = [(at, action) for at in range(len(clause)) if (action := _action(clause, at))]
        if lowers[0] in _CIRCUMSTANCE:
            continue
        if actions:
            at, (scale, end) = actions[0]
            flipped = bool(_DENIAL.search(lowered(clause[:at]))) ^ (lowers[0] in _UNWANTED)
            flipped ^= min(stops, default=at) < at or (lowers[at] == "keep" and "from" in lowers)
            start = 0 if flipped or "make" in lowers[:at] else at
            things = content([*clause[start:at], *_object(clause[at + 1 :])]) - _PREVENT
            yield _Aim(scale, end ^ flipped, things, shown(clause[start:]), in_title)
        elif stops or causes:
            at = (stops or causes)[0]
            scale, end = _REMOVAL if stops or _DENIAL.search(lowered(clause)) else _ADDITION
            yield _Aim(scale, end, content(_object(clause[at + 1 :])), shown(clause[at:]), in_title)


def _both_ways(words: Sequence[Word]) -> bool:
    """As in "show or hide" and "start/stop"."""
    verbs = [at for at, word in enumerate(words) if word.stem in _ACTIONS or word.lower in _PREVENT]
    return any(
        "/" in words[b].gap if b == a + 1 else b == a + 2 and words[a + 1].lower in ("or", "and")
        for a, b in pairwise(verbs)
    )


def _action(clause: Sequence[Word], at: int) -> tuple[int, bool] | None:
    word = clause[at]
    if word.stem.partition("_")[0] not in _VERBS:
        return None
    # These tell what has happened, or name a thing.
    if word.lower.endswith(("ed", "ion", "s")) and not word.lower.endswith(("eed", "ss")):
        return None
    if at and clause[at - 1].lower in _BEFORE_A_NOUN:
        return None
    phrases = (f"{word.stem}_{later.stem}" for later in clause[at + 1 : at + 4])
    return next((_ACTIONS[one] for one in (*phrases, word.stem) if one in _ACTIONS), None)


def _object(words: Sequence[Word]) -> Sequence[Word]:
    """Where it is done is shared by much that is not opposite."""
    places = ("in", "on", "from", "to", "with", "using", "for", "at", "via", "alongside")
    return words[: next((at for at, w in enumerate(words) if at and w.lower in places), len(words))]


def _moves(words: Sequence[Word]) -> Iterator[_Move]:
    """From A to B, B from A, replace A with B, and B instead of A all lead from A to B."""
    lowers = [word.lower for word in words]
    replaces = any(word.startswith(("replac", "swap", "shar")) for word in lowers)
    marks = [
        at
        for at, word in enumerate(lowers[:-1])
        if (
            word in _TOWARDS and lowers[at - 1] not in _BEFORE_A_VERB and not _action(words, at + 1)
        )
        or word in ("from", "instead")
        or (replaces and word == "with")
    ][:3]
    # What is done is neither where it starts nor where it ends.
    verb = next((at for at, word in enumerate(words) if word.is_content), 0)
    deed = content(
        word
        for word in words[verb : verb + 1]
        if lowers[verb - 1] in ("i", "to") or word.lower.endswith("ing") or _action(words, verb)
    )
    edges = [0, *marks, len(words)]
    for start, at, end in zip(edges, marks, edges[2:], strict=False):
        if lowers[at] == "from" and end < len(words) and lowers[end] in _TOWARDS:
            continue
        before, after = words[max(start, at - 5) : at], words[at : min(end, at + 6)]
        left, right = content(before) - deed, content(_object(after[1:]))
        source, goal = (left, right) if lowers[at] in (*_TOWARDS, "with") else (right, left)
        yield _Move(source - goal, goal - source, shown([*before, *after]))
