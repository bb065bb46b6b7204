"""Tells a site whose version has fallen behind the shipped one how to move on."""

from bot.app import App
from bot.errors import UserError
from bot.store.content import posts, vectors
from bot.wording import counted
from models.classifiers.kinds import Recipe
from models.encoder.published import COMMITS
from models.manifest import Manifest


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
    embeds = own.encoding != shipped.encoding
    if shipped.judges and not own.judges:
        reason, train = _why_it_has_none(site, own, shipped)
        ways = f"{train}, or {switch}" if train else switch
        cost = f" {'Both embed' if train else 'That embeds'} the site again." if embeds else ""
        return (
            f"{own.name} has no judgement, because {reason}. It still works, but its relations "
            "and chances come from links alone. "
            f"To get one, run {ways}.{cost}"
        )
    if embeds and own.encoder in COMMITS and not app.settings.model.encoder:
        return (
            f"{own.name} reads with the earlier encoder. `bot train --site {site}` makes a version "
            f"with today's, and so does the next retraining. Or run {switch}. "
            "Each embeds the site again."
        )
    return None


def _why_it_has_none(site: str, own: Manifest, shipped: Manifest) -> tuple[str, str | None]:
    """With the training command that would give it one, if any would."""
    recipe, train = Recipe(**own.recipe), f"bot train --site {site}"
    # Without --model, training would keep this version's options.
    afresh = f"`{train} --model {shipped.kind}`"
    if own.encoder not in (shipped.encoder, *COMMITS):
        return "it is for another encoder than the shipped version's", None
    if own.kind != shipped.kind:
        return f"its kind is {own.kind}, and only {shipped.kind} can have one", afresh
    if recipe.classes == 2:
        return "it has only two classes", afresh
    if recipe.from_scratch:
        return "it was trained from scratch", afresh
    if own.encoding != shipped.encoding:
        return "an earlier release trained it", f"`{train}`"
    return "it could not start from the shipped weights, which have seen its latest closures", None
