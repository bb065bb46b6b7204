"""The chat message for a flagged question."""

import re
from collections.abc import Mapping

from bot.domain import Match, Question, Relation, Suggestion
from bot.matching.coverage import MOSTLY_SEARCHED
from bot.sites import question_url

# A longer message needs a line break, which turns its Markdown off.
MAX_LENGTH = 500
_MARKDOWN = re.compile(r"[\\`*_\[\]()]|-(?=-)")
_OTHER_TARGETS = 2


def announcement_text(site: str, match: Match, targets: Mapping[int, Question]) -> str:
    """Shortens titles, then drops further targets, until it fits."""
    best, *rest = match.suggestions
    others = [one for one in rest if one.relation is not Relation.ISOLATED][:_OTHER_TARGETS]
    for title_length, other_count in ((150, 2), (90, 2), (70, 1), (50, 1), (40, 0), (20, 0)):

        def cite(question: Question, length: int = title_length) -> str:
            by = f" by {_as_text(question.author, length // 3)}" if question.author else ""
            return f"[{_as_text(question.title, length)}]({question_url(site, question.id)}){by}"

        text = (
            f"{cite(match.question)} may be a duplicate of {cite(targets[best.target_id])} "
            f"({', '.join(_remarks(site, match, best))})."
        )
        if shown := others[:other_count]:
            links = (
                f"[{one.target_id}]({question_url(site, one.target_id)}) ({one.relation})"
                for one in shown
            )
            text += f" Also: {', '.join(links)}."
        text += " Stack Exchange, CC BY-SA."
        if len(text.encode("utf-16-le")) // 2 <= MAX_LENGTH:  # as a browser counts
            break
    return text


def _remarks(site: str, match: Match, best: Suggestion) -> list[str]:
    remarks = [f"{best.confidence:.0%}"]
    if not match.calibrated:
        remarks.append("not yet calibrated")
    if best.target_original_id:
        remarks.append(f"[its original]({question_url(site, best.target_original_id)})")
    elif not best.target_answered:
        remarks.append("unanswered")
    if match.searched_share < MOSTLY_SEARCHED:
        remarks.append(f"searched {match.searched_share:.0%} of the site")
    return remarks


def _as_text(text: str, length: int) -> str:
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split()) or "untitled"
    if len(text) > length:
        text = text[: length - 1].rstrip() + "…"
    # The wide at-sign reads the same and pings nobody.
    return _MARKDOWN.sub(r"\\\g<0>", text).replace("@", "\N{FULLWIDTH COMMERCIAL AT}")
