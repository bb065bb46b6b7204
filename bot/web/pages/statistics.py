"""The statistics page. Its charts are SVG, so it needs no script."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from flask import Blueprint, render_template

from bot.domain import DAY, date_text
from bot.services.reviewing.statistics import Series, statistics
from bot.web.context import app, chosen_site, number, reviewer

# The plotted area, within the template's view box.
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 408, 12, 158
_MOST_POINTS = 120


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str


@dataclass(frozen=True)
class Chart:
    lines: dict[str, list[Point]]
    # Where each axis is labelled.
    levels: list[Point]
    dates: list[Point]


def plot(lines: Mapping[str, Series], pattern: str, top: float | None = None) -> Chart | None:
    """None where there is nothing to draw."""
    points = [point for series in lines.values() for point in series]
    if not points:
        return None
    first, last = min(points)[0], max(points)[0]
    highest = top or _round_up(max(value for _, value in points))
    short = last - first < 3 * DAY and any(at % DAY for at, _ in points)
    date_pattern = "%b %d, %H:%M" if short else "%Y-%m-%d"

    def place(at: int, value: float, label: str) -> Point:
        across = (at - first) / (last - first) if last > first else 0.5
        x, y = _LEFT + across * (_RIGHT - _LEFT), _BOTTOM - value / highest * (_BOTTOM - _TOP)
        return Point(round(x, 1), round(y, 1), label)

    def thinned(series: Series) -> Series:
        return series[:: -math.ceil(len(series) / _MOST_POINTS) or 1][::-1]

    return Chart(
        {
            name: [
                place(at, value, f"{date_text(at, date_pattern)}: {pattern.format(value)} {name}")
                for at, value in thinned(series)
            ]
            for name, series in lines.items()
        },
        [place(first, level, pattern.format(level)) for level in (0, highest / 2, highest)],
        [place(at, 0, date_text(at, date_pattern)) for at in sorted({first, last})],
    )


def _round_up(value: float) -> float:
    """To a round number whose half is whole."""
    unit = 10 ** math.floor(math.log10(max(value, 1)))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= max(value, 2))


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
