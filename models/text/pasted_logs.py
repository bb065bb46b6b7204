"""Picks from a pasted log the few lines that say what went wrong."""

import re

_ERROR = re.compile(
    r"^\W*(E|W|Err|ERR!?)\b ?[:\d]|error\b|exception\b|\b(fatal|fail(s|ed|ure)?|denied|warning"
    r"|panic|refused|invalid|unmet|missing|cannot|can't|could ?n[o']t|unable to|no such"
    r"|not (found|permitted|supported)|segmentation fault|timed out)\b",
    re.IGNORECASE,
)
# Counters and options, which a healthy machine prints too.
_HARMLESS = re.compile(r"errors?[:= ] ?(0\b|remount)|\b0 (errors?|warnings?|failed)", re.IGNORECASE)
_COMMAND = re.compile(r"(\S+@\S+)?[$#] (\S.*)")
_ADDRESS = re.compile(r"\b(?:https?|ftp)://([\w.-]+)[^\s'\"]*")
_NUMBERS = re.compile(r"\d+")
_LONGEST_LINE = 200
# Lines that agree this far repeat one complaint.
_SAME_START = 40
_MOST_ERRORS = 4


def error_lines(lines: list[str]) -> list[str]:
    """Each complaint once. Of many, the first and the last, where a cause is usually named."""
    found: dict[str, str] = {}
    for line in lines:
        # An address would take a fifth of the tokens that a model reads.
        line = _ADDRESS.sub(r"\1", line[: 4 * _LONGEST_LINE])
        if _ERROR.search(line) and not _HARMLESS.search(line):
            found.setdefault(_NUMBERS.sub("", line)[:_SAME_START], line[:_LONGEST_LINE])
    errors = list(found.values())
    return errors[:1] + errors[1:][1 - _MOST_ERRORS :]


def command(lines: list[str]) -> str:
    """What was typed to get this log, if it begins with that."""
    typed = _COMMAND.match(lines[0][:_LONGEST_LINE]) if lines else None
    return typed[2] if typed else ""
