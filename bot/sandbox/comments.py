"""The API's method for commenting. A comment is acknowledged, not kept."""

from itertools import count

from bot.sandbox.call import Call, Page
from bot.sandbox.credentials import USER_ID, USER_NAME
from bot.sandbox.errors import ApiError, ErrorId, bad_parameter
from bot.sandbox.filters import Item
from bot.sandbox.items import user_item
from bot.sandbox.markdown import render_links

_SHORTEST, _LONGEST = 15, 600


class Comments:
    def __init__(self) -> None:
        self._ids = count(1)

    def add(self, call: Call) -> Page:
        post_id, body = call.ids[0], call.params.get("body", "").strip()
        if not call.site.has_post(post_id, call.now):
            raise ApiError(ErrorId.WRITE_FAILED, "There is no such post.")
        if not _SHORTEST <= len(body) <= _LONGEST:
            raise bad_parameter(f"body must have {_SHORTEST} to {_LONGEST} characters")
        item: Item = {
            "owner": user_item(call.site, USER_ID, USER_NAME),
            "edited": False,
            "score": 0,
            "creation_date": call.now,
            "post_id": post_id,
            "comment_id": None if call.is_true("preview") else next(self._ids),
            "body": render_links(body),
        }
        return Page("comment", [item])
