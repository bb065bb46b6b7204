"""Finds the comments that propose a duplicate."""

import html
import re
from collections.abc import Iterator

from bot.domain import Proposal
from bot.sites import post_in_url
from bot.stackexchange.api.items import Item

# A comment has up to 600 characters of Markdown.
_LONGEST_COMMENT = 5000
# None of them can say "not".
_HEDGES = (
    "a|an|also|be|could|exact|i|is|it|it's|like|likely|looks|may|maybe|might|possible|possibly"
    "|probable|probably|question|seems|think|this|to"
)
# The first two are what the site posts for a flag or a vote, as "Possible duplicate of" once was.
_PROPOSAL = re.compile(
    r"\s*(?:This question is similar to|Does this answer your question\?"
    rf"|(?:(?:{_HEDGES})\s+)*(?:duplicate|dupe?)(?:\s+of)?)[\s:]*"
    r'<a href="([^"]+)"',
    re.IGNORECASE,
)


def proposed_post(site: str, comment: str) -> int | None:
    """The question or answer of this site that a comment's HTML proposes as the original."""
    found = _PROPOSAL.match(comment[:_LONGEST_COMMENT].replace("&#39;", "'"))
    return post_in_url(site, found[1]) if found else None


def to_proposals(site: str, item: Item) -> Iterator[Proposal]:
    for comment in item.get("comments", ()):
        if post_id := proposed_post(site, comment.get("body", "")):
            name = html.unescape(comment.get("owner", {}).get("display_name", ""))
            author = "".join(filter(str.isprintable, name[:100])) or None
            comment_id, created_at = comment["comment_id"], comment["creation_date"]
            yield Proposal(item["question_id"], post_id, comment_id, created_at, author)
