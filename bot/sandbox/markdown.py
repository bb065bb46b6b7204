"""The little Markdown that the sandbox renders: links, tags, code, strikes and escapes."""

import html
import re

# Any other backslash is only a backslash, even one that follows another.
_ESCAPE = r"\\[`*_\[\]()]"
_LONGEST_ADDRESS_SHOWN = 30
_MAGIC_LINKS = {
    "so": ("https://stackoverflow.com", "Stack Overflow"),
    "su": ("https://superuser.com", "Super User"),
    "sf": ("https://serverfault.com", "Server Fault"),
    "meta": ("https://meta.stackexchange.com", "Meta Stack Exchange"),
    "ask": ("https://stackoverflow.com/questions/how-to-ask", "How to Ask"),
    "answer": ("https://stackoverflow.com/questions/how-to-answer", "How to Answer"),
}
# An escape is matched first, so that a backslashed bracket starts no link.
_MARKUP = re.compile(
    rf"{_ESCAPE}|`(?P<code>[^`]+)`"
    rf"|\[(?P<label>(?:{_ESCAPE}|(?!{_ESCAPE})[^\[\]])+)\]\((?P<url>https?://[^\s()]+)\)"
    r"|\[tag:(?P<tag>[^\s\[\]]+)\]|(?<!\S)(?P<bare>https?://[^\s()]+)"
    rf"|\[(?P<magic>{'|'.join(_MAGIC_LINKS)})\]"
)
_STRUCK = re.compile(r"---(?=\S)(.+?)(?<=\S)---")


def escape(text: str) -> str:
    """HTML-escapes as Stack Exchange does: an apostrophe and Latin-1's letters go in decimal."""
    escaped = html.escape(text).replace("&#x27;", "&#39;")
    return re.sub("[\xa0-\xff]", lambda letter: f"&#{ord(letter[0])};", escaped)


def render_links(text: str) -> str:
    parts, done = [], 0
    for found in _MARKUP.finditer(text):
        if found.lastgroup:
            parts += [_plain(text[done : found.start()]), _element(found)]
            done = found.end()
    return "".join(parts) + _plain(text[done:])


def _element(found: re.Match[str]) -> str:
    if code := found["code"]:
        return f"<code>{escape(code)}</code>"
    if tag := escape(found["tag"] or ""):
        return f'<a href="/questions/tagged/{tag}"><span class="ob-post-tag">{tag}</span></a>'
    if found["magic"]:
        url, label = _MAGIC_LINKS[found["magic"]]
    elif url := found["url"]:
        label = _plain(found["label"])
    else:
        # Only the `href` keeps the whole of a long address.
        shown = (url := found["bare"]).partition("://")[2]
        cut = "&hellip;" if len(shown) > _LONGEST_ADDRESS_SHOWN else ""
        label = escape(shown[:_LONGEST_ADDRESS_SHOWN]) + cut
    return f'<a href="{escape(url)}" rel="nofollow">{label}</a>'


def _plain(text: str) -> str:
    unescaped = re.sub(_ESCAPE, lambda found: found[0][1], text)
    return _STRUCK.sub(r"<strike>\1</strike>", escape(unescaped))
