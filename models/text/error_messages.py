"""Finds what a program complained of, and parts its wording from the names and paths in it."""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from more_itertools import unique_everseen

_LONGEST_LINE, _LONGEST_MESSAGE = 2000, 160
_MOST_ERRORS = 4

T = TypeVar("T")

_KIND = r"\b[A-Z]\w{0,60}(?:Error|Exception|Warning)\b"
# Python, Java, C#, JavaScript and PHP put the kind first.
_THROWN = re.compile(rf"{_KIND}(?=: | was (?:thrown|unhandled)| at \w+\.|$| \[| \(\w+\):)")
# Ruby puts it last.
_THROWN_AFTER = re.compile(r"(?:\bin [`'].{,80}?': |^)(.{5,200}) \((?:\w+::)*(\w+Error|E[A-Z]+)\)$")
# Compilers, databases, shells, package managers, Go, Rust, R and Mathematica.
_MARKED = re.compile(
    r"(?<!\w)(?:(?<![.$-])(?<!tandard )(?i:error|fatal|panic|exception)"
    r"(?: ?[\[(]?[A-Z]{0,4}-?\d{2,5}[\])]?)?"
    r"(?: \(\w+\))?(?: in [^:]{1,80}| at line \d+)?\]? ?:(?!:) ?"
    r"|(?:^|(?<= ))[EW]: ?(?=[A-Z][a-z])|^(?:PHP )?(?:Warning|Notice|Deprecated): "
    r"|^npm ERR! |\b(?=ORA-\d{5}: )|^(?=[A-Z]\w+::[a-z]\w+: )"
    r"|\bpanicked at (?:\S+:\d+: ?|')|^\S+\.go:\d+:\d+: )"
)
_UNMARKED = re.compile(
    r"(?<!\w)(?:(?:^|(?<=: ))(?:Failed to|Unable to|Could not|Cannot|Can't|Couldn't) \w"
    r"|Segmentation fault|undefined reference to|command not found|Permission denied"
    r"|No such file or directory|Operation not permitted|Connection refused"
    r"|is not recognized as an internal)"
)
# Source code names errors too, where it raises, catches or prints them.
_SOURCE_BEFORE = re.compile(
    r"\b(?:raise|throws?|new|except|catch|rescue|class|extends|import|using|case|return)\b"
    r"(?! an? )|(?:\(|<<|=|echo|puts|print) ?[f$@]?[\"'`]|^(?:if|def|func|fn|public|private)\b"
)
_SOURCE_END = re.compile(r"(?:\) ?[;{]|[{,]|\]\]?;)$")
_FRAME = re.compile(
    r"at (?:async )?[\w$.<>`+/\[\]-]+ ?\(|at \S+:\d+|File \"[^\"]+\", line \d|Traceback \(most"
    r"|#\d+ +(?:0x|/|\{main)|from \S+:\d+:in |\.\.\. \d+ more|Stack trace:|goroutine \d+ \["
    r"|[\w.`+]+[.:][\w<>`]+ ?\(.{,200}\) \(at |[\^~| -]+$"
)
_ADDRESS = re.compile(r"\b(?:https?|ftp)://([\w.-]+)[^\s'\"]*")
_PATH = re.compile(r"(?<![^\s'\"`(\[])(?:[A-Za-z]:|[\w.~-]*)[/\\](?:[^\s'\"`/\\]*[/\\])+")
# What failed may be named before the complaint, and another complaint may follow on the line.
_SUBJECT = re.compile(r"^(?:\S*[/(]\S*)[^:]{,40}: (?:error: )?(?=[A-Za-z])")
_NEXT = re.compile(r",? [EWN]: ?[A-Z].*| \S+@\S+[$#].*")
_PLACE = re.compile(r" (?:at|in) (?:\S+[./\\]\S+|line \d+).*| on line \d+.*")
_QUOTED = re.compile(r"(?<!\w)['\"`\u2018\u201c]([^'\"`\u2019\u201d]{1,80})['\"`\u2019\u201d]")
_SENTENCE_END = re.compile(r"(?<=[a-z'\"]{2})[.;!?] | - ")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z']*|[A-Z]+")
_NAME = re.compile(r"[A-Za-z_][\w.:+-]*\w")
# Wordings that almost any mistake can lead to, so two posts that share one share little.
_CATCH_ALL = re.compile(
    r"null|\bnil$|object reference not|cannot read propert|undefined (?:is not|method for)"
    r"|object (?:has no|is not)|is not (?:a function|defined)|call to a member"
    r"|out of (?:range|bounds)|no such file|permission denied|not permitted|connection refused"
    r"|segmentation fault|returned an error|unable to (?:correct|start)|error (?:has )?occurred"
    r"|exception was thrown|(?:build|command|execution) failed|syntax"
    r"|outof(?:range|bounds)|filenotfound|ld returned"
    r"|^(?:key|value|type|index|name|io|os|runtime|argument|illegal\w+)(?:error|exception)\b"
    r"|not found$|^(?:could not|cannot|unable to) find"
)
_WORDING_WORDS, _FEWEST_WORDS = 4, 3

_COMPLAINT = re.compile(
    r"^\W*(E|W|Err|ERR!?)\b ?[:\d]|error\b|exception\b|\b(fatal|fail(s|ed|ure)?|denied|warning"
    r"|panic|refused|invalid|unmet|missing|cannot|can't|could ?n[o']t|unable to|no such"
    r"|not (found|permitted|supported)|segmentation fault|timed out)\b",
    re.IGNORECASE,
)
# Counters and options, which a healthy machine prints too.
_HARMLESS = re.compile(r"errors?[:= ] ?(0\b|remount)|\b0 (errors?|warnings?|failed)", re.IGNORECASE)
_COMMAND = re.compile(r"(\S+@\S+)?[$#] (\S.*)")
_NUMBERS = re.compile(r"\d+")
_LONGEST_KEPT = 200
# Lines that agree this far repeat one complaint.
_SAME_START = 40


class Error(NamedTuple):
    """`wording` is the same whenever the fault occurs. `names` say what it occurred to."""

    message: str
    wording: str
    names: tuple[str, ...]


def errors_in(lines: Iterable[str]) -> list[Error]:
    return each_wording(filter(None, map(error_in, lines)))


def each_wording(errors: Iterable[Error]) -> list[Error]:
    return _few(unique_everseen(errors, lambda error: error.wording))


def error_lines(lines: list[str]) -> list[str]:
    """The lines of a pasted log that say what went wrong, in whatever form."""
    # An address would take a fifth of the tokens that a model reads.
    cut = (_ADDRESS.sub(r"\1", line[: 4 * _LONGEST_KEPT]) for line in lines)
    said = (line for line in cut if _COMPLAINT.search(line) and not _HARMLESS.search(line))
    once = unique_everseen(said, lambda line: _NUMBERS.sub("", line)[:_SAME_START])
    return _few(line[:_LONGEST_KEPT] for line in once)


def command(lines: list[str]) -> str:
    """What was typed to get this log, if it begins with that."""
    typed = _COMMAND.match(lines[0][:_LONGEST_KEPT]) if lines else None
    return typed[2] if typed else ""


def error_in(line: str) -> Error | None:
    """Of a line of code or of a log."""
    line = line[:_LONGEST_LINE]
    if is_frame(line) or _SOURCE_END.search(line):
        return None
    if " (" in line and (after := _THROWN_AFTER.search(line)):
        return _error(after[2], after[1])
    start = _THROWN.search(line) or _MARKED.search(line) or _UNMARKED.search(line)
    if not start or _SOURCE_BEFORE.search(line[: start.start()][-60:]):
        return None
    if start.re is _THROWN:
        return thrown_in(line)
    rest = line[start.start() if start.re is _UNMARKED else start.end() :]
    while inner := _MARKED.match(rest.removeprefix("runtime ").removeprefix("Uncaught ")):
        if not inner.end():
            break
        rest = inner.string[inner.end() :]
    return _error("", rest)


def thrown_in(text: str) -> Error | None:
    """Only an exception's name marks an error surely enough in a title or a sentence."""
    text = text[:_LONGEST_LINE]
    if not (thrown := _THROWN.search(text)):
        return None
    rest = text[thrown.end() :]
    # One exception may wrap another.
    while (inner := _THROWN.search(rest)) and " " not in rest[2 : inner.start()]:
        thrown, rest = inner, rest[inner.end() :]
    message = rest.partition(": ")[2] if rest.startswith((": ", " [", " (")) else ""
    return _error(thrown[0], message.removeprefix("Message: "))


def is_frame(line: str) -> bool:
    """Whether it is a step of a stack trace, which says where and not what."""
    return bool(_FRAME.match(line[:_LONGEST_LINE]))


def is_catch_all(wording: str) -> bool:
    return bool(_CATCH_ALL.search(wording))


def hosts_in(error: Error) -> list[str]:
    """One message has other causes at other hosts."""
    return _ADDRESS.findall(error.message)


def _few(errors: Iterable[T]) -> list[T]:
    """Of many, the first and the last, where a cause is usually named."""
    found = list(errors)
    return found[:1] + found[1:][1 - _MOST_ERRORS :]


def _error(kind: str, message: str) -> Error | None:
    message = _ADDRESS.sub(r"http://\1", _PLACE.sub("", message[: 3 * _LONGEST_MESSAGE]))
    message = _NEXT.sub("", message).strip()
    if message[:1] in ("'", '"') and message.count(message[:1]) == 2 and message[-1] == message[0]:
        message = message[1:-1]
    message = _PATH.sub("/", message)[:_LONGEST_MESSAGE].strip()
    first = _SENTENCE_END.split(_SUBJECT.sub("", message))[0]
    words = [word.strip(".,:;!?") for word in _QUOTED.sub(" ", first).split()]
    plain = [word.lower() for word in words if _PLAIN_WORD.fullmatch(word)]
    others = [
        word.removesuffix("()").lstrip("/") for word in words if not _PLAIN_WORD.fullmatch(word)
    ]
    # The kind is often left out when a message is quoted, so it counts only beside a short one.
    wording = plain[:_WORDING_WORDS] if len(plain) >= _FEWEST_WORDS else [kind.lower(), *plain]
    if not (kind or len(plain) > 1 or (_NAME.fullmatch(first) and "-" in first)):
        return None
    named = (*_QUOTED.findall(first), *others)
    names = [one for one in named if _NAME.fullmatch(one)]
    return Error(
        ": ".join(filter(None, (kind, message))),
        " ".join(filter(None, wording)) or first.lower(),
        tuple(dict.fromkeys(names))[:_MOST_ERRORS],
    )
