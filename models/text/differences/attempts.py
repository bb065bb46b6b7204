"""What an asker has already tried, or ruled out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from models.text.differences.words import (
    Evidence,
    Text,
    Word,
    around,
    content,
    lowered,
    sentences_of,
    shown,
    stems,
)
from models.text.post_parts import post_parts

_ADVICE = r"(?:answers?|solutions?|fix|fixes|advice|workarounds?|suggestions?|remedy|remedies)"
_USUAL = re.compile(
    r" (?:as (?:\w+ ){,3}(?:advised|suggested|recommended)(?! below)"
    r"|(?:i|tried|despite|when|after|with|because) (?:\S+ ){,3}"
    r"(?:the|each|every|both|were) (?:recommended|suggested)(?! way| method| practice)"
    rf"|(?:usual|standard|canonical|the (?:accepted|recommended|suggested)) (?:\S+ )?{_ADVICE}"
    r"|(?:answers?|everyone|guides?) (?:all )?(?:says?|suggests?|recommends?|advises?)"
    rf"|despite (?:\S+ ){{,4}}{_ADVICE}) "
)
_TRIED = re.compile(
    r" (?:tried|already|despite|even (?:after|with|though)|ruled out|know about|can't use"
    r"|(?:i|i've|i have) (?:also )?(?:\w+ed|ran|run|set|did|done|put)) "
)
_USELESS = re.compile(
    r" (?:no (?:luck|avail|effect|difference|change|help|use)|none of|neither|without success"
    r"|(?:not|isn't) (?:a |an? \w+ )?dup\w*|still (?:get|gets|fails|have|has|happens|see)"
    r"|(?:is|are) different|differs|unlike|(?:can't|cannot) (?:use|apply|do)|not an option"
    r"|same (?:error|problem|result|thing)|persists|nothing (?:work|help|chang)\w*"
    r"|(?:\w+n't|not) (?:help|work|solve|fix|apply|address)\w*) "
)
_FAILED = re.compile(rf" (?:but|still|however|yet|despite|though|fails) |{_USELESS.pattern}")
_READ = re.compile(rf" (?:{_ADVICE}|tried|read|seen|followed|question|post|thread|duplicate) ")
_PERSISTS = re.compile(
    r" (?:still (?:\S+ ){1,9}(?:after|with)(?! i )|despite|even (?:after|with|though)) "
)
_SOUND = re.compile(
    r" (?:is|are|was|looks?|seems?) (?:all )?"
    r"(?:fine|ok|okay|correct|already (?:on|off|set|\w+abled)|healthy|intact"
    r"|not the (?:problem|cause|issue)) "
)
_ABSENT = re.compile(r" (?:(?:there is|there's|there are|has|have) no|(?:it's|it is) not the) ")
_NEGATIVE = re.compile(r" (?:no|not|never|\w+n't|cannot|without|missing|fine|ok|correct) ")
_CLAUSE_END = frozenset({",", ";", "and", "but", "so", "or"})
_VERDICTS = stems("fine ok okay healthy intact look cause")
_MOST_STATEMENTS, _LONGEST_ATTEMPT = 6, 20
_MOST_ANSWERS, _MOST_ADVICE = 3, 12

_Statement = tuple[frozenset[str], str]


class Attempts(NamedTuple):
    tried: list[_Statement]
    ruled_out: list[_Statement]
    # Each of these is the asker's words, if any say so: that the usual advice failed,
    usual: str
    # that something which they have read is of no use,
    dismissal: str
    # and, in the title, that the problem has outlasted a remedy.
    persists: str


class Advice(NamedTuple):
    """A target. Its answers are read only for the few askers who have tried something."""

    text: Text
    answers: Sequence[str]  # HTML

    @property
    def title(self) -> str:
        return shown(self.text.title)

    def sentences(self) -> list[list[Word]]:
        parts = map(post_parts, self.answers[:_MOST_ANSWERS])
        return [one for answer in parts for one in sentences_of(answer, _MOST_ADVICE)]


def attempts_of(text: Text) -> Attempts:
    said = [text.title, *text.sentences]
    lines = [lowered(one) for one in said]
    usual, dismissal, tried, absent = "", "", [], []
    for at, (words, line) in enumerate(zip(said, lines, strict=True)):
        if (found := _USELESS.search(line)) and _READ.search(
            "".join(lines[max(0, at - 1) : at + 1])
        ):
            dismissal = dismissal or shown(around(words, found.start(), 4))
        if "?" not in line and (found := _SOUND.search(line)) and " if " not in line:
            end = line.count(" ", 0, found.end() - 1)
            absent.append(_clause(words[:end][::-1], 8)[::-1])
        elif found := _ABSENT.search(line):
            absent.append(_clause(around(words, found.start()), 5))
        if not _FAILED.search("".join(lines[at : at + 2])):
            continue
        if found := _USUAL.search(line):
            usual = usual or shown(around(words, found.start(), 3))
        if found := _TRIED.search(line):
            attempt = around(words, found.start())[:_LONGEST_ATTEMPT]
            end = next((n for n, word in enumerate(attempt) if word.lower == "but"), len(attempt))
            tried.append((content(attempt[:end]), shown(attempt)))
    found = _PERSISTS.search(lines[0])
    persists = shown(around(text.title, found.start(), 2)) if found else ""
    # What the title names is the complaint itself.
    ruled_out = [(content(one) - content(text.title) - _VERDICTS, shown(one)) for one in absent]
    return Attempts(
        tried[:_MOST_STATEMENTS], ruled_out[:_MOST_STATEMENTS], usual, dismissal, persists
    )


def already_tried(attempts: Attempts, advice: Advice, cites: bool, alike: bool) -> Evidence:
    if cites and attempts.dismissal:
        return attempts.dismissal, advice.title
    remedies = [(content(one), one) for one in advice.sentences()] if attempts.tried else []
    for done, words in attempts.tried:
        # What the target's own asker said is no remedy.
        new = done - advice.text.stems
        for remedy, sentence in remedies:
            shared = len(new & remedy)
            if shared > 1 and 2 * shared >= min(len(new), len(remedy - advice.text.stems)):
                return words, shown(sentence)
    words = attempts.usual or (attempts.persists if alike else "")
    return (words, advice.title) if words else None


def ruled_out(attempts: Attempts, advice: Advice) -> Evidence:
    """The asker says that what the target blames is sound, or is not there."""
    for things, words in attempts.ruled_out:
        for claim in (advice.text.title, *advice.text.sentences[:8], *advice.sentences()[:3]):
            agrees = 2 * len(things & content(claim)) >= len(things) > 0
            if agrees and not _NEGATIVE.search(lowered(claim)):
                return words, shown(claim)
    return None


def _clause(words: Sequence[Word], most: int) -> Sequence[Word]:
    return words[
        : next((at for at, one in enumerate(words[:most]) if one.lower in _CLAUSE_END), most)
    ]
