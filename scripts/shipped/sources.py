"""Which sites the shipped version learns from, and which of their links and labels go where."""

from pathlib import Path

from bot.domain import END_OF_TIME, Span, timestamp
from bot.training.site.judged import JudgedPair, read_judged

JUDGED = Path(__file__).parents[2] / "data" / "judged"
# Travel is the only one with all its closures and their real dates, so it alone fits confidence.
CALIBRATION_SITE = "travel"
CALIBRATION = Span(timestamp("2016-01-01"), timestamp("2016-07-01"))
# The shipped version is measured on these, so it learns nothing from them.
LEFT_OUT = ("windowsphone", "android-sample", "mathematica-sample", "webmasters-sample")
IMPORTED_UNTIL = {
    CALIBRATION_SITE: CALIBRATION.until,
    "askubuntu-titles": timestamp("2014-07-01"),
    **dict.fromkeys(("askubuntu-sample", "crypto", "stats-sample", "travel-sample"), END_OF_TIME),
    **dict.fromkeys(("stackoverflow-sample", "gamedev-sample", "ai", "iot"), END_OF_TIME),
    **dict.fromkeys(LEFT_OUT, END_OF_TIME),
}
# Large whole sites, whose shortlists are like a user's. Those of askubuntu-titles are not: it has
# several times a real site's share of duplicates.
DENSE = ("travel", "crypto", "windowsphone")
# It shares questions with the period of askubuntu-titles whose recall is reported.
UNRANKED = ("askubuntu-sample",)
# What comes later is left for calibrating, here and by `bot train`.
LEARNED_UNTIL = {CALIBRATION_SITE: CALIBRATION.since, "askubuntu-titles": timestamp("2014-04-01")}
_ONE_HELD_OUT_IN = 3


def judged_pairs(site: str) -> list[JudgedPair]:
    return read_judged(JUDGED / "training" / f"{site}.tsv")


def is_held_out(question_id: int) -> bool:
    """From ASIM, so that the judgement learns how far to trust it on pairs that are new to it."""
    return question_id % _ONE_HELD_OUT_IN == 0
