"""The one account of a question: its targets as they stand now, and all that is known of each.

A match says only what the models made of a text. Verdicts, closures, blocks, deletions, lists,
comments and opinions come later, and are joined to it here alone. Pages, the API, chat and
announcements show what this says.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from sqlalchemy import Connection

from bot.domain import (
    END_OF_TIME,
    Answer,
    Listing,
    Match,
    Opinion,
    Proposal,
    Question,
    Relation,
    Stage,
    Suggestion,
    Verdict,
    percent,
)
from bot.matching.answers.choosing import Chosen, Helping, choose_stored
from bot.services.errors import NotFound
from bot.store.content import links, lists, posts
from bot.store.review import entries, matches, opinions, proposals, verdicts
from bot.triggers import QuestionWords
from bot.wording import RELATION_MEANINGS, RELATION_NAMES

_TRIGGERED, _UNSURE = "trigger phrase", "possibly related"
_DUPLICATE, *_RELATED, _UNRELATED = (
    (RELATION_NAMES[one], RELATION_MEANINGS[one]) for one in Relation
)
# The headings that targets are listed under, each with its meaning.
GROUPS = dict(
    [
        _DUPLICATE,
        (_TRIGGERED, "a list names it for words that the question contains"),
        *_RELATED,
        (_UNSURE, "more likely related than not"),
        _UNRELATED,
    ]
)
_AS_JUDGED = {Verdict.RELATED: Relation.DIRECT, Verdict.WRONG: Relation.ISOLATED}


@dataclass(frozen=True)
class Target:
    question: Question
    # None where the bot has no view of it, and it is here for a verdict or a closure.
    suggestion: Suggestion | None
    verdict: Verdict | None = None
    opinion: Opinion | None = None
    listings: tuple[Listing, ...] = ()
    # Those of its lists' trigger phrases that the question contains.
    triggers: tuple[str, ...] = ()
    # Than the question. A pinned original may be, and so may one that was found in hindsight.
    is_newer: bool = False
    # The comment that proposes it. If the bot had not suggested it, its suggestion's rank is 0.
    proposal: Proposal | None = None
    # The site has closed the question against it.
    closed_against: bool = False
    # Of its answers as they stand, the likeliest to help, and the part of its text that matters.
    answer: Answer | None = None
    passage: str = ""
    # Those of its "not for" phrases that the question contains. With any, it is not flagged.
    not_for: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        return notes_of(self.listings)

    @property
    def is_original(self) -> bool:
        """By the word of the site or of a person, whatever the bot makes of it."""
        return self.closed_against or self.verdict is Verdict.DUPLICATE

    @property
    def is_rejected(self) -> bool:
        return self.verdict is not None and not self.is_original

    @property
    def is_overruled(self) -> bool:
        """A language model gave it another relation than the bot had."""
        return bool(self.suggestion and self.suggestion.judged_by is Stage.LANGUAGE_MODEL)

    @property
    def relation(self) -> Relation:
        if self.suggestion:
            return self.suggestion.relation
        return _AS_JUDGED[self.verdict] if self.verdict and self.is_rejected else Relation.DUPLICATE

    @property
    def group(self) -> str:
        """One of `GROUPS`. The likeliest relation may still be less likely than not."""
        if self.triggers and self.relation is not Relation.DUPLICATE and not self.is_rejected:
            return _TRIGGERED
        is_isolated = self.relation is Relation.ISOLATED and not self.is_overruled
        if is_isolated and self.suggestion and self.suggestion.probabilities[self.relation] < 0.5:
            return _UNSURE
        return RELATION_NAMES[self.relation]

    @property
    def chance(self) -> float | None:
        """Of its relation. It would mislead where that is a trigger's or a language model's."""
        if not self.suggestion or self.group == _TRIGGERED or self.is_overruled:
            return None
        return self.suggestion.chance_of_relation

    @property
    def in_words(self) -> str:
        """Such as `74% duplicate`."""
        if self.chance is None:
            return self.group
        return f"{percent(self.chance)} {RELATION_NAMES[self.relation]}"

    @property
    def is_unrelated(self) -> bool:
        """The bot thinks so, and nobody has named it. Lists of targets fold these away."""
        is_named = self.proposal or self.verdict or self.closed_against
        return self.group == RELATION_NAMES[Relation.ISOLATED] and not is_named

    @property
    def is_worth_a_look(self) -> bool:
        is_related = self.relation is not Relation.ISOLATED
        return not self.is_rejected and bool(is_related or self.triggers or self.proposal)


@dataclass(frozen=True)
class MatchedQuestion:
    site: str
    # Without the suggestions that are blocked or deleted.
    match: Match
    # Originals that the bot missed; its own, best first; then the merely proposed or rejected.
    targets: list[Target]
    # What comments propose that the bot has not judged, mostly for want of the target.
    unjudged_proposals: Sequence[Proposal] = ()
    # By target, even one that is no longer among the targets.
    verdicts: Mapping[int, Verdict] = field(default_factory=dict)
    closed_against: Sequence[int] = ()
    # False if the question has no match yet, or only one of an earlier text.
    is_current: bool = True
    # Sentences to show with the targets: the question was edited, closed, deleted or not read.
    notices: tuple[str, ...] = ()

    @property
    def original(self) -> Target | None:
        """The site's, or else one that a person has confirmed."""
        originals = (one for one in self.targets if one.is_original)
        return max(originals, key=lambda one: one.closed_against, default=None)

    @property
    def likely(self) -> Target | None:
        """What makes it a likely duplicate, unless that has been settled."""
        flagged = (one for one in self.targets if one.suggestion and one.suggestion.flagged)
        return None if self.original else next((one for one in flagged if not one.verdict), None)

    @property
    def last_word(self) -> str | None:
        """A sentence, where a language model has overruled the bot, or has yet to read it."""
        if self.match.awaits_judge:
            return "The language model has not read it, so this is the bot's own judgement."
        own, ruled = (
            match.suggestions[0].target_id if match.flagged else None
            for match in (self.match.alone(), self.match)
        )
        if not self.match.judge or own == ruled:
            return None
        if not own:
            return "A language model made it a likely duplicate, which the bot alone did not."
        if ruled:
            return "A language model chose another target than the bot did."
        if any(one.question.id == own and one.is_overruled for one in self.targets):
            return "The bot took it for a likely duplicate, and a language model overruled that."
        return None  # The day's budget is spent, or the target is blocked.

    @property
    def verdict_marks(self) -> list[str]:
        """To be handed back in a `SeenPair`."""
        return [f"{target_id}:{verdict}" for target_id, verdict in self.verdicts.items()]

    def find(self, id_: int | None) -> Target | None:
        return next((one for one in self.targets if one.question.id == id_), None)

    def target(self, id_: int | None) -> Target | None:
        """That one; or else a confirmed one, the site's original, or the best unjudged one."""

        def preference(one: Target) -> tuple[bool, ...]:
            return one.verdict is Verdict.DUPLICATE, one.closed_against, one.verdict is None

        return self.find(id_) or max(self.targets, key=preference, default=None)

    @property
    def listed(self) -> list[Target]:
        """In the order of `GROUPS`, as a review lists them."""
        return sorted(self.targets, key=lambda target: list(GROUPS).index(target.group))

    def unjudged_after(self, target: Target) -> Target | None:
        """From the last it goes round to the first. It passes over the unrelated ones."""
        at = (listed := self.listed).index(target)
        others = listed[at + 1 :] + listed[:at]
        return next((one for one in others if not (one.verdict or one.is_unrelated)), None)


def notes_of(listings: Sequence[Listing]) -> list[str]:
    """What curators want a target's reviewers to know."""
    return list(dict.fromkeys(one.note for one in listings if one.note))


def load_one(connection: Connection, site: str, id_: int, answers: bool = True) -> MatchedQuestion:
    if (matched := load_many(connection, site, [id_], answers=answers).get(id_)) is None:
        raise NotFound("That question is not stored. Search for its address to fetch it.")
    return matched


def load_many(
    connection: Connection,
    site: str,
    ids: Sequence[int],
    limit: int | None = None,
    answers: bool = True,
) -> dict[int, MatchedQuestion]:
    """Stored questions, with their stored matches. No model is run, so some may not be current."""
    found = {id_: one.match for id_, one in matches.load(connection, site, ids).items()}
    for id_, question in posts.by_id(connection, site, set(ids) - found.keys()).items():
        found[id_] = Match(question, question.created_at, "", calibrated=True, searched_share=1)
    current = matches.current_among(connection, site, ids)
    return {
        id_: replace(one, is_current=id_ in current)
        for id_, one in of_matches(
            connection, site, list(found.values()), limit, answers=answers
        ).items()
    }


def of_matches(
    connection: Connection,
    site: str,
    matches: Sequence[Match],
    limit: int | None = None,
    unstored: Mapping[tuple[int, int], Opinion] | None = None,
    also: Sequence[int] = (),
    answers: bool = True,
) -> dict[int, MatchedQuestion]:
    """By question. `limit` cuts only the targets that nobody but the models has named.

    `unstored` has the opinions on a draft. Choosing `answers` is too slow for a write lock.
    """
    ids = [match.question.id for match in matches]
    judged = verdicts.verdicts_among(connection, site, ids)
    closed = links.originals_among(connection, site, ids)
    proposed = proposals.on(connection, site, ids)
    given = opinions.current(connection, site, ids) | dict(unstored or {})
    named = {
        *also,  # Targets that the caller names, such as a topic's canonical.
        *(one.target_id for match in matches for one in match.suggestions),
        *(one.target_id for some in proposed.values() for one in some),
        *(target_id for id_ in ids for target_id in (*judged[id_], *closed[id_])),
    }
    stored = posts.by_id(connection, site, named)
    unusable = entries.unusable_among(connection, site, named)
    answered = posts.answered(connection, site, named)
    listings = lists.listings(connection, site, named)
    judged_in_reverse = verdicts.verdicts_among(connection, site, named)

    def every_target(match: Match) -> Iterator[Target]:
        asked, words = match.question, QuestionWords(match.question)
        comments = {one.target_id: one for one in proposed.get(asked.id, ())}
        views = {one.target_id: one for one in match.suggestions}
        for id_, proposal in comments.items():
            if proposal.judgement:
                views.setdefault(id_, proposal.judgement)
        for id_ in dict.fromkeys([*views, *closed[asked.id], *judged[asked.id], *also]):
            if not (question := stored.get(id_)) or question.deleted_at:
                continue
            view = views.get(id_)
            # Two questions that are no duplicates one way round are none the other way.
            reverse = judged_in_reverse[id_].get(asked.id)
            target = Target(
                question,
                # It may have got its first answer since the match.
                replace(view, target_answered=True) if view and id_ in answered else view,
                judged[asked.id].get(id_, reverse if reverse in _AS_JUDGED else None),
                given.get((asked.id, id_)),
                listings[id_],
                triggers=words.found(phrase for one in listings[id_] for phrase in one.triggers),
                not_for=words.found(phrase for one in listings[id_] for phrase in one.not_for),
                is_newer=question.created_at > asked.created_at,
                proposal=comments.get(id_),
                closed_against=id_ in closed[asked.id],
            )
            # A block stops the bot from offering it, but takes back no closure or verdict.
            if id_ not in unusable or target.is_original or id_ in also:
                yield target

    def account(match: Match) -> MatchedQuestion:
        id_, targets = match.question.id, list(every_target(match))
        shown = {*unusable, *(one.question.id for one in targets)}
        unjudged = [one for one in proposed.get(id_, ()) if one.target_id not in shown]
        return MatchedQuestion(
            site, match, _in_order(targets, limit), unjudged, judged[id_], closed[id_]
        )

    accounts = [account(_heeding(match, unusable, listings)) for match in matches]
    if not answers:
        return {one.match.question.id: one for one in accounts}
    wanted = [
        (one.match.question, [target.question.id for target in one.targets], END_OF_TIME)
        for one in accounts
    ]
    each = zip(accounts, choose_stored(connection, site, wanted), strict=True)
    return {one.match.question.id: _helped(connection, one, chosen) for one, chosen in each}


def _helped(connection: Connection, account: MatchedQuestion, chosen: Chosen) -> MatchedQuestion:
    """Answers come, change and go, so they are chosen afresh, unless the match was just made.

    Only such a match has passages, and only it has seen a draft's vector.
    """
    match = account.match
    if fresh := {one.answer_id: one for one in match.suggestions if one.passage}:
        ids = [one.target_id for one in fresh.values()]
        for answer in chain(*posts.answers_to(connection, account.site, ids).values()):
            if answer.id in fresh and answer.score >= 0:
                chosen[answer.question_id] = Helping(answer, fresh[answer.id].passage, 0)

    def named(view: Suggestion) -> Suggestion:
        helping = chosen.get(view.target_id)
        return replace(view, answer_id=helping.answer.id if helping else None)

    def helped(target: Target) -> Target:
        answer, passage, _ = chosen.get(target.question.id) or (None, "", 0)
        view = target.suggestion and named(target.suggestion)
        return replace(target, suggestion=view, answer=answer, passage=passage)

    views = tuple(named(one) if one.target_id in chosen else one for one in match.suggestions)
    targets = list(map(helped, account.targets))
    return replace(account, match=replace(match, suggestions=views), targets=targets)


def _heeding(match: Match, unusable: set[int], listings: Mapping[int, Sequence[Listing]]) -> Match:
    """As in the queue, a question is a likely duplicate for its first target or not at all."""
    words = QuestionWords(match.question)
    barred = unusable | {
        one.target_id
        for one in match.suggestions
        if one.flagged and any(words.found(listing.not_for) for listing in listings[one.target_id])
    }
    if match.suggestions and match.suggestions[0].target_id in barred:
        match = match.unflagged()
    kept = tuple(
        replace(one, flagged=False) if one.target_id in barred else one
        for one in match.suggestions
        if one.target_id not in unusable
    )
    return replace(match, suggestions=kept)


def _in_order(targets: list[Target], limit: int | None) -> list[Target]:
    """The bot's best leads its own, since the queue is ordered by it. Triggered ones follow."""
    missed = [one for one in targets if one.is_original and not one.suggestion]
    own = [one for one in targets if one.suggestion and one.suggestion.rank]
    own[1:] = sorted(own[1:], key=lambda one: not one.triggers)
    placed = {one.question.id for one in (*missed, *own)}
    kept = [
        one
        for place, one in enumerate(own)
        if limit is None or place < limit or one.verdict or one.closed_against or one.proposal
    ]
    return [*missed, *kept, *(one for one in targets if one.question.id not in placed)]
