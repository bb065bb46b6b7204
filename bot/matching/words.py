"""A text's words, as search and the choice of an answer compare them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from bot.words import SPACED_LETTER, UNSPACED_LETTER
from models.text.stop_words import STOP_WORDS

# 22.04, c++ and c# are words.
_SPACED_WORD = rf"{SPACED_LETTER}+(?:\.\d+)*(?:\+\+|#)?"
# Without spaces, a phrase is compared character by character.
WORD = re.compile(rf"{_SPACED_WORD}|{UNSPACED_LETTER}")
_WORD_OR_RUN = re.compile(rf"({_SPACED_WORD})|({UNSPACED_LETTER}+)")
# Japanese writes its endings and particles in hiragana.
_GRAMMAR = re.compile("[\u3040-\u309f]+")
HEX_CODE = re.compile(r"(?=[a-f]*\d)[0-9a-f]{8}")
# By its form alone, CS0246 could as well be a laptop.
NAMED_AN_ERROR = re.compile(r"\berror(?: code)?\W+([a-z]{1,4}-?\d{3,5})\b", re.I | re.ASCII)
_ERROR_NUMBER = re.compile(r"\berror(?: code)?\W+(\d{3,5})\b", re.I | re.ASCII)
_EIGHT_DIGITS = re.compile(r"[0-9a-f][0-9a-f]{7}")
_HEX_PREFIX = re.compile(rf"(?<!{SPACED_LETTER})0x")

_STEM = 6
_LONGEST_REMEMBERED = 30


def all_words(text: str) -> tuple[str, ...]:
    return tuple(WORD.findall(_HEX_PREFIX.sub("", text.casefold())))


def words_and_pairs(text: str) -> Iterator[str]:
    """Where no spaces show the words, each two characters in a row stand for one."""
    for word, run in _WORD_OR_RUN.findall(_HEX_PREFIX.sub("", text.casefold())):
        pairs = (run[at : at + 2] for at in range(max(1, len(run) - 1)))
        yield from [word] if word else (pair for pair in pairs if not _GRAMMAR.fullmatch(pair))


def stems(text: str) -> frozenset[str]:
    """Of all its telling words. Their first letters stand for them, unless they hold a digit."""
    each = [(_known if len(one) <= _LONGEST_REMEMBERED else _stems)(one) for one in text.split()]
    return frozenset(chain.from_iterable(each))


def _stems(text: str) -> tuple[str, ...]:
    words = (word for word in words_and_pairs(text) if word not in STOP_WORDS)
    return tuple(word.rstrip("s")[:_STEM] if word.isalpha() else word for word in words)


# Most of what stands between two spaces has been met before.
_known = lru_cache(1 << 15)(_stems)


def error_codes(text: str) -> frozenset[str]:
    """As they stand among its `stems`."""
    # Most texts hold neither kind, which is far quicker to see than their words are to find.
    folded = text.casefold()
    patterns = (NAMED_AN_ERROR, _ERROR_NUMBER) if "error" in folded else ()
    named = [code for pattern in patterns for code in pattern.findall(text)]
    words = stems(text) if _EIGHT_DIGITS.search(folded) else ()
    # One such as 00000000 is a mask or a filler.
    hexes = (word for word in words if HEX_CODE.fullmatch(word) and len(set(word)) > 2)
    return frozenset([*hexes, *map(str.casefold, named)])
