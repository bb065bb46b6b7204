"""What fetching the watched sites' history will cost, before any of it is fetched."""

from bot.app import App
from bot.jobs.fetching.estimate import Estimate, estimates
from bot.jobs.fetching.plan import Plan, count_plan


def estimate_history(app: App) -> list[tuple[Plan, Estimate]]:
    """It asks the API only for counts, and adds no site to the database."""
    plans = []
    for site in app.settings.sites:
        own = app.settings.for_site(site)
        size, now = app.api.count(site)
        history = own.history if own.history.fill else own.history.model_copy(update={"limit": 0})
        plans.append(count_plan(app.database, app.api, history, site, own.tags, size, now))
    quota = app.api.throttle.quota()
    with app.database.read() as connection:
        found = estimates(connection, app.settings, quota, plans)
    return [(plan, found[plan.site]) for plan in plans]
