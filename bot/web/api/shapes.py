"""The shapes of JSON that several routes share."""

from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from bot.domain import Question
from bot.sites import question_url, user_url
from bot.web.context import LAST_PAGE

LARGEST_ID = 999_999_999
ID = f"int(min=1, max={LARGEST_ID})"  # For a path.
PAGE_SIZE = 25

T = TypeVar("T")


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True)


class Paging(Shape):
    page: int = Field(default=1, ge=1, le=LAST_PAGE)


class Paged(Shape, Generic[T]):
    items: list[T]
    page: int
    has_more: bool

    @classmethod
    def cut_from(cls, everything: Sequence[T], paging: Paging) -> Self:
        end = paging.page * PAGE_SIZE
        items = list(everything[end - PAGE_SIZE : end])
        return cls(items=items, page=paging.page, has_more=len(everything) > end)


class Post(Shape):
    """A question, with what its licence asks you to show beside its title."""

    id: int
    url: str
    title: str = Field(description="Plain text.")
    tags: list[str]
    created_at: int
    closed: bool
    author: str | None
    author_url: str | None
    license: str

    @classmethod
    def of(cls, site: str, question: Question, **more: Any) -> Self:
        author_id = max(question.author_id or 0, 0)
        return cls(
            id=question.id,
            url=question_url(site, question.id),
            title=question.title,
            tags=list(question.tags),
            created_at=question.created_at,
            closed=question.closed_at is not None,
            author=question.author,
            author_url=user_url(site, author_id) if author_id else None,
            license=question.license or "CC BY-SA",
            **more,
        )
