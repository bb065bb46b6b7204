"""What a model may read of a post: its words, without anything that gives the answer away."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from models.caching import remembered
from models.text.error_messages import command, error_lines
from models.text.markup import blocks_of, lines_of, parsed, squeeze, text_of
from models.text.post_parts import post_parts, shortened

_STATE_SUFFIX = re.compile(r" ?\[(duplicate|closed|on hold|migrated)\]$", re.IGNORECASE)
_LONGEST_SUFFIX = len(" [duplicate]")
# A block that is no longer than this reads as part of the asker's sentence.
_SHORT_BLOCK = 160
# A paragraph of this many lines may be a log that was pasted without being marked as code.
_PASTED_LINES = 8
# About as much of a body as a model reads.
_READ = 450
# The asker's words that go before the errors: half of that, in whole sentences if possible.
_OPENING = re.compile(r".{,260}$|.{120,260}[.?!:](?= )|.{,260}(?= )|")
# The characters that preparation 3 gives to a body, and to a question's first answers together.
_GIST, _ANSWERS = 600, 300
_MOST_ANSWERS = 2


@dataclass(frozen=True, slots=True)
class UnitText:
    """A knowledge unit as plain text."""

    title: str
    body: str = ""
    answers: str = ""

    @classmethod
    def from_html(cls, title: str, body: str, answers: Iterable[str] = ()) -> "UnitText":
        return cls(
            _without_state(squeeze(title)),
            plain_text(body),
            squeeze(" ".join(map(plain_text, answers))),
        )

    @classmethod
    def errors_first(cls, title: str, body: str, answers: Iterable[str] = ()) -> "UnitText":
        """A model reads only the start of a text, so long logs give way to their errors."""
        return replace(cls.from_html(title, "", answers), body=what_matters(body))

    @classmethod
    def in_parts(cls, title: str, body: str, answers: Iterable[str] = ()) -> "UnitText":
        """The problem without the project: long code gives way to the lines that are spoken of."""
        said = [post_parts(answer).gist(_ANSWERS) for answer in islice(answers, _MOST_ANSWERS)]
        each = _ANSWERS // max(1, len(said))
        gists = squeeze(" ".join(shortened(one, each) for one in said))
        return replace(cls.from_html(title, ""), body=post_parts(body).gist(_GIST), answers=gists)

    @property
    def question(self) -> str:
        return f"{self.title} {self.body}".strip()

    def joined(self, fields: Iterable[str]) -> str:
        return " ".join(filter(None, (getattr(self, field) for field in fields)))


# Model versions and stored vectors name the preparation that they read with, so none of these may
# change how an ordinary post comes out. A new way gets the next number.
PREPARATIONS = {1: UnitText.from_html, 2: UnitText.errors_first, 3: UnitText.in_parts}


# Several readers of one post ask for it in a row.
@lru_cache(maxsize=1)
def plain_text(body: str) -> str:
    return squeeze(text_of(parsed(body))) if body.strip() else ""


# The same originals are shortlisted again and again.
@remembered(megabytes=8)
def what_matters(body: str) -> str:
    """The asker's opening, the errors in long blocks, the asker's other words, and other code."""
    if not body.strip():
        return ""
    root, logged, code = parsed(body), [], []
    if len(whole := squeeze(text_of(root))) <= _READ:
        return whole
    for block in blocks_of(root):
        if block.tag == "p" and block.find(".//pre") is not None:
            continue
        lines = lines_of(block)
        if sum(map(len, lines)) <= _SHORT_BLOCK:
            continue
        if block.tag == "pre" or len(lines) >= _PASTED_LINES:
            if error_lines(lines):
                logged += lines
                block.clear(keep_tail=True)
                block.text = command(lines)
            elif block.tag == "pre":
                code += lines
                block.clear(keep_tail=True)
    words = squeeze(text_of(root))
    opening = _OPENING.findall(words[:_READ])[0]
    rest = words[len(opening) :]
    return squeeze(" ".join([opening, *error_lines(logged), rest, *code]))


def _without_state(title: str) -> str:
    end = len(title)
    while suffix := _STATE_SUFFIX.search(title, max(0, end - _LONGEST_SUFFIX), end):
        end = suffix.start()
    return title[:end]
