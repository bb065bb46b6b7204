"""The API's filters, which choose a reply's fields. They never expire, so each is made once."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.domain import Key
from bot.stackexchange.api.throttle import KeyValues
from bot.stackexchange.api.transport import Transport


@dataclass(frozen=True)
class Filters:
    api_url: str
    store: KeyValues
    transport: Transport

    def get(self, recipe: Mapping[str, str]) -> str:
        key = Key[str](f"filter {self.api_url} {recipe['base']} {recipe['include']}")
        if (made := self.store.get(key)) is None:
            reply = self.transport.get("/filters/create", {**recipe, "unsafe": "false"})
            made = reply.body["items"][0]["filter"]
            self.store.put(key, made)
        return made
