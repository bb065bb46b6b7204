from bot.config.announcing import ChatSettings, DestinationSettings
from bot.config.fields import Section, is_loopback
from bot.config.loading import load_settings
from bot.config.schema import (
    ApiSettings,
    LoggingSettings,
    ModelSettings,
    PollingSettings,
    Settings,
    TrainingSettings,
)
from bot.config.second_opinion import SecondOpinionSettings
from bot.config.sites import FlaggingSettings, HistorySettings
from bot.config.web import SignInSettings, WebSettings

__all__ = [
    "ApiSettings",
    "ChatSettings",
    "DestinationSettings",
    "FlaggingSettings",
    "HistorySettings",
    "LoggingSettings",
    "ModelSettings",
    "PollingSettings",
    "SecondOpinionSettings",
    "Section",
    "Settings",
    "SignInSettings",
    "TrainingSettings",
    "WebSettings",
    "is_loopback",
    "load_settings",
]
