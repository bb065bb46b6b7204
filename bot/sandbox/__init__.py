"""A local stand-in for the Stack Exchange API and chat, which plays a dump as a live site."""

# ruff: noqa: F401

from bot.sandbox.chat.rooms import ChatUser
from bot.sandbox.clock import Clock
from bot.sandbox.faults import Fault
from bot.sandbox.people import (
    ACCESS_TOKEN,
    CHAT_EMAIL,
    CHAT_PASSWORD,
    CLIENT_ID,
    CLIENT_SECRET,
    CURATOR,
    GOLD_HOLDER,
    KEY,
    MODERATOR,
    NEWCOMER,
    Person,
)
from bot.sandbox.rules import Rules
from bot.sandbox.server import Sandbox
from bot.sandbox.site import PlayedSite
