"""A message as parts, so that each markup can keep a stranger's text harmless."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.domain import Answer, Question
from bot.sites import answer_url, question_url

# A longer message needs a line break, which turns its Markdown off.
MAX_LENGTH = 500
CREDIT = "Stack Exchange, CC BY-SA."
# These are all that chat unescapes.
_ESCAPED = re.compile(r"[`*_\[\]()]")
# So a zero-width space breaks up `---`, and keeps a backslash from escaping what follows it.
_UNESCAPABLE = re.compile(r"(?<=--)(?=-)|(?<=\\)(?=[`*_\[\]()]|$)")
# Where a zero-width space keeps an address from becoming a link, or `<!here>` from being read.
_BREAKS = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\w)(?=\.\w+/)|(?<=<)(?=\S)", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    text: str
    url: str | None = None
    # From a post, so each markup must escape it.
    quoted: bool = False


def quoted(text: str, length: int, url: str | None = None) -> Part:
    return Part(_defused(text, length), url, quoted=True)


def linked(site: str, question_id: int) -> Part:
    return Part(str(question_id), question_url(site, question_id))


def linked_answer(site: str, answer: Answer) -> Part:
    return Part("answer", answer_url(site, answer.id))


def cited(site: str, question: Question, length: int) -> list[Part]:
    title = quoted(question.title, length, question_url(site, question.id))
    return (
        [title, Part(" by "), quoted(question.author, length // 3)] if question.author else [title]
    )


def ping(name: str) -> str:
    """Keeps only what a mention can hold, so a name brings no markup and no second ping."""
    return "@" + re.sub(r"[^\w'.-]|(?<=-)-", "", name).rstrip("_")


def plain_text(parts: Iterable[Part]) -> str:
    # The space after an address keeps punctuation out of its link.
    return "".join(f"{part.text} ( {part.url} )" if part.url else part.text for part in parts)


def chat_text(parts: Iterable[Part]) -> str:
    return "".join(map(_as_markdown, parts))


def fits_in_chat(text: str) -> bool:
    return len(text.encode("utf-16-le")) // 2 <= MAX_LENGTH  # as a browser counts


def _as_markdown(part: Part) -> str:
    text = part.text
    if part.quoted:
        text = _ESCAPED.sub(r"\\\g<0>", _UNESCAPABLE.sub("\N{ZERO WIDTH SPACE}", text))
    return f"[{text}]({part.url})" if part.url else text


def _defused(text: str, length: int) -> str:
    """One short line that pings nobody and links nowhere, in any markup."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split()) or "untitled"
    if len(text) > length:
        text = text[: length - 1].rstrip() + "…"
    # The wide at-sign reads the same.
    return _BREAKS.sub("\N{ZERO WIDTH SPACE}", text).replace("@", "\N{FULLWIDTH COMMERCIAL AT}")
