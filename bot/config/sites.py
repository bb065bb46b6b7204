"""The settings that may differ from site to site, and the entries of `sites` that give them."""

from typing import Any

from pydantic import Field, PositiveInt, ValidationError

from bot.config.fields import Ids, Section, Sites, Tags
from bot.sites import current_name

# Ask Ubuntu is fetched whole. Stack Overflow, and each of its largest tags, is not.
_HUGE, _LIMIT_IF_HUGE = 500_000, 100_000


class HistorySettings(Section):
    fill: bool = True
    limit: int | None = Field(default=None, ge=0)

    def limit_for(self, size: int) -> int | None:
        """`size` counts the questions of the site, or of its watched tags."""
        return _LIMIT_IF_HUGE if self.limit is None and size > _HUGE else self.limit


class FlaggingSettings(Section):
    agreement: float = Field(default=0.7, gt=0, lt=1)
    daily_budget: PositiveInt | None = None


class Admission(Section):
    """Who may review a site on the pages."""

    moderators: bool = True
    gold_badges: bool = False
    reputation: PositiveInt | None = None
    accounts: Ids = Field(default=[])


class SiteEntry(Section):
    """Only the settings that were given count. The rest are those of the file's top level."""

    tags: Tags = Field(default=[])
    flagging: FlaggingSettings = FlaggingSettings()
    history: HistorySettings = HistorySettings()
    reviewers: Ids = Field(default=[])
    sign_in: Admission = Admission()


class _Names(Section):
    sites: Sites


class _Entries(Section):
    sites: dict[str, SiteEntry]


def split_entries(given: Any) -> tuple[Any, dict[str, SiteEntry]]:
    """The names alone, and the settings of those that have any, by each site's current name."""
    items = [given] if isinstance(given, dict) else given
    if not isinstance(items, list):
        return given, {}
    names, entries = [], {}
    for item in items:
        if isinstance(item, dict) and not isinstance(item.get("name"), str):
            raise refusal("give each entry one name, as in {name: stackoverflow, tags: [python]}")
        (name,) = _Names(sites=[item["name"] if isinstance(item, dict) else item]).sites
        names.append(name)
        if isinstance(item, dict):
            entries[current_name(name)] = {key: item[key] for key in item if key != "name"}
    for name in entries:
        if list(map(current_name, names)).count(name) > 1:
            raise refusal(f"{name} is listed twice. Keep one")
    return names, _Entries.model_validate({"sites": entries}).sites


def refusal(reason: str, *path: str) -> ValidationError:
    """In the form that the schema's own refusals have."""
    problem: Any = {"type": "value_error", "loc": ("sites", *path), "ctx": {"error": reason}}
    return ValidationError.from_exception_data("Settings", [problem | {"input": None}])
