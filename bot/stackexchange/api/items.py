"""The API's question items, as the project's own values."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any

from bot.domain import Answer, AnswerLink, KnowledgeUnit, Link, LinkKind, Proposal, Question
from bot.sites import post_in_url, question_in_url

Item = Mapping[str, Any]

# In characters of HTML. A site takes 30,000 of Markdown, and titles of 150.
LONGEST_POST = 500_000
_LONGEST_LINE = 1000
# Bodies are the site's own sanitised HTML, in which an anchor always has this form.
_HREF = re.compile(r'<a href="([^"]+)"')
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


def to_unit(item: Item) -> KnowledgeUnit:
    question = Question(
        id=item["question_id"],
        created_at=item["creation_date"],
        title=html.unescape(item.get("title", "")[:_LONGEST_LINE]),
        tags=tuple(map(html.unescape, item.get("tags", ()))),
        accepted_answer_id=item.get("accepted_answer_id"),
        edited_at=item.get("last_edit_date"),
        closed_at=item.get("closed_date") or item.get("migrated_to", {}).get("on_date"),
        views=item.get("view_count", 0),
        **_post_fields(item),
    )
    answers = (
        Answer(answer["answer_id"], question.id, answer["creation_date"], **_post_fields(answer))
        for answer in item.get("answers", ())
    )
    return KnowledgeUnit(question, tuple(answers))


def to_links(site: str, item: Item) -> Iterator[Link]:
    """Its closures, and the links in its posts. Links in comments come only with a dump."""
    source = item["question_id"]
    for original in item.get("closed_details", {}).get("original_questions", ()):
        closed_at = item.get("closed_date", item["creation_date"])
        yield Link(source, original["question_id"], LinkKind.DUPLICATE, closed_at)
    for url, written_at in _addresses(item):
        if (target := question_in_url(site, url)) and target != source:
            yield Link(source, target, LinkKind.LINKED, written_at)


def to_answer_links(site: str, item: Item) -> Iterator[AnswerLink]:
    for url, written_at in _addresses(item):
        if (answer_id := post_in_url(site, url)) and not question_in_url(site, url):
            yield AnswerLink(item["question_id"], answer_id, written_at)


def addresses_in(item: Item) -> list[str]:
    """Those that a post or a tag's wiki links to."""
    return _HREF.findall(_body(item))


def is_short_of_answers(item: Item) -> bool:
    return bool(len(item.get("answers", ())) < item.get("answer_count", 0))


def _addresses(item: Item) -> Iterator[tuple[str, int]]:
    for post in (item, *item.get("answers", ())):
        # The link may be older than the last edit, but only this date is sure.
        written_at = post.get("last_edit_date", post["creation_date"])
        for url in addresses_in(post):
            yield url, written_at


def _body(post: Item) -> str:
    """Cut one character past the limit, which shows that it was over."""
    return str(post.get("body", ""))[: LONGEST_POST + 1]


def _post_fields(post: Item) -> dict[str, Any]:
    owner = post.get("owner", {})
    return {
        "body": _body(post),
        "score": post.get("score", 0),
        "author": html.unescape(owner.get("display_name", "")[:_LONGEST_LINE]) or None,
        "author_id": owner.get("user_id"),
        "license": post.get("content_license"),
    }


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
