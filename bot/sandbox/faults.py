"""Failures that can be ordered up, and the pages that Cloudflare sends in the API's place."""

from enum import Enum, auto

from flask import Response

HANG_SECONDS = 5
IP_BLOCKED_SECONDS = 600


class Fault(Enum):
    RATE_LIMITED = auto()
    CHALLENGE = auto()
    UNAVAILABLE = auto()
    IP_BLOCKED = auto()
    HANG = auto()
    BACKOFF = auto()


def rate_limit_page() -> Response:
    return Response("error code: 1015", 429, mimetype="text/plain")


def challenge_page() -> Response:
    page = "<!DOCTYPE html><title>Just a moment...</title><p>Checking your browser.</p>"
    return Response(page, 403, mimetype="text/html")
