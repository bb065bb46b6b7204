"""The report, its Markdown, and the messages that its period would have brought."""

import re
from datetime import date, timedelta

from flask import Blueprint, Response, abort, render_template, request
from markdown_it import MarkdownIt

from bot.announcing.preview import preview
from bot.domain import DAY, END_OF_TIME, Span, date_text, timestamp
from bot.services.trust.audit import unread_by_the_judge
from bot.services.trust.report import last_month, report
from bot.web.context import app, chosen_site, reviewer

pages = Blueprint("report", __name__)

_MARKDOWN = MarkdownIt("zero").enable(["link", "escape", "backticks"])


@pages.get("/report")
def page() -> str:
    if (site := chosen_site()) is None:
        return render_template("report/report.html", site=None)
    period = _period(site)
    month_before = date.fromisoformat(date_text(period.until - 1)).replace(day=1) - timedelta(1)
    return render_template(
        "report/report.html",
        site=site,
        report=report(app(), reviewer(), site, period),
        dates=_dates(period),
        month_before=month_before,
        unread=len(unread_by_the_judge(app(), site)[1]),
    )


@pages.get("/report.md")
def markdown() -> Response:
    site = chosen_site() or abort(404, "No site is stored yet.")
    period = _period(site)
    found = report(app(), reviewer(), site, period)
    text = render_template("report/report.md", site=site, report=found, dates=_dates(period))
    return Response(text, mimetype="text/plain")


@pages.get("/report/messages")
def messages() -> str:
    if (site := chosen_site()) is None:
        return render_template("report/report_messages.html", site=None)
    period = _period(site)
    found = preview(app(), reviewer(), site, period)
    return render_template(
        "report/report_messages.html", site=site, preview=found, dates=_dates(period)
    )


@pages.app_template_filter()
def inline_markdown(text: str) -> str:
    """As HTML, for `post_html` to clean."""
    return str(_MARKDOWN.renderInline(text))


@pages.app_template_filter()
def markdown_text(text: str) -> str:
    """A stranger's words, on one line, with nothing that Markdown or HTML would act on."""
    line = re.sub(r"[\\`*_\[\]()~|$!#]", r"\\\g<0>", " ".join(text.split()))
    return line.replace("&", "&amp;").replace("<", "&lt;").replace("@", "\uff20")


def _period(site: str) -> Span:
    """Both of the dates that a person gives are in it."""
    usual, since, last = last_month(app(), site), _date("since"), _date("until")
    until = usual.until if last is None else last + DAY
    if since is None:
        since = max(0, until - (usual.until - usual.since))
    if since >= until:
        abort(400, "The period ends before it begins. Swap the dates.")
    return Span(since, until)


def _date(name: str) -> int | None:
    if not (text := request.args.get(name, "").strip()):
        return None
    try:
        seconds = timestamp(date.fromisoformat(text).isoformat())
    except ValueError:
        abort(400, f"{name} must be a date such as 2025-06-30.")
    return min(max(seconds, 0), END_OF_TIME - DAY)


def _dates(period: Span) -> dict[str, str]:
    return {"since": date_text(period.since), "until": date_text(period.until - 1)}
