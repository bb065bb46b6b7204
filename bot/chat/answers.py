"""What the bot says to each chat command. Each calls a service, and fits the result in a message.

Nothing that a person typed is repeated, but for a tag's name.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, zip_longest
from urllib.parse import urlencode

from bot.announcing.destinations import Room
from bot.announcing.markup import (
    CREDIT,
    Part,
    chat_text,
    cited,
    fits_in_chat,
    linked,
    linked_answer,
    quoted,
)
from bot.app import App
from bot.chat.parsing import Command, Name
from bot.domain import Question, Verdict, percent
from bot.errors import UserError
from bot.matching.search.terms import SearchTerms
from bot.services.accounts import opt_ins
from bot.services.accounts.reviewers import Reviewer
from bot.services.check import as_it_stands
from bot.services.operating.status import last_polls
from bot.services.questions import read_afresh, stored_question
from bot.services.reasons import reasons_for
from bot.services.reviewing.queue import MOST_COUNTED, waiting_duplicates
from bot.services.search import inexact_notice, is_address, search
from bot.services.targets import MatchedQuestion, Target
from bot.services.trust.agreement import agreement
from bot.services.trust.report import DAYS, last_month, outcomes_of
from bot.sites import names_a_post, post_in_url, site_host
from bot.store.operating.chat import Pair
from bot.wording import RELATION_NAMES, likely_duplicates

HELP = (
    "Mention me and say `check ADDRESS`, `search WORDS`, `dupes [tag]` for what is waiting, "
    "`opt-in [tag]` or `opt-out [tag]` for pings, `stats` or `alive`. Reply to a likely duplicate "
    "with `tp` or `k` if it is right, `fp` or `f` if it is wrong, `undo` to take that back, or "
    "`why` for my reasons. Add `-`, as in `tp-`, and I won't answer."
)
_CLOSED_AS = " is closed as a duplicate of "
# How many items, and how long a title may be. The first that fits in a message is used.
_SIZES = ((5, 100), (4, 100), (4, 70), (3, 100), (3, 60), (2, 90), (2, 50), (1, 60), (0, 20))
_MOST_LISTED = _SIZES[0][0]
_MOST_WAITING, _MOST_MESSAGES, _LISTED_TITLE = 10, 3, 70
# A reply begins with the id of the message that it answers.
_LONGEST_PREFIX = ":1234567890 "
_LONGEST_REFUSAL = 200


@dataclass(frozen=True)
class ChatAnswer:
    text: str
    # Set if it is about one pair, so that people can reply to it with a verdict or `why`.
    pair: Pair | None = None
    # Further messages, for a list that one can't hold.
    more: Sequence[str] = ()
    # It does not call its pair a duplicate, so a reply of "right" could mean either thing.
    doubts: bool = False


class Refusal(Exception):
    """Its text is fit for the room. That of any other error may be only for the operator."""


@dataclass(frozen=True)
class Answers:
    """To one person's message."""

    app: App
    room: Room
    user_id: int
    # Anyone in the room may see what is announced there, so this has all of the room's sites.
    reader: Reviewer
    may_judge: Callable[[str], bool]
    # That of the message which they replied to.
    pair: Pair | None
    # That message did not call its pair a duplicate.
    is_doubted: bool

    def to(self, command: Command) -> ChatAnswer:
        if command.name is Name.HELP:
            return ChatAnswer(HELP)
        if command.name is Name.OPT_OUT:
            return self._opt(command)
        if not self.reader.sites:
            raise Refusal("I am running, but have not read any of this room's sites yet.")
        answer = {
            Name.ALIVE: self._alive,
            Name.STATS: self._stats,
            Name.CHECK: self._check,
            Name.WHY: self._why,
            Name.SEARCH: self._search,
            Name.DUPES: self._dupes,
            Name.OPT_IN: self._opt,
        }
        return answer[command.name](command)

    def _alive(self, _: Command) -> ChatAnswer:
        polls = [
            f" I last polled {site} {_ago(at)}." if at else f" I have not polled {site} yet."
            for site, at in last_polls(self.app, self.reader).items()
        ]
        return ChatAnswer(_fitted(lambda count, _: map(Part, ["Yes.", *polls[:count]])))

    def _stats(self, _: Command) -> ChatAnswer:
        lines = []
        for site in self.reader.sites[:_MOST_LISTED]:
            came = outcomes_of(self.app, self.reader, site, last_month(self.app, site))
            share = agreement(self.app, site).share
            lines.append(
                f" {site}: {likely_duplicates(came.found)}, {came.confirmed:,} confirmed and "
                f"{came.judged - came.confirmed:,} turned down by reviewers, "
                f"{came.closed_as_suggested:,} closed against my target, {came.waiting:,} waiting"
                + (f"; by the audits, agreement is {share.value:.0%}." if share else ".")
            )
        heading = f"The last {DAYS} days on"
        return ChatAnswer(_fitted(lambda count, _: map(Part, [heading, *lines[:count]])))

    def _check(self, command: Command) -> ChatAnswer:
        site, question, is_fresh = self._question(command, afresh=True)
        matched = as_it_stands(self.app, self.reader, site, question.id, not is_fresh, ask=True)
        lead = matched.original or matched.likely
        useful = [one for one in matched.targets if one.is_worth_a_look]
        # Its own best, then what people propose, then its other targets.
        ordered = [lead, *useful[:1], *(one for one in useful if one.proposal), *useful]
        targets = list({one.question.id: one for one in ordered if one}.values())
        # The site's original may not be stored, or be deleted.
        unread = [] if lead and lead.closed_against else matched.closed_against
        if matched.original or unread:
            targets = [] if unread else targets[:1]

        def parts(count: int, length: int) -> Iterator[Part]:
            yield from cited(site, question, length)
            if unread:
                yield from (Part(_CLOSED_AS), linked(site, unread[0]), Part(". "))
            else:
                yield Part(_standing(matched))
                yield Part("" if lead else "Closest: " if targets else "I found nothing related. ")
            for place, target in enumerate(targets[: min(max(count, 1), 3)]):
                yield from (
                    Part(("", "Also: ", "Or: ")[place]),
                    *cited(site, target.question, length),
                )
                yield from (*_remarks(site, target), Part(". "))
            for target in [one for one in matched.targets if one.is_rejected and not unread][:1]:
                rejected = linked(site, target.question.id)
                yield from (Part("A reviewer has rejected "), rejected, Part(". "))
            yield Part(CREDIT if is_fresh else f"I checked my stored copy. {CREDIT}")

        pair = (site, question.id, targets[0].question.id) if targets else None
        return ChatAnswer(_fitted(parts), pair, doubts=not lead)

    def _why(self, command: Command) -> ChatAnswer:
        if command.rest or not self.pair:
            site, question, _ = self._question(command, afresh=False)
            question_id, target_id = question.id, None
        else:
            site, question_id, target_id = self.pair
        matched = as_it_stands(self.app, self.reader, site, question_id, offline=True)
        if not (target := matched.find(target_id) if target_id else matched.target(None)):
            raise Refusal("I no longer suggest that target." if target_id else "I found no target.")
        if target.is_unrelated and not target_id:
            raise Refusal("I found nothing related.")
        id_, view = target.question.id, target.suggestion
        why = reasons_for(self.app, self.reader, matched, target)
        chances = view.probabilities.items() if view else ()
        odds = ", ".join(f"{percent(chance)} {RELATION_NAMES[one]}" for one, chance in chances)

        def parts(count: int, length: int) -> Iterator[Part]:
            yield from (linked(site, question_id), Part(" against "), linked(site, id_))
            yield Part(f": {odds}." if odds else ".")
            is_confirmed = target.verdict is Verdict.DUPLICATE
            yield Part(" A reviewer judged it duplicate." if is_confirmed else "")
            yield Part(" A comment proposes it." if target.proposal else "")
            yield Part(" It is newer than the question." if target.is_newer else "")
            for side, reasons in ((" For:", why.reasons), (" Against:", why.reasons_against)):
                yield Part(side if reasons[:count] else "")
                for reason in reasons[:count]:
                    yield from (Part(" "), quoted(reason, 2 * length))
            if answer := target.answer:
                yield from (Part(" See this "), linked_answer(site, answer), Part("."))

        is_claimed = target.is_original or target is matched.likely
        doubts = self.is_doubted if target_id else not is_claimed
        return ChatAnswer(_fitted(parts), (site, question_id, id_), doubts=doubts)

    def _search(self, command: Command) -> ChatAnswer:
        first, _, rest = command.rest.partition(" ")
        sites, words = self.reader.sites, command.rest
        if first.lower() in sites and rest and len(sites) > 1:
            sites, words = (first.lower(),), rest
        if is_address(words):
            sites = (self._question(Command(command.name, words), afresh=True)[0],)
        with _refusing():
            SearchTerms.parse(words)
        each = [
            [(site, one) for one in search(self.app, site, words, _MOST_LISTED, offline=True)]
            for site in sites
        ]
        if not (found := list(filter(None, chain(*zip_longest(*each))))):
            raise Refusal("I found nothing. A word in square brackets is a tag that must be there.")

        def parts(count: int, length: int) -> Iterator[Part]:
            if inexact_notice([result for _, result in found[:count]]):
                yield Part("None has all those words. ")
            for number, (site, result) in enumerate(found[:count], 1):
                yield Part(f"{number}. ")
                said = cited(site, result.question, length)
                if closures := result.closures:
                    said.append(Part(f" ({closures:,} duplicate{'' if closures == 1 else 's'})"))
                if result.answer:
                    said += [Part(" ("), linked_answer(site, result.answer), Part(")")]
                yield from (*said, Part(" " if said[-1].text.endswith(tuple(".?!…")) else ". "))
            yield Part(CREDIT)

        return ChatAnswer(_fitted(parts))

    def _dupes(self, command: Command) -> ChatAnswer:
        with _refusing(are_own_words=True):
            tag, *others = command.tags or [""]
        if others:
            raise Refusal("Name one tag at a time.")
        waiting = waiting_duplicates(self.app, self.reader, tag or None, _MOST_WAITING)
        where = [Part(" in "), *_tags([tag])] if tag else []
        if not waiting.count:
            return ChatAnswer(
                chat_text([Part("No likely duplicate is waiting"), *where, Part(".")])
            )
        at_least = "At least " if waiting.count >= MOST_COUNTED else ""
        verb = "is" if waiting.count == 1 else "are"
        heading = [Part(f"{at_least}{likely_duplicates(waiting.count)} {verb} waiting"), *where]

        if public_url := self.app.settings.web.public_url:
            heading += [Part(" ("), Part("queue", _queue_url(public_url, tag)), Part(")")]
        pairs = [
            [
                *cited(matched.site, matched.match.question, _LISTED_TITLE),
                *(Part(" → "), linked(matched.site, target.question.id)),
                *(*_remarks(matched.site, target), Part(". ")),
            ]
            for matched, target in waiting.first
        ]
        first, *more = _packed([[*heading, Part(". ")], *pairs])[:_MOST_MESSAGES]
        listed = [(one.site, one.match.question.id, to.question.id) for one, to in waiting.first]
        return ChatAnswer(first, listed[0] if waiting.count == len(listed) == 1 else None, more)

    def _opt(self, command: Command) -> ChatAnswer:
        person = self.app, self.room.key, self.user_id
        with _refusing(are_own_words=True):
            if command.name is Name.OPT_IN:
                if unknown := opt_ins.unknown_tags(self.app, self.reader.sites, command.tags):
                    said = [Part("I have seen no question in "), *_tags(unknown[:_MOST_LISTED])]
                    raise Refusal(chat_text([*said, Part(", so I changed nothing.")]))
                tags = opt_ins.opt_in(*person, command.tags)
            else:
                tags = opt_ins.opt_out(*person, [] if command.rest == "all" else command.tags)
        if not tags:
            return ChatAnswer("I won't ping you. To be pinged for a tag, say `opt-in [tag]`.")

        def parts(_: int, length: int) -> Iterator[Part]:
            yield Part("While you are in this room, I will ping you when I announce a question in ")
            yield from (*_tags(tags, length), Part("."))

        return ChatAnswer(_fitted(parts))

    def _question(self, command: Command, afresh: bool) -> tuple[str, Question, bool]:
        """Its site, the question, and whether the site has just been read for it.

        Only a reviewer's word spends a request, since anyone can walk into the room.
        """
        address, sites = command.rest, self.reader.sites
        if "/" in address:
            sites = tuple(site for site in sites if post_in_url(site, address))
        if not names_a_post(address) or len(sites) != 1:
            names = " or ".join(map(site_host, self.reader.sites[:_MOST_LISTED]))
            reply = ", or reply to one of my messages" if command.name is Name.WHY else ""
            raise Refusal(f"Give the address of a question on {names}{reply}.")
        (site,) = sites
        if afresh and self.may_judge(site):
            with _refusing():
                reading = read_afresh(self.app, self.reader, site, address)
            question, is_fresh = reading.question, not reading.failure
        else:
            is_fresh = False
            try:
                question = stored_question(self.app, self.reader, site, address)
            except UserError:
                raise Refusal(
                    "I have not read that question. A reviewer's `check` would fetch it."
                ) from None
        if question.deleted_at:
            raise Refusal("That question has been deleted.")
        return site, question, is_fresh


def acknowledgement(verdict: Verdict) -> str:
    judged = "a duplicate" if verdict is Verdict.DUPLICATE else "not a duplicate"
    return f"Recorded as {judged} of that target. Reply `undo` to take it back."


def question_back(pair: Pair) -> ChatAnswer:
    """For a verdict in reply to a message that doubts its pair."""
    site, question_id, target_id = pair
    parts = [
        *(
            Part("I did not call it a duplicate, so I recorded nothing. Is "),
            linked(site, question_id),
        ),
        *(Part(" a duplicate of "), linked(site, target_id)),
        Part("? Reply to this with `tp` if it is, or `fp` if it is not."),
    ]
    return ChatAnswer(chat_text(parts), pair)


def _queue_url(public_url: str, tag: str) -> str:
    return f"{public_url}/?{urlencode({'tag': tag})}" if tag else f"{public_url}/"


@contextmanager
def _refusing(are_own_words: bool = False) -> Iterator[None]:
    """Around a step whose errors are about what the person asked for."""
    try:
        yield
    except UserError as error:
        safe = chat_text([quoted(str(error), _LONGEST_REFUSAL)])
        raise Refusal(str(error) if are_own_words else safe) from None


def _fitted(parts: Callable[[int, int], Iterable[Part]]) -> str:
    for sizes in _SIZES:
        if fits_in_chat(_LONGEST_PREFIX + (text := chat_text(parts(*sizes)))):
            break
    return text


def _packed(pieces: Iterable[Sequence[Part]]) -> list[str]:
    """In as few messages as they fit in, each with the credit."""
    texts = [""]
    for piece in map(chat_text, pieces):
        if not fits_in_chat(_LONGEST_PREFIX + texts[-1] + piece + CREDIT):
            texts.append("")
        texts[-1] += piece
    return [text + CREDIT for text in texts]


def _standing(matched: MatchedQuestion) -> str:
    """What follows the question's title."""
    original = matched.original
    if original and original.closed_against:
        return _CLOSED_AS
    closed = " (closed)" if matched.match.question.closed_at else ""
    if original:
        return f"{closed} was confirmed by a reviewer as a duplicate of "
    said = "may be a duplicate of" if matched.likely else "is probably not a duplicate."
    return f"{closed} {said} "


def _remarks(site: str, target: Target) -> list[Part]:
    """In brackets, after a target."""
    proposed = ", proposed in a comment" if target.proposal else ""
    newer = ", newer than the question" if target.is_newer else ""
    said = [] if target.is_original else [Part(f"{target.in_words}{proposed}{newer}")]
    if target.answer:
        said += [Part(", " if said else ""), linked_answer(site, target.answer)]
    return [Part(" ("), *said, Part(")")] if said else []


def _tags(tags: Sequence[str], length: int = 40) -> list[Part]:
    return [part for tag in tags for part in (Part(" or "), quoted(f"[{tag}]", length))][1:]


def _ago(then: float) -> str:
    seconds = max(0, round(time.time() - then))
    if seconds < 120:
        return f"{seconds} s ago"
    return f"{seconds // 60} minutes ago" if seconds < 7200 else f"{seconds // 3600} hours ago"
