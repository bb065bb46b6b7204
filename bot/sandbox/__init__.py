"""A local stand-in for the Stack Exchange API and chat, which plays a dump as a live site."""

from bot.sandbox.api.serving import ApiRequest
from bot.sandbox.chat.rooms import ChatMessage, ChatUser
from bot.sandbox.clock import Clock
from bot.sandbox.credentials import CHAT_EMAIL, CHAT_PASSWORD, CLIENT_ID, CLIENT_SECRET, KEY
from bot.sandbox.faults import Fault
from bot.sandbox.people import ACCESS_TOKEN, CURATOR, GOLD_HOLDER, MODERATOR, NEWCOMER, Person
from bot.sandbox.rules import Rules
from bot.sandbox.server import Sandbox
from bot.sandbox.site import PlayedSite

__all__ = [
    "ACCESS_TOKEN",
    "CHAT_EMAIL",
    "CHAT_PASSWORD",
    "CLIENT_ID",
    "CLIENT_SECRET",
    "CURATOR",
    "GOLD_HOLDER",
    "KEY",
    "MODERATOR",
    "NEWCOMER",
    "ApiRequest",
    "ChatMessage",
    "ChatUser",
    "Clock",
    "Fault",
    "Person",
    "PlayedSite",
    "Rules",
    "Sandbox",
]
