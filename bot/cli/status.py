import json
import time
from dataclasses import asdict
from datetime import timedelta
from typing import Any

import typer

from bot.app import App
from bot.cli.context import app_of
from bot.cli.options import AsJson
from bot.errors import UserError
from bot.jobs.fetching.fetch import make_throttle
from bot.store import links, outbox, posts, queue, results, sites


def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show what is stored for each site, and how the watching goes."""
    app = app_of(context)
    with app.database.read() as connection:
        stored = sites.every(connection)
    report = {site.name: _site_report(app, site) for site in stored}
    if as_json:
        print(json.dumps({"sites": report}, indent=2))
    elif not report:
        print(f"Nothing is stored in {app.data}. Start with `bot run` or `bot import`.")
    else:
        print("\n\n".join(_as_text(name, figures) for name, figures in report.items()))


def _site_report(app: App, site: sites.Site) -> dict[str, Any]:
    quota = make_throttle(app.database, app.settings.api).quota()
    searched = app.coverage(site.name)
    with app.database.read() as connection:
        return {
            "questions": searched.stored,
            "answers": posts.count_answers(connection, site.name),
            "links": links.count(connection, site.name),
            "indexed": searched.indexed,
            "searched_share": round(searched.share, 4),
            "coverage": str(searched),
            "matched": results.count_matched(connection, site.name),
            "lag_seconds": site.polled_at and round(time.time() - site.polled_at),
            "unmatched": results.count_unmatched_live(connection, site.name),
            "queue": queue.count_flagged(connection, site.name),
            "unsent": outbox.count_unfinished(connection, site.name),
            "announced": outbox.count_sent(connection, site.name),
            "quota": asdict(quota),
            **_model_report(app, site),
        }


def _model_report(app: App, site: sites.Site) -> dict[str, Any]:
    report = {"model": site.model or "shipped", "calibrated": False, "model_problem": None}
    try:
        manifest = app.models.manifest(site.name, site.model)
        report |= {"model": manifest.name, "calibrated": manifest.calibrated_for == site.name}
        app.models.check(site.name, site.model)
    except UserError as error:
        report["model_problem"] = str(error)
    return report


def _as_text(site: str, figures: dict[str, Any]) -> str:
    lag = figures["lag_seconds"]
    polled = "never" if lag is None else f"{timedelta(seconds=lag)} ago"
    calibrated = "calibrated" if figures["calibrated"] else "not yet calibrated"
    problem = figures["model_problem"]
    state = f"which can't serve. {problem}" if problem else f"{calibrated} for this site"
    return (
        "{site}\n"
        "  stored   {questions:,} questions, {answers:,} answers, {links:,} links\n"
        "  index    {coverage}\n"
        "  polled   {polled}; {quota[remaining]:,} of {quota[maximum]:,} requests left today\n"
        "  matched  {matched:,}; {unmatched:,} waiting\n"
        "  queue    {queue:,} flagged and open; {announced:,} announced, {unsent:,} unsent\n"
        "  model    {model}, {state}"
    ).format(site=site, polled=polled, state=state, **figures)
