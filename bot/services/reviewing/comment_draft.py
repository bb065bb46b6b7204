"""The comment that a review offers, for the person to edit."""

import re

from sqlalchemy import Connection

from bot.domain import Question, Relation, Verdict
from bot.services.targets import MatchedQuestion, Target
from bot.sites import is_meta, question_url
from bot.stackexchange.api.personal import COMMENT_LENGTHS
from bot.store.content import posts

_MARKDOWN = re.compile(r"[`*_\[\]]")
# A backslash can't be escaped, so a zero-width space keeps it from escaping what follows.
_AFTER_A_BACKSLASH = re.compile(r"(?<=\\)(?=[`*_\[\]()]|$)")
_MOST_LINKS = 3


def draft_comment(connection: Connection, matched: MatchedQuestion, shown: Target) -> str:
    """It links no target that was judged wrong or has no answer, and so it may be empty."""
    site = matched.site
    close = (Relation.DUPLICATE, Relation.DIRECT)
    targets = [shown, *(t for t in matched.targets if t is not shown and t.relation in close)]
    answered = posts.answered(connection, site, [one.question.id for one in targets])
    helpful = [
        one
        for one in targets
        if one.verdict is not Verdict.WRONG and (one.question.id in answered or is_meta(site))
    ]
    links = [_link(site, one.question) for one in helpful[:_MOST_LINKS]]
    if not links:
        return ""
    is_proposed = helpful[0] is shown and shown.verdict is not Verdict.RELATED
    text = f"{'This may have been asked before' if is_proposed else 'Related'}: {links[0]}."
    for end in range(len(links), 1, -1):
        if len(longer := f"{text} See also {', '.join(links[1:end])}.") in COMMENT_LENGTHS:
            return longer
    return text


def _link(site: str, question: Question) -> str:
    title = _AFTER_A_BACKSLASH.sub("\N{ZERO WIDTH SPACE}", question.title)
    # The wide at-sign reads the same and pings nobody.
    title = _MARKDOWN.sub(r"\\\g<0>", title).replace("@", "\N{FULLWIDTH COMMERCIAL AT}")
    return f"[{title}]({question_url(site, question.id)})"
