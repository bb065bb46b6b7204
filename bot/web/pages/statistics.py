from flask import Blueprint, render_template

from bot.services.reviewing.statistics import statistics
from bot.web.context import app, chosen_site, number, reviewer
from bot.web.pages.charts import plot

pages = Blueprint("statistics", __name__)

_SPANS = {30: "30 days", 90: "90 days", 365: "A year", 36_500: "All time"}


@pages.get("/statistics")
def page() -> str:
    site, days = chosen_site(), number("days", max(_SPANS)) or 90
    if site is None:
        return render_template("statistics.html", site=None)
    figures = statistics(app(), reviewer(), site, days)
    precision = {"by verdicts": figures.verdict_series, "by closures": figures.closure_series}
    return render_template(
        "statistics.html",
        site=site,
        days=days,
        spans=_SPANS,
        figures=figures,
        quota=app().api.throttle.quota(),
        precision=plot(precision, "{:.0%}", top=1),
        minutes=plot({"minutes": figures.minute_series}, "{:,.1f}"),
        queue_length=plot({"waiting": figures.queue_series}, "{:,.0f}"),
        quota_left=plot({"requests": figures.quota_series}, "{:,.0f}"),
    )
