"""The shape of a line of code: what it does, without the asker's own names and values.

Beginners make one mistake in many projects, and with no error to quote only its shape is the same.
"""

import re
from collections.abc import Sequence

_LONGEST_LINE = 120
_PIECE = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*')|(?P<number>\d[\w.]*)|\.?[A-Za-z_]\w*|[^\s$;:{}]"""
)
_LOOP = re.compile(r"\bfor(?:each)? ?\(?(?:\w+ )?(\w+) ?(?: in | of |:) ?(\w+)\b(?![.(])")
_KEYWORDS = frozenset({"if", "elif", "while", "and", "or", "not", "is", "in", "del", "return"})
_REPEATED = re.compile(r"(\S+ \S+ )\1+")
# What a condition or a loop's body must hold, for its shape to say more than its kind.
_TELLING = frozenset({"and", "or", "not", "is", "&", "|", "each"})


def code_shapes(lines: Sequence[str]) -> list[str]:
    """Of the conditions that join tests, and of the lines that touch what a loop runs over."""
    roles: dict[str, str] = {}
    shapes = []
    for line in (line for line in lines if len(line) <= _LONGEST_LINE):
        if loop := _LOOP.search(line):
            roles |= {loop[1]: "item", loop[2]: "each"}
            line = line[loop.end() :]
        pieces = [_general(piece, roles) for piece in _PIECE.finditer(line)]
        if not _TELLING.isdisjoint(pieces):
            shapes.append(_REPEATED.sub(r"\1", " ".join([*pieces, ""])).replace(" ", ""))
    return list(dict.fromkeys(shapes))


def _general(piece: re.Match[str], roles: dict[str, str]) -> str:
    word = piece[0]
    if piece.lastgroup:
        return "0" if piece["number"] else "''"
    is_own_name = word.isidentifier() and word not in _KEYWORDS
    return roles.get(word, "_") if is_own_name else word
