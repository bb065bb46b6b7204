"""Tells a command, a verdict or `undo` in a chat message from conversation."""

import re
from dataclasses import dataclass
from enum import StrEnum

from bot.domain import Verdict
from bot.errors import UserError
from bot.sites import names_a_post
from bot.tags import tag_names


class Name(StrEnum):
    HELP = "help"
    ALIVE = "alive"
    STATS = "stats"
    CHECK = "check"
    WHY = "why"
    SEARCH = "search"
    DUPES = "dupes"
    OPT_IN = "opt-in"
    OPT_OUT = "opt-out"


# What other bots have taught people to type.
_OTHER_NAMES = {
    "commands": Name.HELP,
    "scan": Name.CHECK,
    "duplicates": Name.DUPES,
    "optin": Name.OPT_IN,
    "optout": Name.OPT_OUT,
}
_NAMES = {name.value: name for name in Name} | _OTHER_NAMES
_COMMAND = re.compile(
    r"(?:!!/)?(?P<tags>(?:\[[^\[\]]*\]\s*)*)(?P<word>opt[ -]?(?:in|out)|[a-z]+)[?.!:]*"
    r"(?:(?:\s+|(?=\[))(?P<rest>.*))?",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_BRACKETED = re.compile(r"\[[^\[\]]*\]")
_TAG = re.compile(r"[\w+#.-]{1,35}")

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
class Command:
    name: Name
    rest: str = ""

    @property
    def tags(self) -> list[str]:
        """If any is in brackets, only those are: Queen's `opt-in [java] pd` names one tag."""
        refusal = UserError("That is not a tag. Name it in full, as in `[apt]`.")
        try:
            tags = tag_names(" ".join(_BRACKETED.findall(self.rest)) or self.rest)
        except UserError:
            raise refusal from None  # Its own words repeat what was typed.
        if not all(map(_TAG.fullmatch, tags)) or (self.rest and not tags):
            raise refusal
        return tags


def command_in(text: str, is_reply: bool) -> Command | None:
    """People reply to the bot's messages to talk about them, so a reply is read more strictly."""
    found = _COMMAND.fullmatch(text.strip())
    if not found or not (name := _NAMES.get(found["word"].lower().replace(" ", "-"))):
        return None
    rest = (found["rest"] or "").strip()
    if found["tags"]:  # As in Queen's `[java] dupes`.
        return Command(name, found["tags"]) if name is Name.DUPES and not rest else None
    if name in (Name.HELP, Name.ALIVE, Name.STATS):
        is_chatter = bool(rest)
    elif name in (Name.CHECK, Name.WHY):
        is_chatter = not names_a_post(rest) if rest else name is Name.CHECK
    else:
        is_chatter = name is Name.DUPES and " " in rest
    return None if is_reply and is_chatter else Command(name, rest)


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
