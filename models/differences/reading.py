"""A post as every comparison needs it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from models.differences.words import Word, words_of
from models.text.markup import squeeze
from models.text.post_parts import PostParts, post_parts
from models.text.preparation import UnitText

_MOST_TITLE, _MOST_SENTENCE, _MOST_SENTENCES = 200, 400, 40

# The question's words and the target's.
Evidence = tuple[str, str] | None


class Text(NamedTuple):
    title: list[Word]
    sentences: list[list[Word]]
    tags: list[Word]
    parts: PostParts
    # Of everything that it says.
    stems: frozenset[str]


def text_of(title: str, body: str, tags: Sequence[str]) -> Text:
    parts = post_parts(body)
    heading = words_of(
        squeeze(UnitText.from_html(title[: 5 * _MOST_TITLE], "").title)[:_MOST_TITLE]
    )
    sentences = [words_of(one[:_MOST_SENTENCE]) for one in parts.sentences[:_MOST_SENTENCES]]
    labels = words_of(", ".join(tags)[:_MOST_TITLE])
    quoted = words_of(" ".join([*(one.message for one in parts.errors), *parts.code]))
    every = frozenset(word.stem for one in (heading, labels, quoted, *sentences) for word in one)
    return Text(heading, sentences, labels, parts, every)


def lowered(words: Iterable[Word]) -> str:
    """With a space round each word, for patterns of whole words."""
    return f" {' '.join(word.lower for word in words)} "


def around(words: Sequence[Word], offset: int, before: int = 0) -> Sequence[Word]:
    """The words from this offset in their `lowered` form, and so many before it."""
    return words[max(0, lowered(words).count(" ", 0, offset) - before) :]
