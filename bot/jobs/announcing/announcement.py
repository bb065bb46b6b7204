"""What is said about a flagged question, and the chat message that says it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bot.domain import Match, Opinion, Question, Relation, Suggestion, percent
from bot.matching.coverage import MOSTLY_SEARCHED
from bot.sites import question_url

# A longer message needs a line break, which turns its Markdown off.
MAX_LENGTH = 500
CREDIT = "Stack Exchange, CC BY-SA."
_MARKDOWN = re.compile(r"[\\`*_\[\]()]|-(?=-)")
# Where a zero-width space keeps an address from becoming a link, or `<!here>` from being read.
_BREAKS = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\w)(?=\.\w+/)|(?<=<)(?=\S)", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    text: str
    url: str | None = None
    # From a post, so each markup must escape it.
    quoted: bool = False


@dataclass(frozen=True)
class Announcement:
    site: str
    match: Match
    targets: Mapping[int, Question]
    public_url: str | None = None
    # On the best target, if it has arrived.
    opinion: Opinion | None = None

    @property
    def best(self) -> Suggestion:
        return self.match.suggestions[0]

    @property
    def review_url(self) -> str | None:
        return self.public_url and f"{self.public_url}/review/{self.site}/{self.match.question.id}"

    def parts(
        self, title_length: int = 120, other_targets: int = 0, reason_length: int = 200
    ) -> list[Part]:
        parts = [
            *self._cite(self.match.question, title_length),
            Part(" may be a duplicate of "),
            *self._cite(self.targets[self.best.target_id], title_length),
            Part(f" ({percent(self.best.chance)}"),
            *(part for remark in self._remarks() for part in (Part(", "), remark)),
            Part(")."),
        ]
        others = [
            one for one in self.match.suggestions[1:] if one.relation is not Relation.ISOLATED
        ]
        shown = [one for one in others if one.target_id in self.targets][:other_targets]
        for one in shown:
            parts += [
                Part(" Also: " if one is shown[0] else ", "),
                Part(str(one.target_id), question_url(self.site, one.target_id)),
                Part(f" ({one.relation}){'.' if one is shown[-1] else ''}"),
            ]
        parts += self._second_opinion(reason_length)
        if self.review_url:
            parts += [Part(" "), Part("Review", self.review_url), Part(".")]
        return parts

    def _second_opinion(self, length: int) -> list[Part]:
        if not self.opinion:
            return []
        said = f" A language model says {self.opinion.relation}"
        if not length:
            return [Part(f"{said}.")]
        reason = Part(_defused(self.opinion.reason, length), quoted=True)
        return [Part(f"{said}: “"), reason, Part("”")]

    def _cite(self, question: Question, length: int) -> list[Part]:
        title = Part(_defused(question.title, length), question_url(self.site, question.id), True)
        if not question.author:
            return [title]
        return [title, Part(" by "), Part(_defused(question.author, length // 3), quoted=True)]

    def _remarks(self) -> list[Part]:
        remarks = [Part("not yet calibrated")] if self.match.wants_calibration else []
        if original_id := self.best.target_original_id:
            remarks.append(Part("its original", question_url(self.site, original_id)))
        elif not self.best.target_answered:
            remarks.append(Part("unanswered"))
        if self.match.searched_share < MOSTLY_SEARCHED:
            remarks.append(Part(f"searched {self.match.searched_share:.0%} of the site"))
        return remarks


def announcement_text(
    site: str,
    match: Match,
    targets: Mapping[int, Question],
    public_url: str | None = None,
    opinion: Opinion | None = None,
) -> str:
    """Shortens titles, then drops further targets, until it fits."""
    announcement = Announcement(site, match, targets, public_url, opinion)
    with_reason = [(150, 2, 200), (90, 0, 200), (70, 0, 120), (50, 0, 70)] if opinion else []
    without = ((150, 2), (90, 2), (70, 1), (50, 1), (40, 0), (20, 0), (9, 0))
    for sizes in (*with_reason, *((*two, 0) for two in without)):
        text = f"{''.join(map(_as_markdown, announcement.parts(*sizes)))} {CREDIT}"
        if len(text.encode("utf-16-le")) // 2 <= MAX_LENGTH:  # as a browser counts
            break
    return text


def chat_message(announcements: Sequence[Announcement]) -> str:
    if len(announcements) == 1:
        (one,) = announcements
        return announcement_text(one.site, one.match, one.targets, one.public_url, one.opinion)
    lines = (plain_text(one.parts(80)) for one in announcements)
    return "\n".join([f"{len(announcements)} possible duplicates. {CREDIT}", *lines])


def plain_text(parts: Iterable[Part]) -> str:
    # The space after an address keeps punctuation out of its link.
    return "".join(f"{part.text} ( {part.url} )" if part.url else part.text for part in parts)


def _as_markdown(part: Part) -> str:
    text = _MARKDOWN.sub(r"\\\g<0>", part.text) if part.quoted else part.text
    return f"[{text}]({part.url})" if part.url else text


def _defused(text: str, length: int) -> str:
    """One short line that pings nobody and links nowhere, in any markup."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split()) or "untitled"
    if len(text) > length:
        text = text[: length - 1].rstrip() + "…"
    # The wide at-sign reads the same.
    return _BREAKS.sub("\N{ZERO WIDTH SPACE}", text).replace("@", "\N{FULLWIDTH COMMERCIAL AT}")
