"""The app and the chat account that the sandbox knows, and who an API request is from."""

from collections.abc import Mapping
from enum import Enum, auto

from bot.sandbox.api.errors import ApiError, ErrorId, bad_parameter
from bot.sandbox.people import Grant

KEY = "sandbox-key(("
CLIENT_ID = 77
CLIENT_SECRET = "sandbox-secret(("
CHAT_EMAIL = "bot@sandbox.invalid"
CHAT_PASSWORD = "sandbox-password"


class Caller(Enum):
    ANONYMOUS = auto()
    APP = auto()
    USER = auto()


def identify(
    params: Mapping[str, str], bearer: str | None, needs_token: bool, grants: Mapping[str, Grant]
) -> tuple[Caller, Grant | None]:
    key, token = params.get("key"), params.get("access_token")
    if token and not key and not bearer:
        raise ApiError(ErrorId.KEY_REQUIRED, "An access token needs a `key` beside it.")
    if bearer:
        # An unknown value is taken for whichever credential the call still lacks.
        is_token = bearer in grants or (bearer != KEY and bool(key or needs_token))
        key, token = (key, bearer) if is_token else (bearer, token)
    if key and key != KEY:
        raise bad_parameter("`key` doesn't match a known application")
    if token and not key and token not in grants:
        raise ApiError(ErrorId.INVALID_ACCESS_TOKEN, "The access token is not valid.")
    if token and key and (token not in grants or grants[token].is_another_apps):
        cause = "application did not create token" if token in grants else "token not found"
        raise ApiError(
            ErrorId.ACCESS_DENIED, f"`key` is not valid for passed `access_token`, {cause}."
        )
    if token:
        return Caller.USER, grants[token]
    if needs_token:
        raise ApiError(ErrorId.ACCESS_TOKEN_REQUIRED, "This method needs an access token.")
    return Caller.APP if key else Caller.ANONYMOUS, None
