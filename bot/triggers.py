"""An entry's phrases: a trigger brings it into a question's shortlist, and "not for" rules it out.

A phrase is compared word by word, so capitals, quotes and other punctuation make no difference.
In a script without spaces, each character counts as a word.
"""

import re
import zlib
from collections.abc import Iterable
from functools import cached_property

from bot.domain import Question
from bot.words import SPACED_LETTER, UNSPACED_LETTER
from models.text.preparation import plain_text

# C++ and C# are not C.
_WORD = re.compile(rf"{SPACED_LETTER}+(?:\+\+|#(?!{SPACED_LETTER}))?|{UNSPACED_LETTER}")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def key_of(phrase: str) -> int:
    """What a phrase is filed under: its longest word, which is likely to be its rarest.

    Keys are stored, so a change to them needs a migration.
    """
    return _key(max(words_of(phrase), key=len))


class QuestionWords:
    """A question's words, without any notice that names its original."""

    def __init__(self, question: Question) -> None:
        self._question = question

    @property
    def keys(self) -> set[int]:
        """Those of every phrase that it may contain."""
        return set(map(_key, set(self._text.split())))

    def contains(self, phrase: str) -> bool:
        return f" {' '.join(words_of(phrase))} " in self._text

    def found(self, phrases: Iterable[str]) -> tuple[str, ...]:
        """Those that it contains, each once."""
        return tuple(filter(self.contains, dict.fromkeys(phrases)))

    @cached_property
    def _text(self) -> str:
        parts = self._question.title, plain_text(self._question.body)
        return "\n".join(f" {' '.join(words_of(part))} " for part in parts)


def _key(word: str) -> int:
    return zlib.crc32(word.encode()) >> 1
