"""The API's method for commenting."""

from dataclasses import dataclass

from bot.sandbox.api.call import Call, Page
from bot.sandbox.api.errors import ApiError, ErrorId, bad_parameter
from bot.sandbox.api.filters import Item
from bot.sandbox.markdown import render_links
from bot.sandbox.people import Person

_SHORTEST, _LONGEST = 15, 600
_REPUTATION = 50


@dataclass(frozen=True)
class Comment:
    site: str
    post_id: int
    by: Person
    body: str


class Comments:
    def __init__(self) -> None:
        self.received: list[Comment] = []

    def add(self, call: Call) -> Page:
        person = call.writer(_REPUTATION)
        post_id, body = call.ids[0], call.params.get("body", "").strip()
        if not call.site.has_post(post_id, call.now):
            raise ApiError(ErrorId.WRITE_FAILED, "There is no such post.")
        if not _SHORTEST <= len(body) <= _LONGEST:
            raise bad_parameter(f"body must have {_SHORTEST} to {_LONGEST} characters")
        comment_id = None
        if not call.is_true("preview"):
            comment_id = call.site.comment(post_id, call.now, render_links(body), person.name).id
            self.received.append(Comment(call.site.name, post_id, person, body))
        item: Item = {
            "owner": person.item(call.site.name),
            "edited": False,
            "score": 0,
            "creation_date": call.now,
            "post_id": post_id,
            "comment_id": comment_id,
            "body": render_links(body),
        }
        return Page("comment", [item])
