"""Curators' lists of canonical questions: importing, exporting and removing them whole."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import starmap
from pathlib import PurePosixPath

from more_itertools import chunked
from sqlalchemy import Connection

from bot.app import App
from bot.domain import CanonicalList, ListEntry, Question, TargetRule
from bot.errors import UserError
from bot.jobs.importing import list_files
from bot.jobs.importing.list_files import LARGEST_FILE, Entry, ListFile
from bot.matching.search.terms import telling_words
from bot.services.accounts.reviewers import Reviewer
from bot.services.canonicals.entries import check_room, follow_phrases
from bot.services.errors import NotFound
from bot.sites import site_host
from bot.stackexchange.api.site_api import PAGE_SIZE
from bot.stackexchange.api.throttle import ApiError
from bot.store.content import lists, posts, to_fetch
from bot.store.content.lists import Former as Former
from bot.store.content.lists import Summary as Summary
from bot.wording import counted

_PAGE_SIZE = 100
# Each hundred costs a request, while the person waits.
_MOST_UNKNOWN_ANSWERS = 500
# So many titles are enough to tell which site a list is from.
_ENOUGH_TITLES = 5
_SAID = ("triggers", "not_for", "note")


class ListFormat(StrEnum):
    JSON = "json"
    TEXT = "text"


_WRITERS = {ListFormat.JSON: list_files.as_json, ListFormat.TEXT: list_files.as_lines}


@dataclass(frozen=True)
class Imported:
    lists: list[Summary]
    replaced: list[str]
    # How many of a page's links lead to posts on other sites, and were left out.
    foreign: int
    # Under this id the replaced lists can be restored, unless they were the same.
    former_id: int | None
    # How many entries kept a note or phrases that the file lacks.
    kept: int = 0
    adds_pins: bool = False

    def in_words(self, verb: str = "Imported") -> str:
        def named(names: list[str]) -> str:
            return f"the list “{names[0]}”" if len(names) == 1 else counted(len(names), "list")

        said = f"{verb} {named([one.name for one in self.lists])}"
        if self.replaced:
            earlier = "the earlier one" if len(self.lists) == 1 else named(self.replaced)
            said += f", in place of {earlier}"
        left_out = (
            f" Links to other sites were left out ({self.foreign:,})." if self.foreign else ""
        )
        kept = f" Notes or phrases that it lacks were kept for {counted(self.kept, 'question')}."
        pins = " No question was unpinned." if self.adds_pins else ""
        return f"{said}.{left_out}{kept if self.kept else ''}{pins}"


@dataclass(frozen=True)
class Removed:
    names: list[str]
    former_id: int | None


@dataclass(frozen=True)
class ListsPage:
    lists: list[Summary]
    has_more: bool


def import_lists(
    app: App, reviewer: Reviewer, site: str, content: bytes, source: str, name: str | None = None
) -> Imported:
    """`content` is in any of the formats, and `source` is its file's name. It is never fetched.

    With a `name`, everything goes into that one list. Each list replaces any other of its name,
    but pins are only added. The daemon fetches and embeds the questions that are not stored.
    """
    reviewer.require(site)
    return save_lists(app, reviewer, site, read_lists(site, content, source, name), source, name)


def read_lists(site: str, content: bytes, source: str, name: str | None) -> ListFile:
    return list_files.read_lists(site, content, source, name or name_from(source))


def name_from(source: str) -> str:
    """`python` for python.json, and `example.org/canon` for that address."""
    _, is_address, rest = source.partition("://")
    name = rest.partition("?")[0].strip("/") if is_address else PurePosixPath(source).stem
    return name[-60:].strip() or "canonical"


def save_lists(
    app: App, reviewer: Reviewer, site: str, file: ListFile, source: str, name: str | None = None
) -> Imported:
    """The second half of `import_lists`, for a file that has been read."""
    reviewer.require(site)
    _check_titles(app, site, file, source)
    question_of = _questions_of_answers(app, site, file)
    named: dict[str, dict[int, list[Entry]]] = {}
    for own_name, entries in file.lists.items():
        held = named.setdefault(list_files.list_name(name or own_name), {})
        for entry in entries:
            held.setdefault(question_of.get(entry.post_id, entry.post_id), []).append(entry)
    if TargetRule.BLOCKED in named:
        raise UserError("The list “blocked” is built in, and can't be imported. Give another name.")
    found = [
        CanonicalList(key, tuple(starmap(list_files.merged, held.items())))
        for key, held in named.items()
    ]
    with app.database.read() as connection:
        stored = {one.name: one.entries for one in lists.load(connection, site, named)}
    filled = _keeping_what_was_said(found, stored)
    new = [_with_pins(one, stored.get(TargetRule.PINNED, ())) for one in filled]
    about = list_files.source_name(source), reviewer.signature
    done = _put(app, site, new, lambda to: lists.save(to, site, new, *about), file.foreign)
    return replace(
        done,
        replaced=[one for one in done.replaced if one != TargetRule.PINNED],
        kept=len({one.question_id for one in _entries(filled) - _entries(found)}),
        adds_pins=TargetRule.PINNED in stored,
    )


def former_lists(app: App, reviewer: Reviewer, site: str) -> list[Former]:
    """What the latest removals and imports took away."""
    reviewer.require(site)
    with app.database.read() as connection:
        return lists.former(connection, site)


def restore_lists(app: App, reviewer: Reviewer, site: str, former_id: int) -> Imported:
    """It replaces any lists of the same names, which can be restored in turn."""
    reviewer.require(site)
    with app.database.read() as connection:
        found = lists.load_former(connection, site, former_id)
    if not found:
        raise NotFound(
            f"{site} has no earlier lists numbered {former_id}. They may be back already."
        )
    return _put(app, site, found, lambda to: lists.restore(to, site, former_id, reviewer.signature))


def site_lists(
    app: App, reviewer: Reviewer, site: str, names: Collection[str] = ()
) -> list[Summary]:
    """Those that are named, or all."""
    reviewer.require(site)
    with app.database.read() as connection:
        return lists.summaries(connection, site, _chosen(connection, site, names))


def lists_page(app: App, reviewer: Reviewer, site: str, page: int = 1) -> ListsPage:
    reviewer.require(site)
    with app.database.read() as connection:
        names = list(lists.sources(connection, site))[(page - 1) * _PAGE_SIZE :]
        shown = lists.summaries(connection, site, names[:_PAGE_SIZE])
    return ListsPage(shown, len(names) > _PAGE_SIZE)


def export_lists(
    app: App,
    reviewer: Reviewer,
    site: str,
    names: Collection[str] = (),
    format_: ListFormat = ListFormat.JSON,
) -> str:
    """Those that are named, or all. Importing the result gives the same lists."""
    reviewer.require(site)
    with app.database.read() as connection:
        found = lists.load(connection, site, _chosen(connection, site, names))
        ids = {entry.question_id for entry in _entries(found)}
        titles = {id_: one.title for id_, one in _on_the_site(connection, site, ids).items()}
    text = _WRITERS[format_](site, found, titles)
    return text if _fits(text) else _WRITERS[format_](site, found, {})


def remove_lists(
    app: App, reviewer: Reviewer, site: str, names: Sequence[str], or_sources: bool = False
) -> Removed:
    """Their questions stay stored.

    With `or_sources`, what is no list's name may be the source of several. That is unfit for a
    request that may be sent twice, since a list can have the same name as its source.
    """
    reviewer.require(site)
    with app.database.write() as connection:
        chosen = _chosen(connection, site, names, or_sources) if names else []
        before = lists.load(connection, site, chosen)
        former_id = lists.remove(connection, site, chosen, reviewer.signature)
    follow_phrases(app, site, _entries(before), set())
    return Removed(chosen, former_id)


def _keeping_what_was_said(
    found: Sequence[CanonicalList], stored: Mapping[str, Sequence[ListEntry]]
) -> list[CanonicalList]:
    """A wiki's page can hold no note, so importing it again must not wipe those that were typed.

    Only a file that has notes replaces the notes, and so for each kind of phrase.
    """
    given = _entries(found)
    lacking = [key for key in _SAID if not any(getattr(one, key) for one in given)]
    earlier = {(name, one.question_id): one for name, some in stored.items() for one in some}

    def filled(name: str, entry: ListEntry) -> ListEntry:
        old = earlier.get((name, entry.question_id))
        return replace(entry, **{key: getattr(old, key) for key in lacking}) if old else entry

    return [replace(one, entries=tuple(filled(one.name, e) for e in one.entries)) for one in found]


def _with_pins(new: CanonicalList, pins: Sequence[ListEntry]) -> CanonicalList:
    """Pins are made one at a time, so an export of last week must not take away the newer ones."""
    if new.name != TargetRule.PINNED:
        return new
    together = {one.question_id: one for one in (*pins, *new.entries)}
    return replace(new, entries=tuple(together.values()))


def _put(
    app: App,
    site: str,
    new: Sequence[CanonicalList],
    store: Callable[[Connection], int | None],
    foreign: int = 0,
) -> Imported:
    names = {one.name for one in new}
    ids = {entry.question_id for entry in _entries(new)}
    with app.database.read() as connection:
        lacking = ids - posts.by_id(connection, site, ids).keys()
        stored = lists.load(connection, site, lists.sources(connection, site))
    before = [one for one in stored if one.name in names]
    together = [*(one for one in stored if one.name not in names), *new]
    # So that the site's export can always be imported.
    if not all(_fits(write(site, together, {})) for write in _WRITERS.values()):
        raise UserError(
            f"{site}'s lists would be over {LARGEST_FILE / 1e6:g} MB. Remove some first."
        )
    pins = {one.question_id for one in _entries(new, TargetRule.PINNED)}
    with app.database.write() as connection:
        rules = lists.rules(connection, site)
        if blocked := [id_ for id_ in pins if rules.get(id_) is TargetRule.BLOCKED]:
            raise UserError(f"Question {blocked[0]} is blocked. Unblock it, or leave out its pin.")
        former_id = store(connection)
        check_room(connection, site, names)
        to_fetch.add(connection, site, dict.fromkeys(lacking, to_fetch.LISTED))
    follow_phrases(app, site, _entries(before), _entries(new))
    replaced = [one.name for one in before]
    with app.database.read() as connection:
        return Imported(lists.summaries(connection, site, names), replaced, foreign, former_id)


def _entries(some: Sequence[CanonicalList], name: str | None = None) -> set[ListEntry]:
    return {entry for one in some if name in (None, one.name) for entry in one.entries}


def _fits(text: str) -> bool:
    return len(text.encode()) <= LARGEST_FILE


def _check_titles(app: App, site: str, file: ListFile, source: str) -> None:
    """Other programs' JSON names no site, but its titles show whether its ids are this one's."""
    every = (entry for entries in file.lists.values() for entry in entries)
    given = {one.post_id: one.title for one in every if telling_words(one.title)}
    ids = list(given)[:PAGE_SIZE]
    with app.database.read() as connection:
        real = {id_: one.title for id_, one in posts.by_id(connection, site, ids).items()}
    if len(real) < min(len(ids), _ENOUGH_TITLES):
        with suppress(ApiError):  # A list may be imported while the API is away.
            real |= {one.question.id: one.question.title for one in app.api.by_id(site, ids).units}
            if not real and len(ids) >= _ENOUGH_TITLES:
                raise UserError(
                    f"{source} seems to be from another site: {site_host(site)} has none of its "
                    f"first {counted(len(ids), 'question')}. Check the site."
                )
    # A title may have been edited since, but seldom in every word.
    differing = [i for i in real if {*telling_words(real[i])}.isdisjoint(telling_words(given[i]))]
    if len(differing) > len(real) / 2:
        id_ = differing[0]
        raise UserError(
            f"{source} seems to be from another site: it calls question {id_} “{given[id_]}”, but "
            f"on {site_host(site)} that is “{real[id_]}”. Check the site, or take the titles out."
        )


def _chosen(
    connection: Connection, site: str, given: Collection[str], or_sources: bool = False
) -> list[str]:
    """With none given, all are chosen."""
    sources = lists.sources(connection, site)
    chosen = [] if given else list(sources)
    # A file may have added to the pins, but they are not the file's.
    imported = {name: one for name, one in sources.items() if name != TargetRule.PINNED}
    for text in map(list_files.source_name, given):
        from_it = [name for name, source in imported.items() if or_sources and source == text]
        if not (found := [text] if text in sources else from_it):
            raise NotFound(f"{site} has no list named “{text}”.")
        chosen += found
    return list(dict.fromkeys(chosen))


def _on_the_site(connection: Connection, site: str, ids: Collection[int]) -> dict[int, Question]:
    return {i: one for i, one in posts.by_id(connection, site, ids).items() if not one.deleted_at}


def _questions_of_answers(app: App, site: str, file: ListFile) -> dict[int, int]:
    """The site is asked about the answers that are not stored."""
    ids = {one.post_id for entries in file.lists.values() for one in entries if one.may_be_answer}
    with app.database.read() as connection:
        found = {id_: of for id_ in ids if (of := posts.question_of(connection, site, id_))}
    if len(unknown := sorted(ids - found.keys())) > _MOST_UNKNOWN_ANSWERS:
        raise UserError(
            f"The list has over {_MOST_UNKNOWN_ANSWERS} links to answers that are not stored. "
            "Split it, or link to their questions."
        )
    for batch in chunked(unknown, PAGE_SIZE):
        found |= app.api.questions_of(site, batch)
    return found
