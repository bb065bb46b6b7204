"""Removes duplicate notices from plain text, where no markup says how far one reaches.

A question must come out the same in each of its pairs. Were its partner to decide what goes, what
is left would tell the label.
"""

import re
from collections.abc import Container
from dataclasses import replace

from models.classifiers.classifier import Example

_LONGEST_TITLE = 150
_HEADING = re.compile(
    r"""^[^\w\n]{0,20}+(?:
        (?i:(?:possible|exact)\ duplicates?\W{0,3}?(?=[:\n])|duplicates?:(?=[^\w\n]*+\n))
        | (?i:possible\ duplicates?\ of)\b(?!\ [a-z]+\ )  # not "... of a row appear"
        | (?i:this\ question\ already\ has\ (?:an\ answer|answers)\ here)
        | Possible\ Duplicates?\b(?!\ (?i:of)\b)  # some publishers drop all punctuation
    )\W*+""",
    re.VERBOSE | re.MULTILINE,
)
_SEVERAL = re.compile("duplicates|answers", re.IGNORECASE)
_BLANK_LINE = re.compile(r"\n\s*\n")
_LINE_END = re.compile(r"\n")
_WORD_AND_MARKS = re.compile(r"\w+[^\w\s]*")
_WORD = re.compile(r"\w+")


def without_notice_lines(cell: str) -> str:
    """For a cell that has kept its line breaks: a title takes a line, and a list a paragraph."""
    if "\n" not in cell or not (heading := _HEADING.search(cell)):
        return cell
    ending = _BLANK_LINE if _SEVERAL.search(heading[0]) else _LINE_END
    end = ending.search(cell, heading.end()) or _LINE_END.search(cell, heading.end())
    return cell[: heading.start()] + cell[end.end() :] if end else cell


def without_run_on_notices(examples: list[Example]) -> list[Example]:
    """For bodies that are one line, where the file's own titles show where a notice ends."""
    texts = {text for example in examples for text in example.texts}
    noticed = [text for text in texts if _HEADING.match(text.partition("\n")[2])]
    if not noticed:
        return examples
    titles = {_key(text.partition("\n")[0]) for text in texts}
    mended = {text: _without_notice(text, titles) for text in noticed}
    return [
        replace(one, texts=(mended.get(newer, newer), mended.get(older, older)))
        for one in examples
        for newer, older in [one.texts]
    ]


def _without_notice(text: str, titles: Container[str]) -> str:
    title, body, *answers = text.split("\n")
    if heading := _HEADING.match(body):
        body = body[heading.end() :]
        body = body[_known_title_end(body, titles) or _unknown_title_end(body) :]
        while _SEVERAL.search(heading[0]) and (end := _known_title_end(body, titles)):
            body = body[end:]
    return "\n".join([title, body.lstrip(), *answers]).rstrip("\n")


def _known_title_end(body: str, titles: Container[str]) -> int:
    ends = [word.end() for word in _WORD_AND_MARKS.finditer(body, 0, 2 * _LONGEST_TITLE)]
    return max((end for end in ends if _key(body[:end]) in titles), default=0)


def _unknown_title_end(body: str) -> int:
    """Its question mark, or else as far as any title could reach."""
    mark = body.find("?", 0, _LONGEST_TITLE)
    return mark + 1 or body.find(" ", _LONGEST_TITLE) + 1 or len(body)


def _key(title: str) -> str:
    return " ".join(_WORD.findall(title.lower()))
