"""The person at the pages, and which sites they may review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.config import SignInSettings
from bot.stackexchange.personal import Profile


@dataclass(frozen=True)
class Reviewer:
    key: str
    name: str
    sites: tuple[str, ...]
    moderates: tuple[str, ...] = ()
    # Only if they granted write access.
    token: str | None = field(default=None, repr=False)

    @property
    def signature(self) -> str:
        return signature(self.key, self.name)


def signature(key: str, name: str) -> str:
    """Display names are not unique."""
    return name if name == key else f"{name} ({key})"


def operator(sites: Sequence[str]) -> Reviewer:
    return Reviewer("operator", "operator", tuple(sites))


def admit(
    rules: SignInSettings, sites: Sequence[str], profiles: Mapping[str, Profile], token: str | None
) -> Reviewer | None:
    """Moderator status and reputation hold for one site; a listed account holds for all."""

    def qualifies(profile: Profile | None) -> bool:
        return profile is not None and (
            (rules.moderators and profile.is_moderator)
            or (rules.reputation is not None and profile.reputation >= rules.reputation)
        )

    if not profiles:
        return None
    account = next(iter(profiles.values()))
    is_listed = account.account_id in rules.accounts
    permitted = tuple(site for site in sites if is_listed or qualifies(profiles.get(site)))
    if not permitted:
        return None
    moderates = tuple(site for site, profile in profiles.items() if profile.is_moderator)
    token = token if rules.writing else None
    return Reviewer(f"account {account.account_id}", account.name, permitted, moderates, token)
