"""The exact technical tokens of a question, which an encoder blurs or never reaches.

They are stored with each question's vector, so a change to what is found reaches a site's older
questions when it is embedded again.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from models.text.code_shapes import code_shapes
from models.text.error_messages import Error, hosts_in, is_catch_all, thrown_in
from models.text.post_parts import post_parts
from models.text.preparation import UnitText, plain_text

MOST_TOKENS = 32
ERROR_CODE, ERROR_NUMBER, BUS_ID = "error code", "error number", "bus id"
# Begins the token for the first words of an error message.
MESSAGE = "said:"
# Begins the token for a host, or a name that is not the asker's own, in an error message.
ABOUT = "about:"
# Begins the token for the shape of a line of code.
CODE_SHAPE = "shape:"

_LONGEST_TOKEN = 60
# More codes of one shape are a listing, such as that of `lspci`, and not the question's subject.
_MOST_OF_A_SHAPE = 3
_MOST_NAMES, _MOST_SHAPES = 2, 3

_ADDRESS = re.compile(r"(?:https?://|www\.)\S+")
_WORD = re.compile(r"\w+(?:(?:[.:+-]|::)\w+)*", re.ASCII)
_JOINT = re.compile(r"[.:+_-]+")
_FIELD = re.compile(r"(?<!:):(?!:)")
# Hashes, key ids, UUIDs, memory and network addresses: they differ between two cases of one fault.
_INCIDENTAL = re.compile(r"[0-9a-f]{12}|(?:\b[0-9a-f]{2,4}:){3}|\+0x")
_HEX_8 = re.compile(r"(?:0x)?([0-9a-f]{8})")
# Windows' usual facilities, which need no word such as "error" before them.
_PLAINLY_AN_ERROR = re.compile(r"(?:80[0-2]|805a|c00[0d]|c101)(?!.*000$)")
_BUS_ID = re.compile(r"(?!0000)[0-9a-f]{4}:[0-9a-f]{4}")
_MODEL = re.compile(r"([a-z]{2,4})-?(\d{3,5}[a-z]{0,3})")
_NUMBER = re.compile(r"\d{3,5}")
_MEASURE = re.compile(r"[\d.x-]+(?:[kmgt]i?(?:b|bs|bps|bit|hz)|bits?|px|dpi|ms|mah|th|st|nd|rd|p)")
_NAME = re.compile(r"[a-z]{3}|[a-z]\d{3}|\d{3}[a-z]")
_MISSING_SPACE = re.compile(r"[a-z]+\.(?:[A-Z][a-z]*|i)")
_CONSTANT = re.compile(r"[A-Z]+_[A-Z_]+|.*(?:Exception|Error)|\w+::\w+")

_ERROR_CUES = frozenset({"error", "errors", "errorcode", "errno", "err", "code", "hresult"})
_KEY_CUES = frozenset(
    {"no_pubkey", "badsig", "expkeysig", "key", "keys", "recv-keys", "serial", "uuid", "identifier"}
)
_COMMANDS = frozenset({"sudo", "install"})
_INSTALLERS = frozenset({"apt", "apt-get", "aptitude", "snap", "dnf", "yum", "pip", "npm", "gem"})
# These come before a version, a size or a counter, and name no device.
_NOT_A_MAKE = re.compile(
    "aes|sha|md|rsa|dsa|des|crc|ecc|sec|secp|sect|ed|gf|hmac|kmac|gcm|cbc|cfb|poly|cast|key|bit|"
    "rfc|iso|ieee|fips|nist|ecma|sp|cve|cwe|mod|bmod|pmod|cdot|leq|geq|over|int|uint|max|min|"
    "win|wp|wm|os|ios|osx|vs|vc|sql|php|jdk|jre|libx?|gcc|ver|rev|rc|cp|utf|pc|amd|arm|xm[sx]|"
    "id|pid|uid|gid|tty|pts|sd[ab]|loop|dev|irq|pci|usb|port|user|host|test|file|img|dsc|data|"
    "list|var|abc|the|of|in|on|to|at|is|my|and|for|from|with|line|page|year|err|code"
)


@dataclass(frozen=True, slots=True)
class RareTokens:
    """In lower case. `codes` are those of the `tokens` that name one fault or one device."""

    tokens: frozenset[str] = frozenset()
    codes: frozenset[str] = frozenset()


def rare_tokens(title: str, body: str) -> RareTokens:
    """Of the whole of a title and its HTML body. How rare each one is depends on the site."""
    title, parts = UnitText.from_html(title, "").title, post_parts(body)
    in_title, in_body = (
        list(_found(_WORD.findall(_ADDRESS.sub(" ", text))))
        for text in (title, " ".join([plain_text(body), *parts.descriptions]))
    )
    codes = list(dict.fromkeys(token for token, is_code in in_title + in_body if is_code))
    shapes, titled = Counter(map(shape, codes)), [token.lower() for token, _ in in_title]
    codes = [one for one in codes if shapes[shape(one)] <= _MOST_OF_A_SHAPE or one in titled[:8]]
    names = list(dict.fromkeys(token for token, _ in in_body))
    # A post opens with its subject, and a log ends with its error.
    from_both_ends = [name for two in zip(names, reversed(names), strict=True) for name in two]
    constants = [name for name in from_both_ends if _CONSTANT.fullmatch(name)]
    said = error_tokens(filter(None, (thrown_in(title), *parts.errors)))
    lines = [CODE_SHAPE + one for one in code_shapes(parts.examples) if one.isascii()]
    said += [one for one in lines if len(one) < _LONGEST_TOKEN][:_MOST_SHAPES]
    by_worth = codes + said + titled + constants[:MOST_TOKENS] + from_both_ends
    kept = frozenset(list(dict.fromkeys(map(str.lower, by_worth)))[:MOST_TOKENS])
    return RareTokens(kept, kept.intersection(codes))


def error_tokens(errors: Iterable[Error]) -> list[str]:
    found = []
    for error in errors:
        found.append(MESSAGE + error.wording.replace(" ", "-"))
        found += [ABOUT + name for name in (*hosts_in(error), *error.names)[:_MOST_NAMES]]
    return [token.lower() for token in found if len(token) < _LONGEST_TOKEN]


def is_specific(token: str, own: RareTokens) -> bool:
    """Whether it names one fault, as a catch-all message or a device's id does not."""
    if token.startswith(MESSAGE):
        return not is_catch_all(token.removeprefix(MESSAGE).replace("-", " "))
    return token in own.codes and shape(token) == ERROR_CODE


def shape(code: str) -> str:
    """Codes of one shape are alternatives to each other. A model number's is its letters."""
    if code.startswith("error:"):
        return ERROR_NUMBER
    if ":" in code:
        return BUS_ID
    model = None if _HEX_8.fullmatch(code) else _MODEL.fullmatch(code)
    return model[1] if model else ERROR_CODE


def codes_conflict(one: RareTokens, other: RareTokens) -> bool:
    """Whether both name a code of some shape, and neither names any code of the other's."""
    if not one.codes or not other.codes or shared_codes(one, other):
        return False
    rivals = [(a, b) for a in one.codes for b in other.codes if shape(a) == shape(b)]
    # RTL8188 may well be short for RTL8188EE.
    return bool(rivals) and not any(a.startswith(b) or b.startswith(a) for a, b in rivals)


def shared_codes(one: RareTokens, other: RareTokens) -> frozenset[str]:
    """It is enough that the words around it show a token to be a code on one side."""
    return one.codes & other.tokens | other.codes & one.tokens


def _found(words: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each token, and whether it is a code."""
    for place, word in enumerate(words):
        if len(word) > _LONGEST_TOKEN:
            continue
        if _is_plain(word):
            if place and words[place - 1] in _COMMANDS and _is_command_or_package(words, place):
                yield word, False
        elif not _INCIDENTAL.search(word.lower()):
            before = [one.lower() for one in words[max(0, place - 3) : place]]
            if _is_bus_id(word.lower(), before):
                yield word.lower(), True
                continue
            for field in _FIELD.split(word):
                if not _is_plain(field):
                    yield from _in_field(field, before)
                before = [*before[-2:], field.lower()]


def _is_plain(word: str) -> bool:
    return word.isalpha() and (word.islower() or word.istitle())


def _is_command_or_package(words: Sequence[str], place: int) -> bool:
    if not words[place].islower():
        return False
    if words[place - 1] == "install":
        return place > 1 and words[place - 2] in _INSTALLERS
    return not _NOT_A_MAKE.fullmatch(words[place])


def _is_bus_id(word: str, before: Sequence[str]) -> bool:
    if not _BUS_ID.fullmatch(word):
        return False
    # Otherwise it may be a range or a ratio.
    return not word.replace(":", "").isdigit() or word.startswith(("8086", "0")) or "id" in before


def _in_field(field: str, before: Sequence[str]) -> Iterator[tuple[str, bool]]:
    lower = field.lower()
    if found := _HEX_8.fullmatch(lower):
        if _KEY_CUES.isdisjoint(before):
            yield from _as_error_code(found[1], cued=not _ERROR_CUES.isdisjoint(before))
    elif _NUMBER.fullmatch(lower):
        if before[-1:] in (["error"], ["errno"]) or before[-2:] == ["error", "code"]:
            yield f"error:{lower}", True
    elif model := _as_model(lower):
        yield model, True
    elif _NAME.search(lower) and not lower.startswith("0x") and not _MEASURE.fullmatch(lower):
        if len(field) > 3 and not _MISSING_SPACE.fullmatch(field):
            yield field, False
        if len(parts := _JOINT.split(field)) > 1:
            yield from ((model, True) for part in parts if (model := _as_model(part.lower())))
            if parts[-1].endswith(("Exception", "Error")) and not parts[-1].istitle():
                yield parts[-1], False


def _as_error_code(digits: str, cued: bool) -> Iterator[tuple[str, bool]]:
    if _PLAINLY_AN_ERROR.match(digits) or (cued and digits[0] in "08cde" and digits.strip("0")):
        yield digits, True
    elif digits[0] in "8cde" and not digits.isdigit() and not digits.endswith("000"):
        yield digits, False


def _as_model(text: str) -> str | None:
    found = _MODEL.fullmatch(text)
    if not found or _NOT_A_MAKE.fullmatch(found[1]) or _MEASURE.fullmatch(found[2]):
        return None
    return found[1] + found[2]
