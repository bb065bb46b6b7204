"""Signing a person in with Stack Exchange."""

import secrets
from dataclasses import dataclass, field
from urllib.parse import urlencode

from bot.config import SignInSettings
from bot.domain import DAY
from bot.errors import UserError
from bot.stackexchange.http import Client, NoReply

_TIMEOUT_SECONDS = 10
_LARGEST_REPLY = 100_000


@dataclass(frozen=True)
class AccessToken:
    value: str = field(repr=False)
    lasts_seconds: int


def begin(settings: SignInSettings, redirect_uri: str) -> tuple[str, str]:
    """Where to send the browser, and the `state` that it must come back with."""
    state = secrets.token_urlsafe()
    query = {"client_id": settings.client_id, "redirect_uri": redirect_uri, "state": state}
    scope = {"scope": "write_access"} if settings.writing else {}
    return f"{settings.url}/oauth?{urlencode(query | scope | {'response_type': 'code'})}", state


def finish(settings: SignInSettings, redirect_uri: str, code: str) -> AccessToken:
    """Tried once, since a code is good only once."""
    secret = settings.client_secret.get_secret_value().strip() if settings.client_secret else None
    form = {"client_id": settings.client_id, "client_secret": secret, "redirect_uri": redirect_uri}
    form |= {"grant_type": "authorization_code", "code": code}
    client = Client(_TIMEOUT_SECONDS, _LARGEST_REPLY)
    try:
        given = client.request("POST", f"{settings.url}/oauth/access_token/json", data=form).json()
    except NoReply:
        given = None
    match given:
        case {"access_token": str(token)}:
            return AccessToken(
                token, int(given.get("expires", DAY))
            )  # Not the standard's `expires_in`.
        case {"error": _}:
            raise UserError(
                "Stack Exchange refused the sign-in. Try again; if it keeps failing, the operator "
                "should check sign_in.client_secret, and that the app is a confidential client."
            )
    raise UserError(f"{settings.url} gave no usable reply. Try again in a minute.")
