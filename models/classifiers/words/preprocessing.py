"""Each paper's way from text to tokens. None of it needs NLTK's data."""

import re
from collections.abc import Container, Iterable
from itertools import islice

from nltk.stem import PorterStemmer
from nltk.tokenize import NLTKWordTokenizer, RegexpTokenizer

from models.caching import remembered
from models.classifiers.classifier import Example

MAX_TOKENS = 250
# More than holds `MAX_TOKENS` in any prose, and the rest of a pasted log is wasted time.
_MAX_CHARACTERS = 6000

_URL = re.compile(r"\b(?:(?:https?|ftp)://|www\.)\S+", re.IGNORECASE)
_NUMBER = re.compile(r"\b\d+(?:[.,]\d+)*\b")
_DENIAL = re.compile(r"\b(?:\w+n['\u2019]t|cannot)\b", re.IGNORECASE)
_CONTRACTION = re.compile(r"(?<=\w)['\u2019](?:s|m|d|re|ve|ll)\b", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORDS, _TOKENS = RegexpTokenizer(r"[^\W_]+"), NLTKWordTokenizer()

stem = remembered(megabytes=48)(PorterStemmer().stem)


def content_words(
    text: str, stop_words: Container[str], limit: int | None = MAX_TOKENS
) -> list[str]:
    """Pei et al.'s preprocessing, short of stemming."""
    text = _NUMBER.sub(" num ", _URL.sub(" url ", text[: limit and _MAX_CHARACTERS]))
    text = _CONTRACTION.sub(" ", _DENIAL.sub(" not ", text))
    words = _WORDS.tokenize(_HUMP.sub(" ", text).lower())
    return list(islice((word for word in words if word not in stop_words), limit))


def content_stems(
    text: str, stop_words: Container[str], limit: int | None = MAX_TOKENS
) -> list[str]:
    return [stem(word) for word in content_words(text, stop_words, limit)]


def tokens(text: str) -> list[str]:
    """Saedi et al.'s: every word and mark."""
    found: list[str] = _TOKENS.tokenize(text[:_MAX_CHARACTERS].replace("\u2019", "'"))
    return found[:MAX_TOKENS]


def unit_parts(text: str, count: int) -> list[str]:
    """A unit's title, body and answers are a line each. The last of `count` takes the rest."""
    return [*text.split("\n", count - 1), *[""] * count][:count]


def most_parts(examples: Iterable[Example]) -> int:
    return 1 + min(2, max(text.count("\n") for one in examples for text in one.texts))
