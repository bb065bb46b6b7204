"""Tells a verdict or `undo` in a chat reply from chatter that begins with the same letters."""

import re

from bot.domain import Verdict

_VERDICTS = {"tp": Verdict.DUPLICATE, "tpu": Verdict.DUPLICATE, "fp": Verdict.WRONG}
# `tpu` and a final `-` are habits from SmokeDetector. A TPU is a chip.
_FEEDBACK = re.compile(
    r"(?P<word>tp|fp|(?-i:[Tt]pu))-?"
    r"(?:[.!]*$|[.!,:;]\s|\s+[-(\N{EN DASH}\N{EM DASH}]|\s+(?P<remark>\w.*))",
    re.IGNORECASE | re.DOTALL,
)
# With no punctuation between, these show that the word is talked about, or is in doubt.
_CHATTER = re.compile(
    r"^(?:or|and|vs|versus|is|isn|was|wasn|are|means?|stands|would|should|if|unless|maybe"
    r"|links?|rates?|counts?)\b|\b(?:tpu?|fp)\b(?!-\w)|\?\W*$",
    re.IGNORECASE,
)
# Alone, since "undo the update" may well be advice about the question.
_UNDO = re.compile(r"undo[.!]*", re.IGNORECASE)


def is_undo(text: str) -> bool:
    return bool(_UNDO.fullmatch(text.strip()))


def verdict_in(text: str) -> Verdict | None:
    found = _FEEDBACK.match(text)
    if not found or _CHATTER.search(found["remark"] or ""):
        return None
    return _VERDICTS[found["word"].lower()]
