"""What is asked of the API in one person's name, with their token."""

import html
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bot.config import ApiSettings
from bot.errors import UserError
from bot.stackexchange.filters import Filters
from bot.stackexchange.items import Item
from bot.stackexchange.throttle import Memory, Throttle
from bot.stackexchange.transport import Transport

COMMENT_LENGTHS = range(15, 601)
# Someone is waiting for the page.
PATIENCE_SECONDS = 3
_OPTIONS_FILTER = {"base": "default", "include": "flag_option.is_retraction"}


@dataclass(frozen=True)
class Profile:
    """A person on one site."""

    account_id: int
    name: str
    reputation: int
    is_moderator: bool


class PersonalApi:
    def __init__(self, settings: ApiSettings, memory: Memory, token: str) -> None:
        throttle = Throttle(memory, settings.url, True, PATIENCE_SECONDS, for_token=True)
        self._transport = Transport(settings, throttle, token)
        self._filters = Filters(settings.url, memory, self._transport)

    def profile(self, site: str) -> Profile | None:
        for user in self._transport.get("/me", {"site": site}).body["items"]:
            name, is_moderator = (
                html.unescape(user["display_name"]),
                user["user_type"] == "moderator",
            )
            return Profile(user["account_id"], name, user["reputation"], is_moderator)
        return None

    def duplicate_option(self, site: str, question_id: int) -> int:
        """Its id differs by question and person, and its title by language."""
        params = {"site": site, "filter": self._filters.get(_OPTIONS_FILTER)}
        reply = self._transport.get("/questions/{id}/flags/options", params, [question_id])
        found = list(_duplicate_options(reply.body["items"]))
        # Sending one of those again would withdraw the earlier flag.
        if any(already_flagged for _, already_flagged in found):
            raise UserError("You have already flagged this question, or voted to close it.")
        if not found:
            raise UserError(
                "The site offers you no duplicate flag here. The question may be closed or locked, "
                "or you may have no flags left today."
            )
        return found[0][0]

    def flag(self, site: str, question_id: int, option_id: int, target_id: int) -> None:
        form = {"site": site, "option_id": option_id, "question_id": target_id}
        self._transport.post("/questions/{id}/flags/add", form, [question_id])

    def comment(self, site: str, question_id: int, text: str) -> None:
        form = {"site": site, "body": text}
        self._transport.post("/posts/{id}/comments/add", form, [question_id])


def _duplicate_options(
    options: Iterable[Item], under_flagged: bool = False
) -> Iterator[tuple[int, bool]]:
    """Each one's id, and whether it or a heading above it is already flagged."""
    for option in options:
        flagged = under_flagged or bool(option.get("has_flagged") or option.get("is_retraction"))
        if option.get("requires_question_id") and "option_id" in option:
            yield option["option_id"], flagged
        yield from _duplicate_options(option.get("sub_options", ()), flagged)
