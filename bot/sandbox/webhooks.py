"""Receives webhooks, and holds those in Slack's and Discord's shapes to their size limits."""

import time
from collections import defaultdict
from typing import Any

from flask import Flask, Response, jsonify, request

from bot.sandbox.faults import Fault, Faults, refusal

_SLACK_BLOCKS = 50
_DISCORD_EMBEDS, _DISCORD_CHARACTERS = 10, 6000


class Webhooks:
    def __init__(self, faults: Faults) -> None:
        self.faults = faults
        self.received: dict[str, list[Any]] = defaultdict(list)  # by name
        self.removed: set[str] = set()
        # Those whose messages in Discord's shape are not saved.
        self.unsaved: set[str] = set()
        # Requests that came before a `Retry-After` had passed.
        self.waits_ignored = 0
        self._retry_at: dict[str, float] = {}

    def add_to(self, app: Flask) -> None:
        app.post("/hooks/<name>")(self._receive)

    def _receive(self, name: str) -> Response:
        fault, payload = self.faults.take({"name": name}), request.get_json()
        self.waits_ignored += time.monotonic() < self._retry_at.get(name, 0)
        if refused := refusal(fault):
            if fault is Fault.RATE_LIMITED:
                refused.headers["Retry-After"] = "1"
                self._retry_at[name] = time.monotonic() + 1
            return refused
        if name in self.removed:
            return Response(f"There is no hook at {request.url}", 404)
        if _is_too_large(payload):
            return Response("invalid_payload", 400)
        if "embeds" in payload:
            return self.faults.spoil(fault, self._as_discord(name, payload))
        self.received[name].append(payload)
        return self.faults.spoil(fault, Response("ok"))

    def _as_discord(self, name: str, payload: dict[str, Any]) -> Response:
        if is_saved := name not in self.unsaved:
            self.received[name].append(payload)
        if request.args.get("wait") != "true":
            return Response(status=204)
        if not is_saved:
            return Response("The message was not saved.", 400)
        return jsonify(id=str(len(self.received[name])), embeds=payload["embeds"])


def _is_too_large(payload: dict[str, Any]) -> bool:
    embeds = payload.get("embeds", [])
    text = "".join(one["description"] + one.get("footer", {}).get("text", "") for one in embeds)
    return (
        len(payload.get("blocks", [])) > _SLACK_BLOCKS
        or len(embeds) > _DISCORD_EMBEDS
        or len(text.encode("utf-16-le")) // 2 > _DISCORD_CHARACTERS
    )
