"""The little Markdown that the sandbox renders: links and backslash escapes."""

import re

from bot.sandbox.filters import escape

_BACKSLASHED = re.compile(r"\\([\\`*_\[\]()#+.!{}-])")
# An escape is matched first, so that a backslashed bracket starts no link.
_ESCAPE_OR_LINK = re.compile(r"\\.|\[((?:\\.|[^\\\[\]])+)\]\((https?://[^\s()]+)\)")


def render_links(text: str) -> str:
    parts, done = [], 0
    for found in _ESCAPE_OR_LINK.finditer(text):
        label, url = found.groups()
        if url:
            anchor = f'<a href="{escape(url)}" rel="nofollow">{_plain(label)}</a>'
            parts += [_plain(text[done : found.start()]), anchor]
            done = found.end()
    return "".join(parts) + _plain(text[done:])


def _plain(text: str) -> str:
    return escape(_BACKSLASHED.sub(r"\1", text))
