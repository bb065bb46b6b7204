"""Tells a command in a chat message from conversation."""

import re
from dataclasses import dataclass
from enum import StrEnum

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
