"""Tells a site whose version has fallen behind the shipped one how to move on."""

from bot.app import App
from bot.errors import UserError
from bot.store.content import posts, vectors
from bot.wording import counted


def version_advice(app: App, site: str) -> str | None:
    try:
        own, shipped = (app.models.manifest(site, one) for one in (app.models.serving(site), None))
    except UserError:  # Whoever shows this also reports the damage.
        return None
    switch = f"`bot models --site {site} --use shipped`"
    if app.settings.model.encoder not in (None, shipped.encoder):
        switch = f"{switch}, with model.encoder left empty"
    if app.models.is_superseded(site):
        with app.database.read() as connection:
            done = vectors.count(connection, site, shipped.encoding.key)
            stored = posts.count_questions(connection, site)
        return (
            f"{own.name} serves until `bot run` has embedded the site for {shipped.name}: "
            f"{done:,} of {counted(stored, 'question')} so far. Without a daemon, run {switch}, "
            "and then `bot backfill`."
        )
    if not own.judges:
        reason = "has no judgement, so its relations and chances come from links alone"
    elif own.encoding != shipped.encoding and not app.settings.model.encoder:
        reason = "reads with the earlier encoder"
    else:
        return None
    cost = " That embeds the site again." if own.encoding.key != shipped.encoding.key else ""
    return f"{own.name} {reason}. It still works. To move on, run {switch}.{cost}"
