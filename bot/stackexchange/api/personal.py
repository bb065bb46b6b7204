"""What is asked of the API in one person's name, with their token."""

import html
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bot.config import ApiSettings
from bot.errors import UserError
from bot.stackexchange.api.items import Item
from bot.stackexchange.api.throttle import (
    AccessTokenRefused,
    ApiError,
    ApiUnavailable,
    KeyRefused,
    KeyValues,
    Throttle,
)
from bot.stackexchange.api.transport import Transport

COMMENT_LENGTHS = range(15, 601)
# Someone is waiting for the page.
PATIENCE_SECONDS = 3
_GOLD_IN_A_TAG, _MOST_PAGES_OF_BADGES = ("gold", "tag_based"), 10
_OPTIONS_FILTER = {"base": "default", "include": "flag_option.is_retraction"}


@dataclass(frozen=True)
class Profile:
    """A person on one site."""

    account_id: int
    name: str
    reputation: int
    is_moderator: bool
    # In these tags they hold the gold badge, and so close duplicates alone.
    gold_tags: Sequence[str] = ()
    # Earlier releases didn't store it.
    user_id: int | None = None


@dataclass(frozen=True)
class Flagged:
    site_time: int
    # Set if the reply shows the question closed.
    closed_at: int | None


class PersonalApi:
    def __init__(self, settings: ApiSettings, store: KeyValues, token: str) -> None:
        throttle = Throttle(store, settings.url, True, PATIENCE_SECONDS, token=token)
        self._transport = Transport(settings, throttle, token)

    def profile(self, site: str, user_id: int | None = None) -> Profile | None:
        """That of the token's owner, or else anyone's. With a `user_id` it needs no token."""
        route, ids = ("/users/{ids}", [user_id]) if user_id else ("/me", [])
        try:
            users = self._transport.get(route, {"site": site}, ids).body["items"]
        except (ApiUnavailable, KeyRefused, AccessTokenRefused):
            raise
        except ApiError:  # A stored site may have closed down, which must not keep anyone out.
            return None
        for user in users:
            has_gold = user.get("badge_counts", {}).get("gold")
            return Profile(
                account_id=user["account_id"],
                name=html.unescape(user["display_name"]),
                reputation=user["reputation"],
                is_moderator=user["user_type"] == "moderator",
                gold_tags=self._gold_tags(site, route, ids) if has_gold else [],
                user_id=user["user_id"],
            )
        return None

    def _gold_tags(self, site: str, user_route: str, ids: Sequence[int]) -> list[str]:
        # By rank, gold is the least. No bound can ask for a rank and a type together.
        params = {"site": site, "sort": "rank", "max": "gold", "pagesize": 100}
        badges: list[Item] = []
        for page in range(1, _MOST_PAGES_OF_BADGES + 1):
            reply = self._transport.get(f"{user_route}/badges", params | {"page": page}, ids).body
            badges += reply["items"]
            if not reply.get("has_more"):
                break
        of_tags = (one for one in badges if (one["rank"], one["badge_type"]) == _GOLD_IN_A_TAG)
        return sorted({html.unescape(one["name"]) for one in of_tags})

    def duplicate_option(self, site: str, question_id: int) -> int:
        """Its id differs by question and person, and its title by language."""
        params = {"site": site, "filter": self._transport.filter(_OPTIONS_FILTER)}
        reply = self._transport.get("/questions/{id}/flags/options", params, [question_id])
        return choose_duplicate_option(reply.body["items"])

    def flag(self, site: str, question_id: int, option_id: int, target_id: int) -> Flagged:
        form = {"site": site, "option_id": option_id, "question_id": target_id}
        reply = self._transport.post("/questions/{id}/flags/add", form, [question_id])
        question: Item = next(iter(reply.body["items"]), {})
        return Flagged(reply.site_time, question.get("closed_date"))

    def comment(self, site: str, question_id: int, text: str) -> None:
        form = {"site": site, "body": text}
        self._transport.post("/posts/{id}/comments/add", form, [question_id])


def choose_duplicate_option(options: Iterable[Item]) -> int:
    offered = list(_every_option(options))
    free = [one for one, _ in offered if one.get("requires_question_id") and "option_id" in one]
    # A second flag would withdraw the first, which may be on a target that is filled in. Such an
    # option need not name its `question`, so only a flag in the person's own words is ruled out.
    if any(
        flagged and "option_id" in one and (one in free or not one.get("requires_comment"))
        for one, flagged in offered
    ):
        raise UserError("You have already flagged this question, or voted to close it.")
    if not free:
        raise UserError(
            "The site offers you no duplicate flag here. The question may be closed or locked, "
            "or you may have no flags left today."
        )
    return int(free[0]["option_id"])


def _every_option(
    options: Iterable[Item], under_flagged: bool = False
) -> Iterator[tuple[Item, bool]]:
    """Each with whether it or a heading above it is already flagged."""
    for option in options:
        flagged = under_flagged or bool(option.get("has_flagged") or option.get("is_retraction"))
        yield option, flagged
        yield from _every_option(option.get("sub_options", ()), flagged)
