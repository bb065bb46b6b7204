"""The comment that a review offers, for the person to edit."""

import re

from bot.domain import Question, Relation, Verdict
from bot.services.targets import MatchedQuestion, Target
from bot.sites import answer_url, is_meta, question_url
from bot.stackexchange.api.personal import COMMENT_LENGTHS

_MARKDOWN = re.compile(r"[`*_\[\]]")
# A backslash can't be escaped, so a zero-width space keeps it from escaping what follows.
_AFTER_A_BACKSLASH = re.compile(r"(?<=\\)(?=[`*_\[\]()]|$)")
_MOST_LINKS = 3


def draft_comment(matched: MatchedQuestion, shown: Target) -> str:
    """It links no target that was judged wrong or has no answer, and so it may be empty.

    It says that the question was asked before only once a person or the site has said so.
    """
    site = matched.site
    close = (Relation.DUPLICATE, Relation.DIRECT)
    targets = [shown, *(t for t in matched.targets if t is not shown and t.relation in close)]
    helpful = [
        one for one in targets if one.verdict is not Verdict.WRONG and (one.answer or is_meta(site))
    ]
    if not helpful:
        return ""
    first, links = helpful[0], [_link(site, one.question) for one in helpful[:_MOST_LINKS]]
    answer = first.answer and f"[This answer]({answer_url(site, first.answer.id)})"
    if first.is_original:
        text = f"This may have been asked before: {links[0]}."
        text += f" {answer} may help." if answer else ""
    else:
        text = f"{answer} to {links[0]} may help." if answer else f"Related: {links[0]}."
    for end in range(len(links), 1, -1):
        if len(longer := f"{text} See also {', '.join(links[1:end])}.") in COMMENT_LENGTHS:
            return longer
    return text


def _link(site: str, question: Question) -> str:
    title = _AFTER_A_BACKSLASH.sub("\N{ZERO WIDTH SPACE}", question.title)
    # The wide at-sign reads the same and pings nobody.
    title = _MARKDOWN.sub(r"\\\g<0>", title).replace("@", "\N{FULLWIDTH COMMERCIAL AT}")
    return f"[{title}]({question_url(site, question.id)})"
