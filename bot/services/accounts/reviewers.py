"""The person who acts, and which sites they may review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.app import App
from bot.config import Settings
from bot.services.errors import UnknownSite
from bot.services.sites import require_stored, stored_sites
from bot.stackexchange.api.personal import Profile


@dataclass(frozen=True)
class Reviewer:
    key: str
    name: str
    sites: tuple[str, ...]
    moderates: tuple[str, ...] = ()
    # The one from Stack Exchange, only if they granted write access.
    access_token: str | None = field(default=None, repr=False)
    is_operator: bool = False
    # Each site and tag in which they hold the gold badge.
    gold_tags: tuple[tuple[str, str], ...] = ()
    # By site. They are what admitted a person who signed in.
    profiles: Mapping[str, Profile] = field(default_factory=dict, compare=False)

    @property
    def signature(self) -> str:
        return signature(self.key, self.name)

    @property
    def closable_alone(self) -> tuple[tuple[str, str | None], ...]:
        """The sites and tags of `closes_alone`, as a view of the queue takes them."""
        return (*self.gold_tags, *((site, None) for site in self.moderates))

    def closes_alone(self, site: str, tags: Sequence[str]) -> bool:
        """Whether their one vote should close such a question as a duplicate.

        The site may not count a tag that an edit added, and the bot doesn't know which those are.
        """
        return site in self.moderates or any((site, tag) in self.gold_tags for tag in tags)

    def require(self, *sites: str) -> None:
        if not set(sites) <= set(self.sites):
            raise UnknownSite("No such site is stored, or you may not review it.")


def signature(key: str, name: str) -> str:
    """Display names are not unique."""
    return name if name == key else f"{name} ({key})"


def operator(app: App, site: str | None = None, name: str = "operator") -> Reviewer:
    """Whoever runs the bot may review every stored site. A `site` that is given must be stored."""
    if site:
        require_stored(app, site)
    return Reviewer(name, name, stored_sites(app), is_operator=True)


def admit(
    settings: Settings, sites: Sequence[str], profiles: Mapping[str, Profile], token: str | None
) -> Reviewer | None:
    """Moderator status, badges and reputation hold for one site. A listed account needs none."""

    def qualifies(site: str) -> bool:
        rules, profile = settings.for_site(site).sign_in, profiles.get(site)
        if account.account_id in rules.accounts:
            return True
        return profile is not None and (
            (rules.moderators and profile.is_moderator)
            or (rules.gold_badges and bool(profile.gold_tags))
            or (rules.reputation is not None and profile.reputation >= rules.reputation)
        )

    if not profiles:
        return None
    account = next(iter(profiles.values()))
    permitted = tuple(filter(qualifies, sites))
    if not permitted:
        return None
    moderates = tuple(site for site, profile in profiles.items() if profile.is_moderator)
    token = token if settings.sign_in.writing else None
    gold = tuple(
        (site, tag) for site, one in profiles.items() if site in permitted for tag in one.gold_tags
    )
    key = account_key(account)
    return Reviewer(
        key, account.name, permitted, moderates, token, gold_tags=gold, profiles=profiles
    )


def account_key(profile: Profile) -> str:
    return f"account {profile.account_id}"
