"""The rooms and webhooks that the settings name, and which questions each one wants."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from bot.announcing.announcement import Announcement, chat_message
from bot.announcing.payloads import PAYLOAD_FORMATS
from bot.config import DestinationSettings, Settings
from bot.sites import current_name
from bot.stackexchange.chat.account import ChatAccount
from bot.stackexchange.chat.room import Chat
from bot.stackexchange.posting import PostingError
from bot.stackexchange.webhook import Webhook

log = logging.getLogger(__name__)

_LINES_IN_CHAT = 10


class Destination(ABC):
    def __init__(self, key: str, rules: DestinationSettings, capacity: int) -> None:
        """`key` is its name in the outbox and in logs."""
        self.key, self.rules = key, rules
        self.capacity = capacity if rules.digest_hours else 1

    def wants(self, site: str, tags: Collection[str], chance: float, flagged: bool) -> bool:
        threshold = self.rules.threshold
        is_likely = flagged if threshold is None else chance >= threshold
        return is_likely and self._hears_of(site, tags)

    def wants_proposed(self, site: str, tags: Collection[str]) -> bool:
        """A duplicate that a comment proposes, whatever the bot makes of it."""
        return self.rules.proposed and self._hears_of(site, tags)

    def covers(self, site: str) -> bool:
        return not self.rules.sites or current_name(site) in map(current_name, self.rules.sites)

    def _hears_of(self, site: str, tags: Collection[str]) -> bool:
        wanted = self.rules.tags
        return self.covers(site) and (not wanted or not set(wanted).isdisjoint(tags))

    @abstractmethod
    def send(self, announcements: Sequence[Announcement]) -> int | None:
        """One message. Returns its id, where it has one."""


class Room(Destination):
    def __init__(self, rules: DestinationSettings, chat: Chat) -> None:
        super().__init__(chat.destination, rules, _LINES_IN_CHAT)
        self.chat = chat

    def send(self, announcements: Sequence[Announcement]) -> int | None:
        return self.chat.send(chat_message(announcements, self._to_ping(announcements)))

    def _to_ping(self, announcements: Sequence[Announcement]) -> list[str]:
        """A ping to someone who has left would follow them to their inbox."""
        opted_in = {user_id for one in announcements for user_id in one.opted_in}
        if not (opted_in and self.chat.takes_commands):
            return []
        try:
            return [name for id_, name in self.chat.present().items() if id_ in opted_in]
        except PostingError as error:
            log.warning("Nobody is pinged. %s", error)
            return []


class WebhookDestination(Destination):
    def __init__(self, name: str, rules: DestinationSettings, webhook: Webhook) -> None:
        self._format, self._webhook = PAYLOAD_FORMATS[rules.shape], webhook
        super().__init__(f"webhook {name}", rules, self._format.capacity)

    def send(self, announcements: Sequence[Announcement]) -> None:
        self._webhook.send(self._format.payload(announcements), self._format.query)


def destinations(
    settings: Settings, data: Path, stop: threading.Event | None = None
) -> list[Destination]:
    timeout, usual = settings.api.timeout_seconds, settings.chat
    named = list(settings.announce.items())
    if usual.room:
        named.insert(0, ("chat", DestinationSettings(room=usual.room, proposed=usual.proposed)))
    accounts: dict[str, ChatAccount] = {}
    found: list[Destination] = []
    for name, rules in named:
        if rules.webhook:
            found.append(
                WebhookDestination(name, rules, Webhook(name, rules.webhook, timeout, stop))
            )
            continue
        chat = rules.chat(usual)
        if not (rules.hourly_cap or rules.digest_hours):
            rules = rules.model_copy(update={"hourly_cap": usual.hourly_cap})
        server = "" if chat.url == usual.url else f"-{urlsplit(chat.url).hostname}"
        own = ChatAccount(chat, data / f"chat-cookies{server}.json", timeout, stop)
        found.append(Room(rules, Chat(chat, accounts.setdefault(chat.url, own))))
    return found
