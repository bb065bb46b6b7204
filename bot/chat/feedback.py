"""Tells a verdict or `undo` in a chat reply from chatter that begins with the same letters."""

import re
from dataclasses import dataclass

from bot.domain import Verdict

_VERDICTS = dict.fromkeys(("tp", "tpu", "k"), Verdict.DUPLICATE)
_VERDICTS |= dict.fromkeys(("fp", "f"), Verdict.WRONG)
# `k` and `f` are habits from Queen, and `tpu` and a final `-` from SmokeDetector. A TPU is a chip.
_FEEDBACK = re.compile(
    r"(?P<word>tp|fp|(?-i:[Tt]pu)|k|f)(?P<silent>-?)"
    r"(?:[.!]*$|[.!,:;]\s|\s+[-(\N{EN DASH}\N{EM DASH}]|\s+(?P<remark>\w.*))",
    re.IGNORECASE | re.DOTALL,
)
# With no punctuation between, these show that the word is talked about, or is in doubt.
_CHATTER = re.compile(
    r"^(?:or|and|vs|versus|is|isn|was|wasn|are|means?|stands|would|should|if|unless|maybe"
    r"|links?|rates?|counts?)\b|\b(?:tpu?|fp)\b(?!-\w)|\?\W*$",
    re.IGNORECASE,
)
# People also type `k` for "okay", and `f` to swear.
_SMALL_TALK = re.compile(
    r"[kf]\W+(?:thanks?|thx|ty|i|will|let|looking|checking|got|then|ok|okay|this|that|it|you|me)\b",
    re.IGNORECASE,
)
# Alone, since "undo the update" may well be advice about the question.
_UNDO = re.compile(r"undo(?P<silent>-?)[.!]*", re.IGNORECASE)


@dataclass(frozen=True)
class Feedback:
    verdict: Verdict | None  # None for `undo`
    silent: bool


def feedback_in(text: str) -> Feedback | None:
    if undo := _UNDO.fullmatch(text.strip()):
        return Feedback(None, bool(undo["silent"]))
    found = _FEEDBACK.match(text)
    if not found or _CHATTER.search(found["remark"] or "") or _SMALL_TALK.match(text):
        return None
    return Feedback(_VERDICTS[found["word"].lower()], bool(found["silent"]))
