"""The candidates that a search adds to the matcher's own. No part costs more on a larger site."""

import math
from collections import defaultdict
from itertools import chain

import numpy as np

from bot.domain import Question
from bot.matching.rows import distinct
from bot.matching.search.terms import (
    SearchTerms,
    holds_word,
    tag_token,
    tag_words,
    telling_words,
    word_token,
)
from bot.matching.site_reader import SiteReader
from bot.store.content import rare_token_index, vectors
from bot.store.content.history import History
from bot.store.content.vectors import Vectors

# How many candidates come from meaning, and how many from exact words.
_NEAREST, _NEAREST_TAGGED, _BY_WORDS = 80, 50, 50
# Only so many of the latest questions with a word or a tag are read.
_HOLDERS = 400
# A code outweighs any number of words.
_CODE_WORTH = 1000


def nearest(reader: SiteReader, history: History, terms: SearchTerms, vector: Vectors) -> list[int]:
    """The nearest in meaning, of those that the tags allow."""
    if not terms.has_tags:
        return reader.index.nearest(vector, _NEAREST, history.latest)
    allowed = _allowed(history, terms, _tagged(reader, history, terms))
    ids, stored = vectors.wholes(history.connection, history.site, reader.index.encoder, allowed)
    return [ids[row] for row in np.argsort(-(stored @ vector))[:_NEAREST_TAGGED]] if ids else []


def _tagged(reader: SiteReader, history: History, terms: SearchTerms) -> list[int]:
    """All of a rare tag's questions. Of a common tag's, the latest and the likeliest to fit."""
    latest = []
    for group in terms.tags:
        asked = [(tag_token(tag), history.latest, 0) for tag in group]
        held = rare_token_index.holders(history.connection, history.site, asked, _HOLDERS)
        if max(map(len, held)) < _HOLDERS:
            return list(chain(*held))
        latest += held
    # The index knows no tags, but a question is near to the names of its own.
    (steered,) = reader.encoder.vectors([f"{tag_words(terms.tags)} {terms.text}"])
    return list(chain(reader.index.nearest(steered, _HOLDERS, history.latest), *latest))


class WordUse:
    """Which questions have the search's words in their titles, or among their rare tokens."""

    def __init__(self, history: History, terms: SearchTerms) -> None:
        self._history, self._terms = history, terms
        names = sorted({*map(word_token, terms.words), *terms.words, *terms.tokens})
        asked = [(name, history.latest, 0) for name in names]
        held = rare_token_index.holders(history.connection, history.site, asked, _HOLDERS)
        self._holders = dict(zip(names, held, strict=True))
        self._weights = {word: self._rarity(word_token(word)) for word in terms.words}
        # A body has many words, so holding one there says less. But that is where a code belongs.
        self._in_body = {
            word: 1 if any(word in code for code in terms.codes) else 0.5 for word in terms.words
        }

    def best_holders(self) -> list[int]:
        """The holders of a code, and then those that hold the most and the rarest words."""
        worth = defaultdict[int, float](float)
        for token, ids in self._holders.items():
            each = self._rarity(token) + _CODE_WORTH * (token in self._terms.codes)
            for id_ in ids:
                worth[id_] += each
        best = sorted(worth, key=lambda id_: (worth[id_], id_), reverse=True)[:_HOLDERS]
        return _allowed(self._history, self._terms, best)[:_BY_WORDS]

    def share_in(self, question: Question) -> float:
        """From 0 to 1, where a rare word counts more than a common one."""
        titled, body, held = telling_words(question.title), question.body.casefold(), 0.0
        for word, weight in self._weights.items():
            held += (
                weight if word in titled else weight * self._in_body[word] * holds_word(body, word)
            )
        return held / (sum(self._weights.values()) or 1)

    def _rarity(self, token: str) -> float:
        return math.log(2 * _HOLDERS / (len(self._holders[token]) + 1))


def _allowed(history: History, terms: SearchTerms, ids: list[int]) -> list[int]:
    """By their present tags, since the index keeps a question's former ones too."""
    if not terms.has_tags:
        return ids
    facts = history.facts(distinct(np.array(ids, np.int64)))
    tags = dict(zip(facts.id.tolist(), facts.tags, strict=True))
    return [id_ for id_ in ids if id_ in tags and terms.allows(tags[id_])]
