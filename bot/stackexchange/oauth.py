"""Signing a person in with Stack Exchange."""

from dataclasses import dataclass, field

import requests
from authlib.integrations.requests_client import OAuth2Session, OAuthError

from bot.config import SignInSettings
from bot.domain import DAY
from bot.errors import UserError
from bot.stackexchange.http import USER_AGENT

_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    lasts_seconds: int


def begin(settings: SignInSettings, redirect_uri: str) -> tuple[str, str]:
    """Where to send the browser, and the `state` that it must come back with."""
    with _session(settings, redirect_uri) as session:
        url, state = session.create_authorization_url(f"{settings.url}/oauth")
    return url, state


def finish(settings: SignInSettings, redirect_uri: str, code: str) -> Token:
    try:
        with _session(settings, redirect_uri) as session:
            given = session.fetch_token(
                f"{settings.url}/oauth/access_token/json", code=code, timeout=_TIMEOUT_SECONDS
            )
        # Not the standard's `expires_in`.
        return Token(given["access_token"], int(given.get("expires", DAY)))
    except OAuthError:
        raise UserError(
            "Stack Exchange refused the sign-in. Try again; if it keeps failing, the operator "
            "should check sign_in.client_secret, and that the app is a confidential client."
        ) from None
    except (requests.RequestException, ValueError, KeyError):
        raise UserError(f"{settings.url} gave no usable reply. Try again in a minute.") from None


def _session(settings: SignInSettings, redirect_uri: str) -> OAuth2Session:
    session = OAuth2Session(
        str(settings.client_id),
        settings.client_secret.get_secret_value().strip() if settings.client_secret else None,
        token_endpoint_auth_method="client_secret_post",
        scope="write_access" if settings.writing else None,
        redirect_uri=redirect_uri,
    )
    session.headers["User-Agent"] = USER_AGENT
    return session
