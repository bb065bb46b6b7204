"""The sandbox's users, and every credential that it accepts."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

from bot.sites import user_url

KEY = "sandbox-key(("
ACCESS_TOKEN = "sandbox-token))"
CLIENT_ID = 77
CLIENT_SECRET = "sandbox-secret(("
CHAT_EMAIL = "bot@sandbox.invalid"
CHAT_PASSWORD = "sandbox-password"
USER_ID = 4242
USER_NAME = "sandbox-bot"


@dataclass(frozen=True)
class Person:
    account_id: int
    name: str
    reputation: int
    is_moderator: bool = False
    # Where they have a profile. None means on every site.
    sites: tuple[str, ...] | None = None
    gold_tags: tuple[str, ...] = ()
    # Such as Famous Question, which gives no power.
    other_gold_badges: tuple[str, ...] = ()

    def closes_alone(self, tags: Collection[str]) -> bool:
        return self.is_moderator or any(tag in self.gold_tags for tag in tags)

    @property
    def user_id(self) -> int:
        """On a real site the two ids are unrelated, so a client must not mix them up."""
        return self.account_id + 1000

    def is_on(self, site: str) -> bool:
        return self.sites is None or site in self.sites

    def item(self, site: str) -> dict[str, object]:
        tags, others = len(self.gold_tags), len(self.other_gold_badges)
        return {
            "badge_counts": {"gold": tags + others, "silver": tags, "bronze": tags},
            "account_id": self.account_id,
            "user_id": self.user_id,
            "link": user_url(site, self.user_id),
            "display_name": self.name,
            "reputation": self.reputation,
            "user_type": "moderator" if self.is_moderator else "registered",
        }


@dataclass(frozen=True)
class Grant:
    person: Person
    may_write: bool
    is_another_apps: bool = False


MODERATOR = Person(1, "sandbox-moderator", 40_000, is_moderator=True)
CURATOR = Person(2, "sandbox-curator", 5000)
NEWCOMER = Person(3, "sandbox-newcomer", 1)
GOLD_HOLDER = Person(4, "sandbox-gold-holder", 20_000, gold_tags=("apt",))


class People:
    def __init__(self) -> None:
        self.everyone = [MODERATOR, CURATOR, NEWCOMER, GOLD_HOLDER]
        self.grants = {ACCESS_TOKEN: Grant(Person(USER_ID - 1000, USER_NAME, 100), True)}

    def issue_token(self, grant: Grant) -> str:
        token = f"{secrets.token_urlsafe(16)}))"
        self.grants[token] = grant
        return token

    def revoke(self, person: Person) -> None:
        self.grants = {token: one for token, one in self.grants.items() if one.person != person}
