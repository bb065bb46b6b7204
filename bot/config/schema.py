"""The settings' schema. `config.example.yaml` says what each one does."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.config.announcing import ChatSettings, DestinationName, DestinationSettings, check_rooms
from bot.config.fields import Address, AnyCase, Section, Sites, Tags, is_loopback
from bot.config.second_opinion import SecondOpinionSettings
from bot.config.web import SignInSettings, WebSettings

PREFIX = "ASKEDBEFORE_"
FlaggingRule = Literal["agreement", "precision", "daily_budget"]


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


class HistorySettings(Section):
    fill: bool = True
    closures: int = Field(default=3000, ge=0)
    best_known: int = Field(default=5000, ge=0)


class FlaggingSettings(Section):
    agreement: float = Field(default=0.7, gt=0, lt=1)
    precision: float = Field(default=0.4, gt=0, lt=1)
    daily_budget: PositiveInt | None = None

    def rule(self, judges: bool) -> FlaggingRule:
        """The setting in force. Only a version that `judges` can tell what a curator would say."""
        if self.daily_budget:
            return "daily_budget"
        only_precision = self.model_fields_set & {"agreement", "precision"} == {"precision"}
        return "agreement" if judges and not only_precision else "precision"


class ModelSettings(Section):
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    encoder: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    int8: bool = False

    @property
    def chosen_encoder(self) -> str | None:
        """None unless someone set it, and then each model version uses its own."""
        return self.encoder if "encoder" in self.model_fields_set else None


class TrainingSettings(Section):
    epochs: PositiveInt = 4
    pairs_per_class: PositiveInt = 4000
    seed: int = Field(default=0, ge=0, lt=2**31)
    retrain_days: int = Field(default=30, ge=0)
    recalibrate: bool = True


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
