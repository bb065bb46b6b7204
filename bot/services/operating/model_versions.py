"""A site's model versions, and which of them serves it."""

from dataclasses import asdict
from typing import Any

from bot.app import App


def list_versions(app: App, site: str) -> list[dict[str, Any]]:
    """The manifest of each that can be read."""
    serving = app.models.serving(site)
    return [
        {"site": site, "active": name == serving, "kind": manifest.kind} | asdict(manifest)
        for name, manifest in app.models.readable(site).items()
    ]


def damaged_versions(app: App, site: str) -> list[str]:
    """A sentence on each that `list_versions` leaves out."""
    store = app.models
    serving, readable = store.serving(site), store.readable(site)
    return [
        *([] if serving in readable else [str(store.damaged(site, serving))]),
        *(
            f"{store.folder(site, name)} is damaged, and left out."
            for name in store.trained(site)
            if name not in readable and name != serving
        ),
    ]


def switch_version(app: App, site: str, name: str | None) -> bool:
    """To that one, or else back to the one before. Returns whether the encoder changed."""
    before = app.encoding(site)
    if name:
        app.models.use(site, name)
    else:
        app.models.roll_back(site)
    return app.encoding(site) != before
