"""The settings' schema. `config.example.yaml` says what each one does."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, PrivateAttr, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.config.announcing import ChatSettings, DestinationName, DestinationSettings, check_rooms
from bot.config.fields import Address, AnyCase, Section, Sites, Tags, is_loopback
from bot.config.second_opinion import SecondOpinionSettings
from bot.config.sites import FlaggingSettings, HistorySettings, SiteEntry, refusal, split_entries
from bot.config.web import SignInSettings, WebSettings
from bot.sites import chat_host, current_name

PREFIX = "ASKEDBEFORE_"


class ApiSettings(Section):
    url: Address = "https://api.stackexchange.com/2.3"
    key: SecretStr | None = None
    key_in_header: bool = False
    timeout_seconds: PositiveFloat = 30


class PollingSettings(Section):
    interval_seconds: PositiveFloat = 60
    overlap_minutes: int = Field(default=60, ge=2)
    first_poll_days: PositiveInt = 30
    reread_days: PositiveInt = 7
    reread_interval_seconds: PositiveFloat = 600


class ModelSettings(Section):
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    # None leaves each model version its own.
    encoder: str | None = Field(default=None, min_length=1)
    int8: bool | None = None
    read_every_pair: bool | None = None
    workers: PositiveInt | None = None


class TrainingSettings(Section):
    epochs: PositiveInt = 4
    pairs_per_class: PositiveInt = 4000
    seed: int = Field(default=0, ge=0, lt=2**31)
    retrain_days: int = Field(default=30, ge=0)


class IndexSettings(Section):
    exact_limit: PositiveInt = 50_000


class LoggingSettings(Section):
    level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    format: Annotated[Literal["text", "json"], AnyCase] = "text"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
    )

    sites: Sites = []
    tags: Tags = []
    database_url: str | None = Field(
        default=None, pattern=r"^(sqlite:///|postgres(ql)?(\+psycopg)?://)."
    )
    api: ApiSettings = ApiSettings()
    chat: ChatSettings = ChatSettings()
    announce: dict[DestinationName, DestinationSettings] = {}
    polling: PollingSettings = PollingSettings()
    history: HistorySettings = HistorySettings()
    flagging: FlaggingSettings = FlaggingSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    index: IndexSettings = IndexSettings()
    second_opinion: SecondOpinionSettings = SecondOpinionSettings()
    web: WebSettings = WebSettings()
    sign_in: SignInSettings = SignInSettings()
    logging: LoggingSettings = LoggingSettings()
    # Apart from `sites`, so that they still apply when --site or the environment names the site.
    _entries: dict[str, SiteEntry] = PrivateAttr(default={})

    def __init__(self, **values: Any) -> None:
        entries: dict[str, SiteEntry] = {}
        if "sites" in values:
            values["sites"], entries = split_entries(values["sites"])
        super().__init__(**values)
        self._entries = entries
        for site, entry in entries.items():
            if entry.sign_in.model_fields_set and not self.sign_in.client_id:
                reason = "a rule on who may enter needs sign_in.client_id and sign_in.client_secret"
                raise refusal(reason, site, "sign_in")

    @property
    def entries(self) -> Mapping[str, SiteEntry]:
        """The sites that have settings of their own."""
        return self._entries

    def for_site(self, site: str) -> Self:
        """With that site's own tags, flagging, history and rules on who may sign in."""
        if (entry := self._entries.get(current_name(site))) is None:
            return self
        accounts = list(dict.fromkeys(self.sign_in.accounts + entry.sign_in.accounts))
        admission = entry.sign_in.model_dump(exclude_unset=True) | {"accounts": accounts}
        changes = {
            "history": self.history.model_copy(update=entry.history.model_dump(exclude_unset=True)),
            "sign_in": self.sign_in.model_copy(update=admission),
        }
        # Flagging is replaced whole, so that a site can be free of the top level's budget.
        given = entry.model_fields_set & {"tags", "flagging"}
        return self.model_copy(update=changes | {name: getattr(entry, name) for name in given})

    def site_reviewers(self, site: str, room_url: str) -> list[int]:
        """Besides a room's own. On another chat server, the same numbers are other people's."""
        entry = self._entries.get(current_name(site))
        is_its_server = urlsplit(room_url).hostname == chat_host(site) or is_loopback(room_url)
        return entry.reviewers if entry and is_its_server else []

    def with_options(
        self, sites: Sequence[str] | None = None, tags: Sequence[str] | None = None
    ) -> Self:
        """What --site and --tag give replaces the setting of that name, for every site."""
        given = {"sites": sites, "tags": tags}
        changes = {name: list(dict.fromkeys(values)) for name, values in given.items() if values}
        settings = self.model_copy(update=changes)
        if tags:
            settings._entries = {
                site: entry.model_copy(update={"tags": settings.tags})
                for site, entry in self._entries.items()
            }
        return settings

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, **sources: Any) -> Any:  # type: ignore[override]
        return sources["env_settings"], sources["init_settings"]

    @model_validator(mode="after")
    def _polls_politely(self) -> Self:
        for name in ("interval_seconds", "reread_interval_seconds"):
            if getattr(self.polling, name) < 60 and not is_loopback(self.api.url):
                raise ValueError(f"polling.{name}: the API asks for a minute between repeats")
        return self

    @model_validator(mode="after")
    def _can_enter_its_rooms(self) -> Self:
        check_rooms(self.chat, self.announce)
        return self
