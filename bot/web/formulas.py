"""Turns the TeX in a post into MathML, which a browser draws with no script, font or request."""

import html
import re
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element

from bot.sites import current_name

# What the result may hold. `href`, `style` and colours are left out: TeX can set them all.
TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd", "menclose"),
}
ATTRIBUTES = {
    "math": {"display"},
    "mi": {"mathvariant"},
    "mo": {"accent", "fence", "form", "movablelimits", "stretchy"},
    "mover": {"accent"},
    "mspace": {"width"},
    "mstyle": {"displaystyle"},
    "mfrac": {"linethickness"},
    "mtd": {"columnalign"},
}

# The sites that use MathJax. On the second kind, a dollar sign is more often money or code.
_WITH_DOLLARS = {
    *("ai", "astronomy", "aviation", "bioinformatics", "biology", "blender", "chemistry", "crypto"),
    *("cs", "cseducators", "cstheory", "datascience", "drones", "dsp", "earthscience", "economics"),
    *("engineering", "ham", "hsm", "math", "matheducators", "mathematica", "mathoverflow"),
    *("mattermodeling", "or", "physics", "proofassistants", "psychology", "puzzling", "quant"),
    *("quantumcomputing", "robotics", "scicomp", "space", "stats", "worldbuilding"),
}
_WITH_ESCAPED_DOLLARS = {"codegolf", "codereview", "electronics", "gamedev", "rpg"}

_TEX = r"(?:\\[^<]|[^<\\]){1,2000}?"
_UNTOUCHED = r"(?P<kept><(?P<code>pre|code)\b.*?(?:</(?P=code)>|\Z)|<[^>]*>)"
_DISPLAYED = (
    rf"\$\$(?P<displayed>{_TEX})\$\$"
    rf"|(?P<environment>\\begin\{{(?P<name>[a-z]+\*?)\}}{_TEX}\\end\{{(?P=name)\}})"
)
_DOLLARS = re.compile(rf"{_UNTOUCHED}|{_DISPLAYED}|\\\$|\$(?P<inline>{_TEX})\$", re.DOTALL)
_ESCAPED_DOLLARS = re.compile(rf"{_UNTOUCHED}|{_DISPLAYED}|\\\$(?P<inline>{_TEX})\\\$", re.DOTALL)
# A few nested macros would expand without limit.
_DEFINITION = re.compile(r"\\(def|let|(re)?new(command|environment)|DeclareMathOperator)\b")


def with_formulas(markup: str, site: str) -> str:
    """The result is as untrusted as `markup` was, and must still be sanitised."""
    pattern = _pattern(site)
    return pattern.sub(_replacement, markup) if pattern else markup


def widened(text: str, start: int, end: int, site: str) -> tuple[int, int]:
    """That span of a plain text, with the rest of any formula that it would cut."""
    pattern = _pattern(site)
    for found in pattern.finditer(text.replace("<", ">")) if pattern else ():
        if found.start() < end and start < found.end():
            start, end = min(start, found.start()), max(end, found.end())
    return start, end


def _pattern(site: str) -> re.Pattern[str] | None:
    name = current_name(site).removeprefix("meta.").split(".")[0]
    if name in _WITH_DOLLARS:
        return _DOLLARS
    return _ESCAPED_DOLLARS if name in _WITH_ESCAPED_DOLLARS else None


def _replacement(found: re.Match[str]) -> str:
    if found[0] == r"\$":
        return "$"
    tex = found["inline"] or found["displayed"] or found["environment"]
    if not tex or _DEFINITION.search(tex):
        return found[0]
    try:
        math = convert_to_element(
            html.unescape(tex), display="inline" if found["inline"] else "block"
        )
        for element in math.iter():  # The converter gives its symbols as character references.
            element.text = element.text and html.unescape(element.text)
        return ElementTree.tostring(math, encoding="unicode", short_empty_elements=False)
    except Exception:  # Its errors share no base class. What it can't read stays as it was typed.
        return found[0]
