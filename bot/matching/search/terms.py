"""What a person types into a search, the exact words by which it finds, and what it finds."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from bot.domain import Answer, Question
from bot.errors import UserError
from bot.matching.words import HEX_CODE, NAMED_AN_ERROR, WORD, all_words, words_and_pairs
from bot.words import SPACED_LETTER, UNSPACED_LETTER
from models.text.error_messages import errors_in
from models.text.preparation import UnitText, plain_text
from models.text.rare_tokens import ERROR_CODE, ERROR_NUMBER, error_tokens, rare_tokens, shape
from models.text.stop_words import STOP_WORDS

LONGEST_SEARCH = 1000
# A title has at most 150 characters, and a question five tags.
_MOST_WORDS, _MOST_TAGS, _LONGEST_WORD = 32, 5, 60

_TAG = re.compile(r"\[(?:tag:)?([\w.][\w.#+-]{0,34})\]", re.IGNORECASE)
# Brackets that touch a word, as in a[0], are no tag.
_TAGS = re.compile(
    rf"(?<!\S)(?P<without>-)?{_TAG.pattern}(?:\s*or\s*{_TAG.pattern})*(?![^\s,])",
    re.IGNORECASE,
)
_ADJOINING = re.compile(r"(?<!\S)-?\[\S+")
_QUOTED = re.compile(r'["“„「]([^"“”「」]+)["”“」]')
Phrases = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class SearchTerms:
    text: str  # all but the tags
    words: tuple[str, ...]
    # A result has a tag from each group, and none of `without`.
    tags: tuple[frozenset[str], ...]
    without: frozenset[str]
    # Error codes and quoted phrases, each as its words. Their holders come first.
    errors: Phrases
    phrases: Phrases
    # What the index of rare tokens may know it by, and which of those are codes.
    tokens: frozenset[str]
    codes: frozenset[str]

    @classmethod
    def parse(cls, typed: str) -> "SearchTerms":
        if len(typed) > LONGEST_SEARCH:
            raise UserError(f"A search has at most {LONGEST_SEARCH:,} characters. Shorten it.")
        # A pasted title may end in [duplicate].
        typed = UnitText.from_html(typed.replace("\ufeff", " "), "").title
        typed = _ADJOINING.sub(lambda run: run[0].replace("][", "] ["), typed)
        tags, without = [], set[str]()
        for found in _TAGS.finditer(typed):
            names = frozenset(_TAG.findall(found[0].lower()))
            if found["without"]:
                without |= names
            else:
                tags.append(names)
        if sum(map(len, tags)) > _MOST_TAGS:
            raise UserError(f"A search takes at most {_MOST_TAGS} tags. Leave some out.")
        text = " ".join(_TAGS.sub(" ", typed).split())
        if not WORD.search(text):
            text = tag_words(tags)
        if not WORD.search(text):
            raise UserError("Give some words or a [tag] to search for.")
        words, rare = telling_words(text), rare_tokens(text, "")
        codes = rare.codes | set(filter(HEX_CODE.fullmatch, words))
        errors = sorted(code for code in codes if shape(code) in (ERROR_CODE, ERROR_NUMBER))
        named = [code.removeprefix("error:") for code in errors] + NAMED_AN_ERROR.findall(text)
        said = set(error_tokens(errors_in([text, f"error: {text}"])))
        return cls(
            text=text,
            words=words,
            tags=tuple(tags),
            without=frozenset(without),
            errors=_phrases(named),
            phrases=_phrases(_QUOTED.findall(text)),
            tokens=rare.tokens | codes | said,
            codes=codes,
        )

    @property
    def has_tags(self) -> bool:
        return bool(self.tags or self.without)

    def is_held_by(self, question: Question) -> bool:
        """Every word, and every quoted phrase. Its tags count as words."""
        heading = f"{question.title} {tag_words([frozenset(question.tags)])}"
        raw = f"{heading} {question.body}".casefold()
        if not all(word in raw for word in self.words):  # Parsing a body costs far more.
            return False
        text = f"{heading} {plain_text(question.body)}".casefold()
        has_words = all(holds_word(text, word) for word in self.words)
        return has_words and count_held(self.phrases, question) == len(self.phrases)

    def allows(self, tags: Collection[str]) -> bool:
        return self.without.isdisjoint(tags) and not any(one.isdisjoint(tags) for one in self.tags)


@dataclass(frozen=True)
class Hit:
    question: Question
    answered: bool
    pinned: bool
    # Set if it is itself a duplicate, and is shown because its original lacks a tag or a code.
    original_id: int | None
    # A duplicate of it that fits the words better than it does itself.
    via: Question | None
    # Whether it holds all of the search's words, or its duplicate or its answer does. None where
    # there were no words to hold.
    exact: bool | None = None
    # Where one of its answers is why it was found, with the passage that matters.
    answer: Answer | None = None
    passage: str = ""


def telling_words(text: str) -> tuple[str, ...]:
    """Each once. A change to them needs a migration that forgets how far titles were indexed."""
    words = (word for word in words_and_pairs(text) if word not in STOP_WORDS)
    return tuple(dict.fromkeys(word for word in words if len(word) <= _LONGEST_WORD))[:_MOST_WORDS]


def count_held(phrases: Phrases, question: Question) -> int:
    raw, held = f"{question.title} {question.body}".casefold() if phrases else "", 0
    for phrase in phrases:
        if all(word in raw for word in phrase):  # Parsing a body costs far more.
            words = all_words(f"{question.title} {plain_text(question.body)}")
            held += f" {' '.join(phrase)} " in f" {' '.join(words)} "
    return held


def holds_word(text: str, word: str) -> bool:
    if word not in text or re.match(UNSPACED_LETTER, word):
        return word in text
    return bool(
        re.search(rf"(?<!{SPACED_LETTER})(?:0x)?{re.escape(word)}(?!{SPACED_LETTER})", text)
    )


def tag_words(groups: Collection[frozenset[str]]) -> str:
    return " ".join(tag for group in groups for tag in sorted(group)).replace("-", " ")


# A title's words and the tags lie in the index of rare tokens, under names that no token has.


def word_token(word: str) -> str:
    return f"title:{word}"


def tag_token(tag: str) -> str:
    return f"tag:{tag}"


def _phrases(texts: list[str]) -> Phrases:
    return tuple(dict.fromkeys(filter(None, map(all_words, texts))))
