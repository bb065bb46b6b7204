"""Cuts an answer into passages of a few sentences, since one vector for it all hides an aside.

Stored vectors are matched to passages by their order, so a change to how an ordinary answer comes
out needs a migration that embeds the answers again.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lxml import etree

from models.text.markup import parsed, squeeze, text_of
from models.text.post_parts import is_courtesy, shortened
from models.text.stop_words import STOP_WORDS

# In characters. A passage ends with its paragraph or its list item, unless it is still too short.
_SHORTEST, _LONGEST = 100, 280
_LONGEST_READ = 500
# A block of code that is no longer than this reads as part of a sentence.
_SHORT_BLOCK = 160
# Two private-use characters, which stand between blocks and before long code.
_BREAK, _CODE = "\ue000", "\ue001"
_SENTENCE_END = re.compile(r"(?<=[.?!。]) ")
_ADDRESS = re.compile(r"\b(?:https?|ftp)://(?:www\.)?([\w.-]+)\S*")
_code_blocks: Any = etree.XPath("//pre[not(ancestor::pre)]")


class Passage(NamedTuple):
    text: str  # as it stands in the answer, but for its white space
    is_code: bool = False


def passages(body: str) -> tuple[Passage, ...]:
    """In their order. Together they hold all of the answer's text."""
    found: list[Passage] = []
    for text, is_code, starts_block in _pieces(body):
        last = found[-1] if found else None
        if last and not (is_code or last.is_code) and _goes_on(last.text, text, starts_block):
            found[-1] = Passage(f"{last.text} {text}")
        else:
            found.append(Passage(text, is_code))
    return tuple(found)


def to_embed(found: Sequence[Passage]) -> list[int]:
    """The places of those that get vectors, as far as there is room. Code comes last."""
    return sorted(range(len(found)), key=lambda place: found[place].is_code)


def texts_to_embed(body: str, characters: int) -> list[str]:
    """In the order of `to_embed`, until the room is used. Code counts only where it is alone."""
    found, texts = passages(body), list[str]()
    for place in to_embed(found):
        if characters < _SHORTEST // 2 or (texts and found[place].is_code):
            break
        texts.append(shortened(_condensed(found[place].text), min(characters, _LONGEST_READ)))
        characters -= len(texts[-1])
    return texts


def _condensed(text: str) -> str:
    """Without its small words, a passage takes a quarter less time and is found about as well."""
    said = [one for one in _SENTENCE_END.split(text) if not is_courtesy(one)]
    words = _ADDRESS.sub(r"\1", " ".join(said)).split()
    return " ".join(one for one in words if one.lower().strip(",.") not in STOP_WORDS) or text


def _goes_on(passage: str, sentence: str, starts_block: bool) -> bool:
    if len(passage) < _SHORTEST or len(sentence) < _SHORTEST // 2:
        return len(passage) + len(sentence) <= _LONGEST + _SHORTEST
    return not starts_block and len(passage) + len(sentence) <= _LONGEST


def _pieces(body: str) -> Iterator[tuple[str, bool, bool]]:
    """Each sentence or long block of code, whether it is code, and whether it starts a block."""
    root = parsed(body)
    for block in _code_blocks(root):
        code = squeeze(text_of(block))
        block.clear(keep_tail=True)
        block.text = _CODE * (len(code) > _SHORT_BLOCK) + code
    for block in filter(None, map(squeeze, text_of(root, _BREAK).split(_BREAK))):
        if block.startswith(_CODE):
            yield block[1:], True, True
            continue
        for place, sentence in enumerate(_SENTENCE_END.split(block)):
            yield sentence, False, not place
