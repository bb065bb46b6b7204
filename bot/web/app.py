"""The moderators' pages, put together."""

import hashlib
import secrets
from urllib.parse import urlsplit

from flask import Flask
from flask_wtf import CSRFProtect

from bot.app import App
from bot.serving import MAX_REQUEST_BYTES
from bot.store.key_values import KeyValueStore
from bot.web import (
    actions,
    activity,
    check,
    cleanup,
    failures,
    guard,
    originals,
    queue,
    review,
    sign_in,
    statistics,
    templating,
)
from bot.web.exposure import refuse_exposure
from bot.web.monitoring import monitoring
from bot.web.outcomes import Outcomes

_SECRET = "web secret"


def create_app(app: App) -> Flask:
    database, settings = app.database, app.settings
    refuse_exposure(settings)
    public = urlsplit(settings.web.public_url or "")
    secret = _secret(KeyValueStore(database))
    server = Flask(__name__)
    server.config.update(
        SECRET_KEY=secret,
        # Another name means that a page elsewhere has pointed its own domain at this machine.
        TRUSTED_HOSTS=[
            "127.0.0.1",
            "localhost",
            "[::1]",
            str(settings.web.host),
            *filter(None, [public.netloc]),
        ],
        # Cookies ignore the port, so two bots on one machine need different names.
        SESSION_COOKIE_NAME=f"askedbefore-{hashlib.sha256(secret.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=public.scheme == "https",
        WTF_CSRF_TIME_LIMIT=None,
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES,
    )
    server.extensions["app"] = app
    server.extensions["outcomes"] = Outcomes()
    server.register_blueprint(guard.pages)
    CSRFProtect(server)
    templating.equip(server.jinja_env)
    for module in (
        failures,
        sign_in,
        queue,
        review,
        actions,
        cleanup,
        check,
        originals,
        statistics,
        activity,
    ):
        server.register_blueprint(module.pages)
    server.register_blueprint(monitoring(database, settings))
    return server


def _secret(store: KeyValueStore) -> str:
    """Signs the cookie. It is stored, so that a restart signs nobody out."""
    if store.get(_SECRET) is None:
        store.put(_SECRET, secrets.token_urlsafe(32))
    return str(store.get(_SECRET))
