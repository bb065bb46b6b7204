"""The JSON that each shape of webhook is sent."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bot.domain import Question
from bot.jobs.announcing.announcement import CREDIT, Finding, Part, plain_text
from bot.sites import question_url

Payload = dict[str, Any]

_DISCORD_MARKUP = re.compile(r"[\\`*_~|\[\]()<>#:-]")
_SUPPRESS_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}


def _json(findings: Sequence[Finding]) -> Payload:
    lines = [plain_text(one.parts()) for one in findings]
    return {"text": "\n".join([*lines, CREDIT]), "duplicates": list(map(_as_data, findings))}


def _as_data(finding: Finding) -> Payload:
    def post(question: Question) -> Payload:
        return {
            "id": question.id,
            "url": question_url(finding.site, question.id),
            "title": question.title,
            "author": question.author,
            "license": question.license,
            "tags": question.tags,
            "created_at": question.created_at,
        }

    return {
        "site": finding.site,
        "question": post(finding.match.question),
        "target": post(finding.targets[finding.best.target_id]),
        "relation": finding.best.relation,
        "confidence": finding.best.confidence,
        "calibrated": finding.match.calibrated,
        "searched_share": finding.match.searched_share,
        "review_url": finding.review_url,
    }


def _slack(findings: Sequence[Finding]) -> Payload:
    """Rich text, which Slack never parses: its mrkdwn has no way to escape `*` or `_`."""

    def element(part: Part) -> Payload:
        return {"text": part.text} | (
            {"type": "link", "url": part.url} if part.url else {"type": "text"}
        )

    def block(finding: Finding) -> Payload:
        section = {"type": "rich_text_section", "elements": list(map(element, finding.parts()))}
        return {"type": "rich_text", "elements": [section]}

    def links(one: Finding) -> str:
        asked, target = (
            question_url(one.site, id_) for id_ in (one.best.question_id, one.best.target_id)
        )
        return f"{asked} may be a duplicate of {target} ({one.best.confidence:.0%})"

    credit = {"type": "context", "elements": [{"type": "plain_text", "text": CREDIT}]}
    # `text` is parsed, so it holds nothing from a post. Notifications show it.
    text = "\n".join(map(links, findings))
    return {"text": text, "blocks": [*map(block, findings), credit], **_SUPPRESS_PREVIEWS}


def _discord(findings: Sequence[Finding]) -> Payload:
    def markdown(part: Part) -> str:
        if not part.quoted:
            return f"[{part.text}]({part.url})" if part.url else part.text
        # A title stands beside its link, since a link's label can't be escaped reliably.
        text = _DISCORD_MARKUP.sub(r"\\\g<0>", part.text)
        return f"[{part.url.rpartition('/')[2]}]({part.url}) **{text}**" if part.url else text

    embeds = [
        {"description": "".join(map(markdown, one.parts())), "footer": {"text": CREDIT}}
        for one in findings
    ]
    return {"embeds": embeds, "allowed_mentions": {"parse": []}}


@dataclass(frozen=True)
class Shape:
    payload: Callable[[Sequence[Finding]], Payload]
    # The findings that one message holds. Slack takes 50 blocks, and Discord 6,000 characters.
    capacity: int
    query: dict[str, str] | None = None


SHAPES = {
    "json": Shape(_json, 50),
    "slack": Shape(_slack, 20),
    # Unless asked to wait, Discord reports success even for a message that it doesn't save.
    "discord": Shape(_discord, 5, {"wait": "true"}),
}
