"""The JSON that each shape of webhook is sent."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from bot.announcing.announcement import Announcement
from bot.announcing.markup import CREDIT, Part, plain_text
from bot.domain import Question, percent
from bot.sites import answer_url, comment_url, question_url

Payload = dict[str, Any]

_DISCORD_MARKUP = re.compile(r"[\\`*_~|\[\]()<>#:-]")
_DISCORD_LENGTH = 6000
_SUPPRESS_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}


def _json(announcements: Sequence[Announcement]) -> Payload:
    lines = [plain_text(one.parts()) for one in announcements]
    return {"text": "\n".join([*lines, CREDIT]), "duplicates": list(map(_as_data, announcements))}


def _as_data(announcement: Announcement) -> Payload:
    def post(question: Question) -> Payload:
        return {
            "id": question.id,
            "url": question_url(announcement.site, question.id),
            "title": question.title,
            "author": question.author,
            "license": question.license,
            "tags": question.tags,
            "created_at": question.created_at,
        }

    target = announcement.target
    answer, proposal = target.answer, target.proposal
    return {
        "site": announcement.site,
        "question": post(announcement.match.question),
        "target": post(target.question),
        "answer": answer
        and {
            "id": answer.id,
            "url": answer_url(announcement.site, answer.id),
            "author": answer.author,
            "license": answer.license,
            "passage": target.passage,
        },
        "lists": [listing.name for listing in target.listings],
        "relation": announcement.best.relation,
        "probabilities": dict(announcement.best.probabilities),
        "confidence": announcement.best.confidence,
        "calibrated": announcement.match.calibrated,
        "searched_share": announcement.match.searched_share,
        "review_url": announcement.review_url,
        "second_opinion": target.opinion and asdict(target.opinion),
        "proposed_in_comment": proposal and comment_url(announcement.site, proposal.comment_id),
    }


def _slack(announcements: Sequence[Announcement]) -> Payload:
    """Rich text, which Slack never parses: its mrkdwn has no way to escape `*` or `_`."""

    def element(part: Part) -> Payload:
        return {"text": part.text} | (
            {"type": "link", "url": part.url} if part.url else {"type": "text"}
        )

    def block(announcement: Announcement) -> Payload:
        section = {
            "type": "rich_text_section",
            "elements": list(map(element, announcement.parts())),
        }
        return {"type": "rich_text", "elements": [section]}

    def links(one: Announcement) -> str:
        asked, target = (
            question_url(one.site, id_) for id_ in (one.best.question_id, one.best.target_id)
        )
        return f"{asked} may be a duplicate of {target} ({percent(one.best.chance)})"

    credit = {"type": "context", "elements": [{"type": "plain_text", "text": CREDIT}]}
    # `text` is parsed, so it holds nothing from a post. Notifications show it.
    text = "\n".join(map(links, announcements))
    return {"text": text, "blocks": [*map(block, announcements), credit], **_SUPPRESS_PREVIEWS}


def _discord(announcements: Sequence[Announcement]) -> Payload:
    def markdown(part: Part) -> str:
        if not part.quoted:
            return f"[{part.text}]({part.url})" if part.url else part.text
        # A title stands beside its link, since a link's label can't be escaped reliably.
        text = _DISCORD_MARKUP.sub(r"\\\g<0>", part.text)
        return f"[{part.url.rpartition('/')[2]}]({part.url}) **{text}**" if part.url else text

    def description(one: Announcement) -> str:
        text = "".join(map(markdown, one.parts()))
        length = len((text + CREDIT).encode("utf-16-le")) // 2
        fits = length <= _DISCORD_LENGTH // len(announcements)
        return text if fits else "".join(map(markdown, one.parts(reason_length=0)))

    embeds = [
        {"description": description(one), "footer": {"text": CREDIT}} for one in announcements
    ]
    return {"embeds": embeds, "allowed_mentions": {"parse": []}}


@dataclass(frozen=True)
class PayloadFormat:
    payload: Callable[[Sequence[Announcement]], Payload]
    # The announcements that one message holds. Slack takes 50 blocks, and Discord 6,000 characters.
    capacity: int
    query: dict[str, str] | None = None


PAYLOAD_FORMATS = {
    "json": PayloadFormat(_json, 50),
    "slack": PayloadFormat(_slack, 20),
    # Unless asked to wait, Discord reports success even for a message that it doesn't save.
    "discord": PayloadFormat(_discord, 5, {"wait": "true"}),
}
