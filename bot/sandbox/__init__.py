"""A local stand-in for the Stack Exchange API and chat, which plays a dump as a live site."""

from bot.sandbox.api import ApiRequest
from bot.sandbox.chat import ChatMessage
from bot.sandbox.clock import Clock
from bot.sandbox.credentials import ACCESS_TOKEN, CHAT_EMAIL, CHAT_PASSWORD, KEY
from bot.sandbox.faults import Fault
from bot.sandbox.rules import Rules
from bot.sandbox.server import Sandbox
from bot.sandbox.site import PlayedSite

__all__ = [
    "ACCESS_TOKEN",
    "CHAT_EMAIL",
    "CHAT_PASSWORD",
    "KEY",
    "ApiRequest",
    "ChatMessage",
    "Clock",
    "Fault",
    "PlayedSite",
    "Rules",
    "Sandbox",
]
