"""A post's HTML, made safe to put in a page."""

import html
import re
from urllib.parse import urlsplit

import nh3
from markupsafe import Markup, escape

from bot.sites import site_host
from bot.web import formulas

# The sites' own uploads. An image from anywhere else would tell a stranger who is reviewing.
IMAGE_HOSTS = ("i.sstatic.net", "i.stack.imgur.com")
_TAGS = {
    *("p", "br", "hr", "blockquote", "pre", "code", "kbd", "a", "img"),
    *("b", "strong", "i", "em", "s", "strike", "del", "sub", "sup"),
    *("ul", "ol", "li", "dl", "dt", "dd", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("table", "thead", "tbody", "tr", "th", "td"),
}
_ATTRIBUTES = {"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}}
_TAG = re.compile(r'(<(?:[^">]|"[^"]*")*>)')
_ADDED = {
    "a": {"target": "_blank"},
    # A screen reader says this where the author gave no description.
    "img": {"title": "An image in the post"},
    # So that the keyboard can scroll a long line.
    "pre": {"tabindex": "0"},
}


def post_html(body: str, site: str, passage: str = "") -> Markup:
    """`passage` is a run of the post's words, to be marked."""
    marked = _marked(body, passage, site)
    return Markup(
        nh3.clean(
            formulas.with_formulas(marked or body, site),
            tags=_TAGS | formulas.TAGS | ({"mark"} if marked else set()),
            attributes=_ATTRIBUTES | formulas.ATTRIBUTES,
            attribute_filter=_own_images_only,
            set_tag_attribute_values=_ADDED,
            link_rel="noopener noreferrer nofollow",
            url_schemes={"http", "https"},
            url_relative=("rewrite_with_base", f"https://{site_host(site)}/"),
        )
    )


def title_html(title: str, site: str) -> Markup:
    """A title is plain text, but for its formulas."""
    text = escape(title)
    return post_html(str(text), site) if "$" in title else text


def _marked(body: str, passage: str, site: str) -> str | None:
    """Spaces are ignored, since a passage has its own wherever the post has a tag."""
    if not (wanted := "".join(passage.split())):
        return None
    # In cleaned HTML, each < begins a tag or lies in a quoted value. The post's own marks are gone.
    pieces = _TAG.split(nh3.clean(body, tags=_TAGS, attributes=_ATTRIBUTES, link_rel=None))
    texts = [html.unescape(piece) for piece in pieces[::2]]
    letters = [
        (number, at)
        for number, text in enumerate(texts)
        for at, letter in enumerate(text)
        if not letter.isspace()
    ]
    if (start := "".join(texts[number][at] for number, at in letters).find(wanted)) < 0:
        return None
    (first, begin), (last, end) = letters[start], letters[start + len(wanted) - 1]
    for number, text in enumerate(texts[first : last + 1], first):
        left, right = begin if number == first else 0, end + 1 if number == last else len(text)
        if text.strip():
            left, right = formulas.widened(text, left, right, site)
            three = (text[:left], text[left:right], text[right:])
            pieces[2 * number] = "{}<mark>{}</mark>{}".format(*map(html.escape, three))
    return "".join(pieces)


def _own_images_only(tag: str, attribute: str, value: str) -> str | None:
    if attribute != "src":
        return value or None  # An empty `alt` would hide the image from a screen reader.
    try:
        url = urlsplit(value)
    except ValueError:
        return None
    return url._replace(scheme="https").geturl() if url.netloc in IMAGE_HOSTS else None
