"""Reads a post in parts: the asker's sentences, the errors, and the code.

Stored vectors are made from `gist`, and stored rare tokens from `errors`. So a change to how an
ordinary post comes out needs a new text preparation.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from lxml import etree

from models.caching import BoundedCache
from models.text.error_messages import (
    Error,
    command,
    each_wording,
    error_in,
    error_lines,
    errors_in,
    is_frame,
    thrown_in,
)
from models.text.markup import blocks_of, lines_of, parsed, squeeze
from models.text.stop_words import STOP_WORDS

# A block that is no longer than this is an example, and reads as part of the asker's sentence.
_SHORT_BLOCK = 240
# A paragraph of this many lines is code or a log that was pasted without being marked.
_PASTED_LINES = 8
# The asker's words that go before the errors.
_OPENING = 240
_LINES_READ, _LONGEST_LINE, _LONGEST_WORD = 3, 100, 40

_IMPORT = re.compile(
    r"(?:import|using|use|package|#include|#import|require(?:_once)?|library)[ (<]\S*[\w*>\"']"
    r"[^=]*$|from \S+ import |(?:const|var|let) .{1,60} = require\(|<\?php$|[{}()\[\];]+$"
)
_LIBRARY = re.compile(r'File "[^"]*[/\\](?:[Ll]ib|site-packages)[/\\]')
_PROSE = re.compile(r"\b(?:[Ii]|[Mm]y|me|[Ww]e)(?: |')|\?$")
_SOURCE = re.compile(r"[;{}=]|\w\(|^//|^#")
# What the editor writes for a picture that nobody has described.
_NO_DESCRIPTION = re.compile(r"enter (?:image|link) description here|alt text|\S*", re.IGNORECASE)
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|webp)$|//(?:i\.)?(?:stack\.)?imgur\.com/", re.IGNORECASE)
_POST_LINK = re.compile(r"(?:(?:https?:)?//([\w.-]+))?/(?:questions|q)/([0-9]{1,9})\b")
_ADDRESS = re.compile(r"\b(?:https?|ftp)://([\w.-]+)[^\s'\")]*")
_SENTENCE_END = re.compile(r"(?<=[.?!]) ")
_GREETING = re.compile(
    r"(?:many )?thank|hi\b|hello|cheers|regards|please help|can (?:any|some)one help"
    r"|any (?:help|idea|suggestion|advice|thought)",
    re.IGNORECASE,
)
_POLITE = (
    "hi hello all everyone guys many thank thanks cheers regards advance lot much time reading "
    "help anyone someone idea ideas suggestion suggestions advice thoughts out "
    "appreciated greatly great welcome helpful"
)
_POLITE_WORDS = STOP_WORDS | frozenset(_POLITE.split())
_quoted: Any = etree.XPath(
    "(//blockquote | //code | //samp)[not(ancestor::blockquote | ancestor::code | ancestor::samp)]"
)
_NAME = re.compile(r"[A-Za-z_]\w{2,}")
_DEFINED = re.compile(
    r"(?<![\w.])([A-Za-z_]\w*) ?[-+:]?=(?!=)"
    r"|\b(?:def|class|let|var|const|func|fn|function|void|struct|mut|for) \$?([A-Za-z_]\w*)"
)


class PostParts(NamedTuple):
    """`sentences` hold short examples and the descriptions of pictures, each in its place."""

    sentences: tuple[str, ...] = ()
    # Without the names that the asker's own code defines.
    errors: tuple[Error, ...] = ()
    # The few lines of long blocks that the asker or an error points at.
    code: tuple[str, ...] = ()
    # The lines of short blocks.
    examples: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()
    # Those that have no description.
    pictures: int = 0
    # The questions that it links to, by host and id. A relative link has no host.
    cited: tuple[tuple[str, int], ...] = ()

    def gist(self, characters: int) -> str:
        """The opening, the first and last errors, later questions, and whatever else has room."""
        start = " ".join(self.sentences[:_OPENING])[:_OPENING]
        errors = [one.message for one in (*self.errors[:1], *self.errors[1:][-1:])]
        errors = [message for message in errors if message not in start]
        room = characters - sum(len(one) + 1 for one in errors)
        kept: dict[int, str] = {}
        used = opening = 0
        for place, sentence in enumerate(self.sentences):
            if used < min(room, _OPENING):
                kept[place] = shortened(sentence, room - used)
                used, opening = used + len(sentence) + 1, place + 1
        for place in sorted(
            range(opening, len(self.sentences)), key=lambda at: self.sentences[at][-1] != "?"
        ):
            if used < room:
                kept[place] = shortened(self.sentences[place], room - used)
                used += len(self.sentences[place]) + 1
        said = [kept[place] for place in sorted(kept)]
        whole = [*said[:opening], *errors, *said[opening:], *self.code]
        return shortened(squeeze(" ".join(whole)), characters)


# The same originals are shortlisted again and again.
_read: BoundedCache[str, PostParts] = BoundedCache(8 << 20, lambda parts: 2 * len(repr(parts)))


def post_parts(body: str) -> PostParts:
    return _read.fetch_one(body, _parts_of) if body.strip() else PostParts()


def shortened(text: str, characters: int) -> str:
    """To whole words, unless it has no spaces, as in Chinese."""
    if len(text) <= characters:
        return text
    cut = text[: characters + 1].rpartition(" ")[0]
    return cut if cut or characters < _LONGEST_WORD else text[:characters]


def _parts_of(body: str) -> PostParts:
    root = parsed(body)
    links = filter(None, (_POST_LINK.match(link.get("href", "")) for link in root.iter("a")))
    cited = tuple(dict.fromkeys((link[1] or "", int(link[2])) for link in links))
    pictures = _describe_pictures(root)
    descriptions = tuple(filter(None, (squeeze(one.text or "") for one in root.iter("samp"))))
    errors: list[Error] = []
    long_code: list[str] = []
    every_line: list[str] = []
    shown: dict[str, bool] = {}
    for block in blocks_of(root):
        if block.tag == "p" and (block.find(".//pre") is not None or len(block) < _PASTED_LINES):
            continue
        lines = lines_of(block)
        if block.tag == "p" and len(lines) < _PASTED_LINES:
            continue
        every_line += lines
        complaints = {line: error for line in lines if (error := error_in(line))}
        errors += (said := each_wording(complaints.values()))
        rest = [line for line in _own_lines(lines) if line not in shown and line not in complaints]
        block.clear(keep_tail=True)
        if sum(map(len, rest)) <= _SHORT_BLOCK or (block.tag == "p" and not said):
            block.text = " ".join(rest)
            shown |= dict.fromkeys(rest, block.tag == "pre")
        else:
            # The asker's own sentences may stand among the lines of a log.
            prose = [one for one in rest if block.tag == "p" and _PROSE.search(one)]
            block.text = " ".join([command(lines), *prose])
            long_code += [] if said else rest
    errors += errors_in(line for block in _quoted(root) for line in lines_of(block))
    words = [line for line in lines_of(root) if not is_frame(line)]
    errors += filter(None, map(thrown_in, words))
    text = _ADDRESS.sub(r"\1", " ".join(words))
    sentences = [one for one in _SENTENCE_END.split(text) if one and not is_courtesy(one)]
    errors = _without_own_names(errors, every_line)
    code = _pointed_at([line for line in long_code if line not in shown], text, errors)
    examples = tuple(line for line, is_code in shown.items() if is_code)
    return PostParts(tuple(sentences), tuple(errors), code, examples, descriptions, pictures, cited)


def is_courtesy(sentence: str) -> bool:
    words = re.findall(r"\w+", sentence.lower()) if _GREETING.match(sentence) else None
    return words is not None and _POLITE_WORDS.issuperset(words)


def _own_lines(lines: Sequence[str]) -> list[str]:
    """Without imports, a trace's steps, and the lines that it quotes from libraries."""
    return [
        line
        for before, line in pairwise(["", *lines])
        if not (_IMPORT.match(line[:_SHORT_BLOCK]) or is_frame(line) or _LIBRARY.match(before))
    ]


def _describe_pictures(root: Any) -> int:
    """Puts each description in its picture's place, and counts the pictures that have none."""
    bare = 0
    for one in list(root.iter("img", "a")):
        if one.tag == "img":
            description = squeeze(one.get("alt", ""))
            is_bare = bool(_NO_DESCRIPTION.fullmatch(description))
            one.tag, one.text = "samp", "" if is_bare else f" {description} "
            bare += is_bare
        elif not len(one) and _PICTURE.search(one.get("href", "")):
            bare += 1
            if _NO_DESCRIPTION.fullmatch(squeeze(one.text or "")):
                one.text = ""
    return bare


def _without_own_names(errors: Sequence[Error], code: Sequence[str]) -> list[Error]:
    own = {one or other for one, other in _DEFINED.findall("\n".join(code))} if errors else set()
    return each_wording(
        one._replace(names=tuple(name for name in one.names if name not in own)) for one in errors
    )


def _pointed_at(code: Sequence[str], text: str, errors: Sequence[Error]) -> tuple[str, ...]:
    """A log's complaints, and the lines that hold a name which the asker or an error speaks of."""
    if not code:
        return ()
    names = _NAME.findall(" ".join([text, *(one.message for one in errors)]))
    spoken = {name for name in names if "_" in name or not name[1:].islower()}
    complaints = error_lines([line for line in code if not _SOURCE.search(line)])
    named = [line for line in code if not spoken.isdisjoint(_NAME.findall(line))]
    lines = list(dict.fromkeys([*complaints, *named]))[:_LINES_READ]
    return tuple(shortened(_ADDRESS.sub(r"\1", line), _LONGEST_LINE) for line in lines)
