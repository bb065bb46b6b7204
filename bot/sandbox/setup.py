"""A sandbox for one fast site, and the settings that point the bot at it."""

from typing import Any

from bot.sandbox.clock import Clock
from bot.sandbox.people import CHAT_EMAIL, CHAT_PASSWORD, KEY
from bot.sandbox.rules import Rules
from bot.sandbox.server import Sandbox
from bot.sandbox.site import PlayedSite

ROOM = 1


def sandbox_for(site: PlayedSite, clock: Clock) -> Sandbox:
    # The quota follows real time, so a real day's would not last through years of the site's.
    return Sandbox([site], clock, Rules(key_quota=100_000_000))


def sandbox_settings(url: str, site: str, poll_seconds: float) -> dict[str, Any]:
    return {
        "sites": [site],
        "api": {"url": f"{url}/2.3", "key": KEY},
        "chat": {
            "url": url,
            "login_url": url,
            "room": ROOM,
            "email": CHAT_EMAIL,
            "password": CHAT_PASSWORD,
            "hourly_cap": 0,  # It counts real hours, in which this site may play years.
        },
        "polling": {"interval_seconds": poll_seconds, "reread_interval_seconds": 10 * poll_seconds},
    }
