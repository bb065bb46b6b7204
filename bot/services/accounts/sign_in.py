"""Signing in with Stack Exchange, and out again. A session's key stands for one sign-in."""

import secrets
from dataclasses import asdict

from bot.app import App
from bot.domain import Key
from bot.services.accounts.personal_tokens import note_profiles
from bot.services.accounts.reviewers import Reviewer, account_key, admit, operator
from bot.services.sites import stored_sites
from bot.stackexchange.api import oauth
from bot.stackexchange.api.personal import Profile
from bot.store.operating import sign_ins
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import queue

_SECRET = Key[str]("web secret")


def sign_in(app: App, callback_url: str, code: str) -> str | None:
    """Returns the session's key, or None if the account may review no site."""
    rules, sites = app.settings.sign_in, stored_sites(app)
    token = oauth.finish(rules, callback_url, code)
    api = app.api_for(token.value)
    profiles = {site: profile for site in sites if (profile := api.profile(site))}
    if profiles:
        note_profiles(app, account_key(next(iter(profiles.values()))), profiles)
    if (reviewer := admit(app.settings, sites, profiles, token.value)) is None:
        return None
    stored = sign_ins.SignIn(
        {site: asdict(one) for site, one in profiles.items()}, reviewer.access_token
    )
    with app.database.write() as connection:
        return sign_ins.add(connection, stored, token.lasts_seconds)


def signed_in(app: App, key: str) -> Reviewer | None:
    """Where sign-in is not set up, everyone is the operator."""
    if not app.settings.sign_in.client_id:
        return operator(app)
    with app.database.read() as connection:
        if (stored := sign_ins.find(connection, key)) is None:
            return None
    # The rules are applied each time, so that a change in them reaches people who are signed in.
    profiles = {site: Profile(**fields) for site, fields in stored.profiles.items()}
    return admit(app.settings, stored_sites(app), profiles, stored.token)


def sign_out(app: App, key: str) -> None:
    """Any question that they held is free for others at once."""
    reviewer = signed_in(app, key)
    with app.database.write() as connection:
        sign_ins.remove(connection, key)
        if reviewer:
            queue.release(connection, reviewer.key)


def cookie_secret(app: App) -> str:
    """It is stored, so that a restart signs nobody out."""
    store = KeyValueStore(app.database)
    if store.get(_SECRET) is None:
        store.put(_SECRET, secrets.token_urlsafe(32))
    return str(store.get(_SECRET))
