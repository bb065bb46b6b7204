"""Rival products, and releases of one product."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from models.text.differences.words import (
    FAMILIES,
    UBUNTU_RELEASES,
    Evidence,
    Text,
    Word,
    lowered,
    shown,
)

_NAMES: dict[str, list[tuple[int, int, bool]]] = {}
for _family, _line in enumerate(FAMILIES.strip().splitlines()):
    for _member, _names in enumerate(_line.split()):
        for _name in _names.split("/"):
            _NAMES.setdefault(_name.lower(), []).append((_family, _member, _name[0].isupper()))
# What a name of one word or of two can end with.
_ENDS = frozenset(name.rpartition("_")[2] for name in _NAMES)

_CODE_NAMES = dict(zip(UBUNTU_RELEASES.split()[::2], UBUNTU_RELEASES.split()[1::2], strict=True))
_WINDOWS = {"xp": "5", "vista": "6"}
_VERSION = re.compile(r"v?(\d{1,2}|20\d\d)(?:\.(\d{1,3}|x))?(?:\.\w{1,3})?")
_CHANGED = re.compile(
    r" (?:(?:was|were|been|is|are) (?:removed|dropped|renamed|replaced|gone|unsupported)"
    r"|no longer|any ?more|deprecated|predates|end of life|(?:has|have) no"
    r"|(?:this|that|new|newer|older|old) (?:release|version)s?"
    r"|(?:doesn't|does not) (?:exist|have|apply)) "
)
# Ubuntu's releases are numbered by year, and few answers go stale sooner.
_YEARS_APART = 4


class Products(NamedTuple):
    """By family and then member, as written."""

    titled: dict[int, dict[int, str]]
    tagged: dict[int, dict[int, str]]
    mentioned: dict[int, dict[int, str]]


class _Release(NamedTuple):
    product: str
    number: tuple[str, str]
    words: str
    in_title: bool


class Releases(NamedTuple):
    named: list[_Release]
    # Whether it says that releases differ.
    changed: bool


def products_of(text: Text) -> Products:
    tags = [word._replace(written=word.written.upper()) for word in text.tags]
    tagged = {
        family: {member: name.lower() for member, name in members.items()}
        for family, members in _products([tags]).items()
    }
    titled = _products([text.title])
    return Products(titled, tagged | titled, _products([text.title, tags, *text.sentences]))


def rivals(one: Products, other: Products) -> Evidence:
    """One of the two titles must name a member of the family, or it may be an aside."""
    for family in [*one.titled, *other.titled]:
        ours, theirs = (
            side.tagged.get(family) or side.mentioned.get(family, {}) for side in (one, other)
        )
        if (
            ours
            and theirs
            # On its own site it goes without saying, so its absence shows nothing.
            and not any("ubuntu" in name.lower() for name in (*ours.values(), *theirs.values()))
            and ours.keys().isdisjoint(other.mentioned[family])
            and theirs.keys().isdisjoint(one.mentioned[family])
        ):
            return ", ".join(ours.values()), ", ".join(theirs.values())
    return None


def same_thing(one: str, other: str) -> bool:
    """Whether two names are known to be of one product, or one is the other with more detail."""
    a, b = (name.lower().split()[0] for name in (one, other))
    members = [{entry[:2] for entry in _NAMES.get(name, ())} for name in (a, b)]
    return a in b or b in a or not members[0].isdisjoint(members[1])


def _products(sentences: Sequence[Sequence[Word]]) -> dict[int, dict[int, str]]:
    found: dict[int, dict[int, str]] = {}
    for words in sentences:
        for at, word in enumerate(words):
            if word.lower.removesuffix("'s").rpartition("_")[2] not in _ENDS:
                continue
            two = f"{words[at - 1].lower}_{word.lower}" if at else ""
            name, start = (two, at - 1) if two in _NAMES else (word.lower.removesuffix("'s"), at)
            for family, member, is_common in _NAMES.get(name, ()):
                if not (is_common and word.written.islower()):
                    found.setdefault(family, {}).setdefault(member, shown(words[start : at + 1]))
    return found


def releases_of(text: Text) -> Releases:
    said = [text.title, *text.sentences]
    named = [release for one in said for release in _releases(one, one is text.title)]
    return Releases(named[:12], any(_CHANGED.search(lowered(one)) for one in said[:5]))


def other_release(one: Releases, other: Releases, alike: bool) -> Evidence:
    """Real duplicates often name different releases, so that alone is too little."""
    for product in dict.fromkeys(release.product for release in one.named):
        ours, theirs = (_main(side.named, product) for side in (one, other))
        if not theirs or {a.number for a in ours} & {b.number for b in theirs}:
            continue
        a, b = ours[0], theirs[0]
        gap = min(abs(int(x.number[0]) - int(y.number[0])) for x in ours for y in theirs)
        far = gap >= (_YEARS_APART if product == "ubuntu" else 1)
        comparable = gap or all(x.number[1].isdigit() for x in (a, b))
        titles = a.in_title + b.in_title
        is_subject = far and a.in_title and (b.in_title or alike)
        is_remarked = one.changed and comparable and titles + far + alike > 1
        if is_subject or is_remarked:
            return a.words, b.words
    return None


def _main(releases: Sequence[_Release], product: str) -> list[_Release]:
    named = [one for one in releases if one.product == product]
    return [one for one in named if one.in_title] or named


def _releases(words: Sequence[Word], in_title: bool) -> Iterator[_Release]:
    for at, word in enumerate(words):
        if word.lower.isalpha() and word.lower not in _CODE_NAMES and word.lower not in _WINDOWS:
            continue
        code_name = _CODE_NAMES.get(word.lower) if word.written.istitle() else None
        if not (found := _VERSION.fullmatch(code_name or _WINDOWS.get(word.lower, word.lower))):
            continue
        last, number = words[max(0, at - 1)], (found[1], found[2] or "")
        looks_named = not last.written.islower() or (in_title and found[2])
        is_named = at > 0 and bool(_products([[last]]) or (looks_named and last.is_content))
        written = shown(words[at - is_named : at + 1])
        if number[1] in ("04", "10") and 5 < int(number[0]) < 40:
            yield _Release("ubuntu", number, written, in_title)
        elif is_named and "ubuntu" not in last.lower:
            yield _Release(last.lower, number, written, in_title)
