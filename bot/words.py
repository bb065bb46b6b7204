"""Where words begin and end, in scripts that put no spaces between them too."""

# Thai, Lao, Myanmar, Khmer, Chinese and Japanese. Korean has spaces, but joins its particles on.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
# Two patterns, each for one character of a word. In the second kind, any may begin or end a word.
SPACED_LETTER = rf"[^\W{_UNSPACED}]"
UNSPACED_LETTER = rf"(?:(?=\w)[{_UNSPACED}])"

# Python calls them unprintable, but Persian, Indic scripts and emoji are spelled with them.
_JOINERS = "\u200c\u200d"


def one_line(text: str) -> str:
    """With single spaces, also in place of control characters."""
    words = "".join(c if c.isprintable() or c in _JOINERS else " " for c in text).split()
    return " ".join(word for word in words if word.strip(_JOINERS))
