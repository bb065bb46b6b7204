"""Lists of canonical questions. A list's name goes in the query, since it may hold a slash."""

from typing import Annotated

from flask import Blueprint
from pydantic import BeforeValidator, Field

from bot.services.canonicals import lists
from bot.services.canonicals.lists import ListFormat
from bot.web.api.shapes import Paged, Paging, Post, Shape
from bot.web.context import app, reviewer

routes = Blueprint("lists", __name__)

_LISTS = "/sites/<site>/lists"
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


class ListEntry(Shape):
    id: int
    triggers: list[str]
    question: Post | None = Field(description="Null unless it is stored and on the site.")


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
    """The site's lists of canonical questions."""
    found = lists.lists_page(app(), reviewer(), site, query.page)
    items = [CanonicalList.model_validate(one) for one in found.lists]
    return Paged[CanonicalList](items=items, page=query.page, has_more=found.has_more)


@routes.post(_LISTS)
def import_lists(site: str, body: NewLists) -> Imported:
    """Imports lists. Each replaces any other of its name."""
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
    found = lists.list_page(app(), reviewer(), site, query.name, query.page)
    items = [
        ListEntry(
            id=one.id,
            triggers=list(one.triggers),
            question=Post.of(site, one.question) if one.question else None,
        )
        for one in found.entries
    ]
    return Paged[ListEntry](items=items, page=query.page, has_more=found.has_more)


@routes.get(f"{_LISTS}/export")
def export_lists(site: str, query: ExportQuery) -> ListFile:
    """Lists as a file that can be imported again."""
    names, format_ = [query.name] if query.name else [], ListFormat(query.format)
    return ListFile(content=lists.export_lists(app(), reviewer(), site, names, format_))
