"""Single canonicals: showing them, and putting one on a list, editing it or taking it off.

To pin or to block a question is to put it on the built-in list of that name. It is on one at most.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from more_itertools import chunked
from sqlalchemy import Connection

from bot.app import App
from bot.domain import KnowledgeUnit, ListEntry, Listing, Question, TargetRule
from bot.errors import UserError
from bot.jobs.importing.list_files import MOST_ENTRIES, MOST_LISTS, list_name, typed_entry
from bot.jobs.refreshing import refresh_suggesting
from bot.reporting import Reporter
from bot.services.accounts.reviewers import Reviewer
from bot.services.errors import Changed, NotFound
from bot.services.questions import fate, try_reread, unread_for
from bot.sites import is_meta
from bot.store.content import lists, posts, vectors
from bot.store.content.lists import Summary
from bot.store.review import changed_targets, originals, rematching
from bot.store.review.originals import Ranking as Ranking
from bot.wording import counted

BUILT_IN = tuple(TargetRule)
_ON_A_LIST, _IN_A_RANKING = 100, 25
# Each pin is a candidate for every question.
MOST_PINS = 1000
_BATCH = 64
# The API would answer from its cache anyway.
_FRESH_SECONDS = 60


@dataclass(frozen=True)
class Canonical:
    id: int
    question: Question | None  # None until it has been fetched.
    listings: tuple[Listing, ...]
    counts: dict[Ranking, int]

    def on(self, name: str) -> Listing | None:
        return _on(self.listings, name)

    @property
    def rule(self) -> TargetRule | None:
        return TargetRule(found.name) if (found := self.on(TargetRule.PINNED)) else None

    def mark(self, name: str) -> str:
        """To be handed back as a change's `seen`."""
        return _mark(self.on(name))


@dataclass(frozen=True)
class Canonicals:
    rows: list[Canonical]
    has_more: bool
    summary: Summary | None = None  # Of a list that is not empty.


@dataclass(frozen=True)
class Change:
    question_id: int
    name: str  # of the list
    takes_off: bool = False
    # In place of its phrases and its note. Without it, an entry that is there keeps its own.
    entry: ListEntry | None = None
    # The mark of the entry that the person saw. If that has changed since, nothing is done.
    seen: str | None = None

    @classmethod
    def to_rule(cls, question_id: int, rule: TargetRule | None) -> "Change":
        return cls(question_id, rule or TargetRule.PINNED, takes_off=rule is None)


@dataclass(frozen=True)
class Done:
    sentences: list[str]
    warnings: list[str]
    # What would take back each change that made a difference.
    undo: list[Change]


def on_list(app: App, reviewer: Reviewer, site: str, name: str, page: int = 1) -> Canonicals:
    reviewer.require(site)
    with app.database.read() as connection:
        if name not in BUILT_IN and name not in lists.sources(connection, site):
            raise NotFound(f"{site} has no list named “{name}”.")
        ids = lists.ids_on(connection, site, name, _ON_A_LIST + 1, (page - 1) * _ON_A_LIST)
        rows, summary = _rows(connection, site, ids), lists.summaries(connection, site, [name])
    return Canonicals(rows[:_ON_A_LIST], len(ids) > _ON_A_LIST, *summary)


def ranked(app: App, reviewer: Reviewer, site: str, by: Ranking, page: int = 1) -> Canonicals:
    reviewer.require(site)
    with app.database.read() as connection:
        ids = originals.ranked(connection, site, by, _IN_A_RANKING + 1, (page - 1) * _IN_A_RANKING)
        return Canonicals(_rows(connection, site, ids)[:_IN_A_RANKING], len(ids) > _IN_A_RANKING)


def canonical(app: App, reviewer: Reviewer, site: str, question_id: int) -> Canonical:
    reviewer.require(site)
    with app.database.read() as connection:
        return _rows(connection, site, [question_id])[0]


def pinned_and_blocked(app: App, reviewer: Reviewer, site: str) -> dict[Question, TargetRule]:
    reviewer.require(site)
    with app.database.read() as connection:
        rules = lists.rules(connection, site)
        questions = posts.by_id(connection, site, rules)
    return {questions[id_]: rule for id_, rule in rules.items() if id_ in questions}


def change_entries(
    app: App, reviewer: Reviewer, site: str, changes: Sequence[Change], offline: bool = False
) -> Done:
    """All or none. A question that becomes a canonical is read afresh first."""
    reviewer.require(site)
    changes = list(map(_checked, changes))
    with app.database.read() as connection:
        listed = lists.listings(connection, site, [one.question_id for one in changes])
    added = [
        one.question_id
        for one in changes
        if not (one.takes_off or one.name == TargetRule.BLOCKED)
        and not (one.entry and _on(listed[one.question_id], one.name))  # That is an edit.
    ]
    done, before, after = Done([], [], []), set(), set()
    stale = unread_for(app, site, added, _FRESH_SECONDS)
    if not offline and (failure := try_reread(app, site, stale)):
        done.warnings.append(f"The site could not be read, so the stored copy was used. {failure}")
    with app.database.write() as connection:
        for unit in posts.units(connection, site, added).values():
            done.warnings.extend(_objections(connection, site, unit))
        done.warnings.extend(_keep_what_pins_say(connection, site, changes, reviewer))
        for change in changes:
            id_, (old, new) = change.question_id, _apply(connection, site, change, reviewer)
            done.sentences.append(f"Question {id_} is {_in_words(change.name, old, new)}.")
            entry = old.entry(id_) if old else None
            if old != new:
                done.undo.append(Change(id_, (old or change).name, not old, entry, _mark(new)))
            before |= {entry} if entry else set()
            after |= {new.entry(id_)} if new else set()
        if added:
            check_room(connection, site, {one.name for one in changes})
    follow_phrases(app, site, before, after)
    done.warnings.extend(make_searchable(app, site, added, Reporter()))
    return done


def follow_phrases(app: App, site: str, before: set[ListEntry], after: set[ListEntry]) -> None:
    """The queue heeds a new "not for" phrase at once. The rest needs the daemon to match again."""
    old, new = ({replace(one, note="") for one in some} for some in (before, after))
    if differing := [one for one in old ^ new if one.triggers or one.not_for]:
        with app.database.write() as connection:
            rematching.note_new_phrases(connection, site)
        refresh_suggesting(app.database, site, {e.question_id for e in differing if e.not_for})


def check_room(connection: Connection, site: str, names: Collection[str]) -> None:
    """After those lists have grown. A site holds no more than one file may."""
    if TargetRule.PINNED in names and lists.count(connection, site, TargetRule.PINNED) > MOST_PINS:
        raise UserError(
            f"A site may have {MOST_PINS:,} pins, since each is considered for every question. "
            "Put the others on a list of another name."
        )
    entries, named = lists.count(connection, site), len(lists.sources(connection, site))
    if entries > MOST_ENTRIES or named > MOST_LISTS:
        raise UserError(
            f"{site}'s lists would have over {MOST_ENTRIES:,} questions or {MOST_LISTS:,} names. "
            "Remove some first."
        )


def _rows(connection: Connection, site: str, ids: Sequence[int]) -> list[Canonical]:
    questions = posts.by_id(connection, site, ids)
    listings = lists.listings(connection, site, ids, with_blocks=True)
    counts = {by: originals.counts(connection, site, by, ids) for by in Ranking}
    return [
        Canonical(id_, questions.get(id_), listings[id_], {by: counts[by][id_] for by in Ranking})
        for id_ in ids
    ]


def _on(listings: Sequence[Listing], name: str) -> Listing | None:
    """Either built-in name finds a block or a pin, since each takes the other's place."""
    names = BUILT_IN if name in BUILT_IN else [name]
    return next((one for one in listings if one.name in names), None)


def _mark(listing: Listing | None) -> str:
    return f"{zlib.crc32(ascii(listing).encode()):08x}"


def _checked(change: Change) -> Change:
    name, entry = list_name(change.name), change.entry
    if entry and name == TargetRule.BLOCKED and (entry.triggers or entry.not_for):
        raise UserError("A blocked question is never suggested, so it can have only a note.")
    entry = entry and typed_entry(change.question_id, entry.triggers, entry.not_for, entry.note)
    return replace(change, name=name, entry=entry)


def _keep_what_pins_say(
    connection: Connection, site: str, changes: Sequence[Change], reviewer: Reviewer
) -> list[str]:
    """Whoever only names a question has not seen its note and phrases, and may have no undo."""
    ids = [
        one.question_id
        for one in changes
        if one.seen is None
        and (one.name == TargetRule.BLOCKED or (one.name == TargetRule.PINNED and one.takes_off))
    ]
    pins = {
        id_: _on(on, TargetRule.PINNED) for id_, on in lists.listings(connection, site, ids).items()
    }
    if not (lost := [id_ for id_ in pins if pins[id_] not in (None, Listing(TargetRule.PINNED))]):
        return []
    former_id = lists.keep(connection, site, TargetRule.PINNED, reviewer.signature)
    return [
        f"The pin of question {id_} had a note or phrases, so the pins are kept as they were. To "
        f"get them back, undo any block and run `bot lists --site {site} --restore {former_id}`."
        for id_ in lost
    ]


def _apply(
    connection: Connection, site: str, change: Change, reviewer: Reviewer
) -> tuple[Listing | None, Listing | None]:
    """Returns the entry as it was, and as it is."""
    id_, name, entry = change.question_id, change.name, change.entry
    old = _on(lists.listings(connection, site, [id_], with_blocks=True)[id_], name)
    if change.takes_off:
        new = None
    elif entry:
        new = Listing(name, entry.triggers, entry.not_for, entry.note)
    else:
        new = old if old and old.name == name else Listing(name)
    if old != new and change.seen not in (None, _mark(old)):
        was = "taken off" if not old else old.name if old.name != name else "changed"
        raise Changed(f"Question {id_} was {was} since you opened this, so nothing was changed.")
    if old and (not new or old.name != name):
        lists.take_off(connection, site, id_, old.name)
    if new:
        lists.put(connection, site, id_, new, reviewer.signature)
    if any(one and one.name == TargetRule.BLOCKED for one in (old, new)):
        changed_targets.refresh(connection, site, [id_])
    return old, new


def _in_words(name: str, old: Listing | None, new: Listing | None) -> str:
    if old and new and old.name == new.name and old != new:
        return "edited"
    if name not in BUILT_IN:
        return f"{'on' if new else 'off'} the list “{name}”"
    return new.name if new else f"un{old.name}" if old else "neither pinned nor blocked"


def _objections(connection: Connection, site: str, unit: KnowledgeUnit) -> list[str]:
    """The site takes a closed question as an original, and an answer may yet come."""
    question, found = unit.question, []
    if told := fate(connection, site, question):
        if question.deleted_at:
            raise UserError(f"{told} It can't be a canonical, so nothing was changed.")
        found.append(f"{told} An open question makes a better original.")
    if not unit.answers and not is_meta(site):
        found.append(
            f"Question {question.id} has no stored answer. The site closes nothing as a duplicate "
            "of an unanswered question."
        )
    return found


def make_searchable(app: App, site: str, ids: Collection[int], reporter: Reporter) -> list[str]:
    """Only a question with a vector is suggested, and no daemon may be running to give it one.

    Returns sentences about those that could not be embedded.
    """
    with app.database.read() as connection:
        lacking = vectors.lacking_among(connection, site, app.encoding(site).key, ids)
    if not lacking:
        return []

    from bot.jobs.matching.embed import embed_now

    failed = defaultdict(list)
    with reporter.task(f"Indexing {counted(len(lacking), 'question')}", len(lacking)) as advance:
        for batch in chunked(lacking, _BATCH):
            for question, reason in embed_now(app, site, batch).items():
                failed[reason].append(question.id)
            advance(len(batch))
    return [
        f"Question {id_}{f' and {len(more):,} more' if more else ''} can't be suggested yet: {why}"
        for why, (id_, *more) in failed.items()
    ]
