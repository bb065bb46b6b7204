import json
from dataclasses import asdict
from datetime import timedelta
from typing import Any

import typer

from bot.cli.context import app_of
from bot.cli.options import AsJson
from bot.services.accounts.reviewers import operator
from bot.services.operating import status as service
from bot.services.operating.opinions import opinion_status
from bot.services.sites import sites_not_stored
from bot.wording import counted, likely_duplicates


def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show what is stored for each site, and how the watching goes."""
    app = app_of(context)
    report = service.status(app, operator(app))
    asking, not_stored = opinion_status(app), sites_not_stored(app)
    if as_json:
        more = {"not_stored": not_stored, "second_opinion": asking and asdict(asking)}
        print(json.dumps({"sites": report} | more, indent=2))
        return
    if not report:
        print(f"Nothing is stored in {app.data}. Start with `bot run` or `bot import`.")
    else:
        print("\n\n".join(_as_text(name, figures) for name, figures in report.items()))
    for site in not_stored:
        print(f"\n{site}\n  stored   nothing yet; the settings name it, so `bot run` will read it")
    if asking:
        print("\nsecond opinion", *asking.lines(), sep="\n  ")


def _as_text(site: str, figures: dict[str, Any]) -> str:
    lag = figures["lag_seconds"]
    polled = "never" if lag is None else f"{timedelta(seconds=lag)} ago"
    problem, flagging = figures["model_problem"], figures["flagging"]
    state = f", which can't serve. {problem}" if problem else ""
    if advice := figures["model_advice"]:
        state += f"\n           {advice}"
    state += f"\n  picks    likely duplicates, aiming at an agreement of {flagging['value']:.0%}"
    if budget := flagging["daily_budget"]:
        state += f", and at most {budget:,} a day"
    if agreement := figures["agreement"]:
        state += f"\n  audits   {agreement['summary']}\n           {agreement['advice']}"
    stored = ", ".join(counted(figures[f"{one}s"], one) for one in ("question", "answer", "link"))
    kept, who = ", ".join(figures["tags"]) or "all", _reviewers(**figures["reviewers"])
    return (
        "{site}\n"
        "  tags     {kept}\n"
        f"  stored   {stored}\n"
        "  history  {fetching}\n"
        "  index    {coverage}\n"
        "  polled   {polled}; {quota[remaining]:,} of {quota[maximum]:,} requests left today\n"
        "  matched  {matched:,}; {unmatched:,} waiting\n"
        f"  queue    {likely_duplicates(figures['queue'])} waiting; "
        "{announced:,} announced, {unsent:,} unsent\n"
        "  model    {model}{state}\n"
        "  review   {who}"
    ).format(
        site=site,
        kept=kept,
        fetching=_history(figures),
        polled=polled,
        state=state,
        who=who,
        **figures,
    )


def _history(figures: dict[str, Any]) -> str:
    settings, progress = figures["history"], figures["history_progress"]
    if not settings["fill"]:
        return "not fetched, because history.fill is off"
    if progress:
        return str(progress["summary"])
    limit = (
        "" if settings["limit"] is None else f"at most {counted(settings['limit'], 'question')}; "
    )
    return f"{limit}`bot estimate` says what is left to fetch"


def _reviewers(chat: list[int], pages: dict[str, Any] | None) -> str:
    in_chat = ["moderators", "room owners", *(f"user {id_}" for id_ in chat)]
    on_pages = ["anyone at this machine"]
    if pages:
        on_pages = ["moderators"] if pages["moderators"] else []
        on_pages += ["holders of a gold tag badge"] if pages["gold_badges"] else []
        on_pages += [f"reputation {pages['reputation']:,} or more"] if pages["reputation"] else []
        on_pages += [f"account {id_}" for id_ in pages["accounts"]]
    return f"on the pages: {', '.join(on_pages) or 'nobody'}; in chat: {', '.join(in_chat)}"
