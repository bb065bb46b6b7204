"""A chat event, as what a person typed and to whom."""

import html
import re
from dataclasses import dataclass
from typing import Any

from bot.sites import names_a_post

Event = dict[str, Any]

_TAG = re.compile(r'<a [^<>]*><span class="ob-post-tag"[^<>]*>([^<]*)</span></a>')
# Its label may be a shortened address, or any text.
_LINK = re.compile(r'<a href="([^"]*)"[^<>]*>(.*?)</a>')
# Chat turns a few words in brackets into links with these labels, though they may be meant as tags.
_MAGIC_LABELS = {
    "su": "Super User",
    "sf": "Server Fault",
    "so": "Stack Overflow",
    "meta": r"Meta\b.*|.+ Meta",
    "ask": "How to Ask",
    "answer": "How to Answer",
    "help": "help center",
    "tour": "tour",
}
# What chat wraps around a message of several lines, a mention, code and emphasis.
_WRAPPING = re.compile(
    r"^<div class=.(?:full|partial).>|</div>$|<br>|</?(?:span|code|b|i)\b[^<>]*>"
)
_MENTION = re.compile(r"@([^\s,:;!?]+)[\s,:;]*")
# Chat pings nobody for less.
_SHORTEST_MENTION = 3


@dataclass(frozen=True)
class Heard:
    id: int
    # Only if it was made with the reply arrow.
    parent_id: int | None
    at: int
    user_id: int
    user_name: str
    text: str  # without a leading mention of whom it is for
    # It replies to the bot, or begins by mentioning it.
    is_for_us: bool


def to_heard(event: Event, own_name: str) -> Heard:
    text, parent_id = _text(event), event["parent_id"] if is_reply(event) else None
    is_for_us = bool(parent_id) and html.unescape(event.get("parent_username", "")) == own_name
    if parent_id and (mention := _MENTION.match(text)) and _is_parent(event, mention[1]):
        text, is_for_us = text[mention.end() :], is_for_us or _pings(mention[1], own_name)
    if (mention := _MENTION.match(text)) and _pings(mention[1], own_name):
        text, is_for_us = text[mention.end() :], True
    at, user_id, user_name = event["time_stamp"], event["user_id"], event.get("user_name", "")
    return Heard(event["message_id"], parent_id, at, user_id, user_name, text, is_for_us)


def is_reply(event: Event) -> bool:
    """A plain @mention has a parent too, but that is only chat's guess.

    Replies that have `parent_username` may or may not have `show_parent`.
    """
    if not {"parent_id", "content"} <= event.keys():
        return False
    if event.get("show_parent"):
        return True
    mentioned = _MENTION.findall(_text(event))
    return "parent_username" in event and not any(_is_parent(event, one) for one in mentioned)


def _is_parent(event: Event, mentioned: str) -> bool:
    whole = _letters(html.unescape(event.get("parent_username") or mentioned))
    return whole.startswith(given := _letters(mentioned)) or given.startswith(whole)


def _pings(mentioned: str, name: str) -> bool:
    given = _letters(mentioned)
    return len(given) >= _SHORTEST_MENTION and _letters(name).startswith(given)


def _letters(name: str) -> str:
    """A mention has no spaces, and may be only the start of a name."""
    return re.sub(r"\W", "", name).casefold()


def _as_typed(link: re.Match[str]) -> str:
    address, label = link.groups()
    magic = (word for word, one in _MAGIC_LABELS.items() if re.fullmatch(one, label, re.IGNORECASE))
    word = None if names_a_post(address) else next(magic, None)
    return f"[{word}]" if word else address


def _text(event: Event) -> str:
    content = _LINK.sub(_as_typed, _TAG.sub(r"[\1]", event["content"]))
    return html.unescape(_WRAPPING.sub("", content)).strip()
