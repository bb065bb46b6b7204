"""The one account that the sandbox knows, and how an API request proves to be it."""

from collections.abc import Mapping
from enum import Enum, auto

from bot.sandbox.errors import ApiError, ErrorId, bad_parameter

KEY = "sandbox-key(("
ACCESS_TOKEN = "sandbox-token))"
CHAT_EMAIL = "bot@sandbox.invalid"
CHAT_PASSWORD = "sandbox-password"
USER_ID = 4242
USER_NAME = "sandbox-bot"


class Caller(Enum):
    ANONYMOUS = auto()
    APP = auto()
    USER = auto()


def identify(params: Mapping[str, str], bearer: str | None, needs_token: bool) -> Caller:
    key, token = params.get("key"), params.get("access_token")
    if token and not key and not bearer:
        raise ApiError(ErrorId.KEY_REQUIRED, "An access token needs a `key` beside it.")
    if bearer:
        # An unknown value is taken for whichever credential the call still lacks.
        is_token = bearer == ACCESS_TOKEN or (bearer != KEY and bool(key or needs_token))
        key, token = (key, bearer) if is_token else (bearer, token)
    if key and key != KEY:
        raise bad_parameter("`key` doesn't match a known application")
    if token and token != ACCESS_TOKEN:
        raise ApiError(ErrorId.INVALID_ACCESS_TOKEN, "The access token is not valid.")
    if token:
        return Caller.USER
    if needs_token:
        raise ApiError(ErrorId.ACCESS_TOKEN_REQUIRED, "This method needs an access token.")
    return Caller.APP if key else Caller.ANONYMOUS
