"""Turns texts into the token ids that an encoder's network reads."""

import threading
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from tokenizers import Encoding, Tokenizer

Tokens = bytes  # a text's token ids, packed so that they make a small key

# No encoder reads this far, and tokenising the rest of a pasted log is wasted time.
MAX_CHARACTERS = 4000


@dataclass(frozen=True)
class TokenRules:
    """What sentence-transformers does with a text for one encoder, as plain values."""

    tokenizer: str  # as JSON
    prompt: str
    lowers: bool
    max_tokens: int
    pad_id: int


class Tokeniser:
    """Threads may share one."""

    def __init__(self, rules: TokenRules) -> None:
        self._rules, self._tokenizer = rules, Tokenizer.from_str(rules.tokenizer)
        self._tokenizer.no_padding()
        # The token limit is the tokenizer's state.
        self._turn = threading.Lock()

    def tokens(self, texts: Sequence[str], max_tokens: int = MAX_CHARACTERS) -> list[Tokens]:
        found = self._encoded(texts, max_tokens, self._tokenizer.encode_batch_fast)
        # Some tokenisers add nothing to an empty text, and a model needs a token.
        return [array("i", one.ids or [self._rules.pad_id]).tobytes() for one in found]

    def pieces(self, text: str, max_tokens: int) -> list[str]:
        """For each token: its whole word if it begins one, `##` if it goes on, or else nothing."""
        (found,), pieces = self._encoded([text], max_tokens, self._tokenizer.encode_batch), []
        for place, run in groupby(zip(found.word_ids, found.ids, strict=True), itemgetter(0)):
            ids = [id_ for _, id_ in run]
            word = "" if place is None else self._tokenizer.decode(ids, False).strip()
            pieces += [word, *["##" if word else ""] * (len(ids) - 1)]
        return pieces or [""]

    def _encoded(
        self, texts: Sequence[str], max_tokens: int, encode: Callable[[list[str]], list[Encoding]]
    ) -> list[Encoding]:
        rules, limit = self._rules, min(max_tokens, self._rules.max_tokens)
        texts = [f"{rules.prompt}{_start(text, limit)}".strip() for text in texts]
        with self._turn:
            self._tokenizer.enable_truncation(limit)
            return encode([text.lower() if rules.lowers else text for text in texts])


def _start(text: str, tokens: int) -> str:
    """A word is a token or more, so the words after this many would only be cut off again."""
    text = text[:MAX_CHARACTERS]
    *words, rest = text.split(maxsplit=tokens) or [""]
    return text[: -len(rest)] if len(words) == tokens else text


def ids_of(tokens: Tokens) -> Sequence[int]:
    return array("i", tokens)
