from bot.config.announcing import ChatSettings
from bot.config.fields import Section, is_loopback
from bot.config.loading import load_settings
from bot.config.schema import (
    ApiSettings,
    FlaggingSettings,
    HistorySettings,
    ModelSettings,
    PollingSettings,
    Settings,
    TrainingSettings,
)
from bot.config.web import SignInSettings, WebSettings

__all__ = [
    "ApiSettings",
    "ChatSettings",
    "FlaggingSettings",
    "HistorySettings",
    "ModelSettings",
    "PollingSettings",
    "Section",
    "Settings",
    "SignInSettings",
    "TrainingSettings",
    "WebSettings",
    "is_loopback",
    "load_settings",
]
