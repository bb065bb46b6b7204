"""Lists, pins and blocks. A list's name goes in the query, since it may hold a slash."""

from typing import Annotated, Self

from flask import Blueprint
from pydantic import BeforeValidator, Field

from bot import domain
from bot.domain import TargetRule
from bot.services.canonicals import entries, lists
from bot.services.canonicals.entries import Canonical, Change, Ranking, change_entries
from bot.services.canonicals.lists import ListFormat
from bot.services.questions import stored_or_fetched
from bot.web.api.shapes import ID, Paged, Paging, Post, Shape
from bot.web.context import app, reviewer

routes = Blueprint("canonicals", __name__)

_LISTS = "/sites/<site>/lists"
_ENTRY = f"{_LISTS}/entries/<{ID}:question_id>"
_RULE = f"/sites/<site>/rules/<{ID}:question_id>"
_Seconds = Annotated[int, BeforeValidator(int)]


class CanonicalList(Shape):
    name: str
    source: str
    imported_by: str
    imported_at: _Seconds
    questions: int
    with_triggers: int
    waiting: int = Field(description="How many of its questions are still to be fetched.")
    missing: int = Field(description="How many of them the site does not show.")


class NewEntry(Shape):
    triggers: list[str] = Field(default=[], description="Each brings it into the shortlist.")
    not_for: list[str] = Field(default=[], description="Each keeps it from being likely.")
    note: str = Field(default="", description="Plain text, for reviewers.")


class ListEntry(Shape):
    id: int
    triggers: list[str]
    not_for: list[str]
    note: str
    question: Post | None = Field(description="Null unless it is stored and on the site.")

    @classmethod
    def of(cls, site: str, row: Canonical, name: str) -> Self:
        (said,) = (one for one in row.listings if one.name == name)
        shown = row.question and not row.question.deleted_at and Post.of(site, row.question)
        return cls(
            id=row.id,
            question=shown or None,
            **{k: getattr(said, k) for k in NewEntry.model_fields},
        )


class EntryChanged(Shape):
    done: str = Field(description="A sentence.")
    warnings: list[str] = Field(description="Such as that the question has no answer.")


class Ruled(Post):
    rule: TargetRule | None


class Original(Ruled):
    closures: int = Field(description="How many questions were closed against it.")
    suggested: int = Field(description="How many questions have it as their best target.")
    rejected: int = Field(description="How often it was judged related or wrong.")


class OriginalsQuery(Paging):
    by: str = Field(default=Ranking.CLOSURES, pattern=f"^({'|'.join(Ranking)})$")


class RuleSet(Ruled):
    warnings: list[str] = Field(description="Such as that a pinned question has no answer.")


class NewRule(Shape):
    rule: TargetRule


class Named(Shape):
    name: str = Field(min_length=1, description="A list's name.")


class EntriesQuery(Named, Paging):
    pass


class ExportQuery(Shape):
    name: str = Field(default="", description="Without it, every list is exported.")
    format: str = Field(default="json", pattern="^(json|text)$")


class ListFile(Shape):
    content: str = Field(description="In any format that `bot lists` reads.")


class NewLists(ListFile):
    name: str | None = Field(default=None, description="Puts everything into this one list.")
    source: str = Field(
        default="canonical",
        description="The file's name, which a list that has no other takes. It is never fetched.",
    )


class Imported(Shape):
    lists: list[CanonicalList]
    replaced: list[str]
    foreign: int = Field(description="How many links to other sites were left out.")
    former_id: int | None = Field(description="Restores what was replaced, if that differed.")


class Removed(Shape):
    removed: list[str]
    former_id: int | None = Field(description="Restores what was removed.")


class Restoring(Shape):
    former_id: int


class Former(Shape):
    former_id: int = Field(validation_alias="id")
    name: str = Field(description="Of the first list.")
    lists: int
    questions: int
    taken_by: str
    taken_at: _Seconds


class FormerLists(Shape):
    items: list[Former]


@routes.get(_LISTS)
def list_lists(site: str, query: Paging) -> Paged[CanonicalList]:
    """The site's lists of canonical questions. Its pins are the list `pinned`."""
    found = lists.lists_page(app(), reviewer(), site, query.page)
    items = [CanonicalList.model_validate(one) for one in found.lists]
    return Paged[CanonicalList](items=items, page=query.page, has_more=found.has_more)


@routes.post(_LISTS)
def import_lists(site: str, body: NewLists) -> Imported:
    """Imports lists. Each replaces any other of its name, but `pinned` only adds pins."""
    done = lists.import_lists(
        app(), reviewer(), site, body.content.encode(), body.source, body.name
    )
    return Imported.model_validate(done)


@routes.delete(_LISTS)
def remove_lists(site: str, query: Named) -> Removed:
    """Removes a list. Its questions stay stored."""
    gone = lists.remove_lists(app(), reviewer(), site, [query.name])
    return Removed(removed=gone.names, former_id=gone.former_id)


@routes.get(f"{_LISTS}/former")
def former_lists(site: str) -> FormerLists:
    """What each of the latest removals and imports took away."""
    return FormerLists.model_validate({"items": lists.former_lists(app(), reviewer(), site)})


@routes.post(f"{_LISTS}/restore")
def restore_lists(site: str, body: Restoring) -> Imported:
    """Brings back what a removal or an import took away. Each replaces any other of its name."""
    return Imported.model_validate(lists.restore_lists(app(), reviewer(), site, body.former_id))


@routes.get(f"{_LISTS}/entries")
def list_entries(site: str, query: EntriesQuery) -> Paged[ListEntry]:
    """The questions on one list."""
    found = entries.on_list(app(), reviewer(), site, query.name, query.page)
    items = [ListEntry.of(site, row, query.name) for row in found.rows]
    return Paged[ListEntry](items=items, page=query.page, has_more=found.has_more)


@routes.put(_ENTRY)
def put_entry(site: str, question_id: int, query: Named, body: NewEntry) -> EntryChanged:
    """Puts a question on a list, in place of any entry that it has there."""
    id_ = stored_or_fetched(app(), reviewer(), site, str(question_id)).id
    entry = domain.ListEntry(id_, tuple(body.triggers), tuple(body.not_for), body.note)
    return _changed(site, Change(id_, query.name, entry=entry))


@routes.delete(_ENTRY)
def remove_entry(site: str, question_id: int, query: Named) -> EntryChanged:
    """Takes a question off a list."""
    row = entries.canonical(app(), reviewer(), site, question_id)
    if query.name not in (one.name for one in row.listings):
        return EntryChanged(done=f"Question {question_id} was not on that list.", warnings=[])
    return _changed(site, Change(question_id, query.name, takes_off=True))


@routes.get(f"{_LISTS}/export")
def export_lists(site: str, query: ExportQuery) -> ListFile:
    """Lists as a file that can be imported again."""
    names, format_ = [query.name] if query.name else [], ListFormat(query.format)
    return ListFile(content=lists.export_lists(app(), reviewer(), site, names, format_))


@routes.get("/sites/<site>/originals")
def list_originals(site: str, query: OriginalsQuery) -> Paged[Original]:
    """The questions that were most often closed against, suggested or rejected."""
    found = entries.ranked(app(), reviewer(), site, Ranking(query.by), query.page)
    items = [
        Original.of(
            site, row.question, rule=row.rule, **{by.value: row.counts[by] for by in Ranking}
        )
        for row in found.rows
        if row.question
    ]
    return Paged[Original](items=items, page=query.page, has_more=found.has_more)


@routes.get("/sites/<site>/rules")
def list_rules(site: str, query: Paging) -> Paged[Ruled]:
    """The pinned and blocked questions."""
    found = entries.pinned_and_blocked(app(), reviewer(), site)
    ruled = [Ruled.of(site, question, rule=rule) for question, rule in found.items()]
    return Paged[Ruled].cut_from(ruled, query)


@routes.put(_RULE)
def set_rule(site: str, question_id: int, body: NewRule) -> RuleSet:
    """Pins or blocks a question."""
    return _ruled(site, question_id, body.rule)


@routes.delete(_RULE)
def clear_rule(site: str, question_id: int) -> RuleSet:
    """Undoes a pin or a block."""
    return _ruled(site, question_id, None)


def _ruled(site: str, question_id: int, rule: TargetRule | None) -> RuleSet:
    question = stored_or_fetched(app(), reviewer(), site, str(question_id))
    warnings = _changed(site, Change.to_rule(question.id, rule)).warnings
    return RuleSet.of(site, question, rule=rule, warnings=warnings)


def _changed(site: str, change: Change) -> EntryChanged:
    done = change_entries(app(), reviewer(), site, [change])
    return EntryChanged(done=done.sentences[0], warnings=done.warnings)
