import json
from dataclasses import asdict

import typer

from bot.cli.context import app_of
from bot.cli.options import AsJson, Sites, Tags
from bot.errors import UserError
from bot.services.operating.estimate import estimate_history
from bot.wording import counted


def estimate(
    context: typer.Context, sites: Sites = None, tags: Tags = None, as_json: AsJson = False
) -> None:
    """Say how many requests, days and megabytes `bot run` needs for history. Fetches no question.

    Example: bot estimate --site stackoverflow --tag python
    """
    app = app_of(context, sites=sites, tags=tags)
    if not app.settings.sites:
        raise UserError("There is no site to estimate. Give --site, or set `sites` in the config.")
    found = estimate_history(app)
    if as_json:
        fields = {
            plan.site: {"tags": plan.tags, "size": plan.size} | asdict(e) for plan, e in found
        }
        print(json.dumps(fields, indent=2))
        return
    for plan, one in found:
        tagged = f" tagged {' or '.join(plan.tags)}" if plan.tags else ""
        print(f"{plan.site} has {counted(plan.size, 'question')}{tagged}.")
        if not plan.size:
            print("  Check the spelling of each tag.")
        elif app.settings.for_site(plan.site).history.fill:
            print(f"  History: {one}.")
        else:
            print("  History: not fetched, because history.fill is off.")
    if not app.settings.api.key and any(one.days != 1 and one.requests for _, one in found):
        print("Setting api.key raises the daily quota from 300 requests to 10,000.")
