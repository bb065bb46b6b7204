"""Which sites the shipped version learns from, and which of their links and labels go where."""

from pathlib import Path

from bot.app import App
from bot.domain import END_OF_TIME, Span, timestamp
from bot.training.judged import JudgedPair, read_judged
from bot.training.labels import Labels
from models.manifest import Encoding
from models.pairs import DUPLICATE, RELATIONS
from models.tuning.lessons import Site

JUDGED = Path(__file__).parents[2] / "data" / "judged"
# Travel is the only one with all its closures and their real dates, so it alone fits confidence.
CALIBRATION_SITE = "travel"
CALIBRATION = Span(timestamp("2016-01-01"), timestamp("2016-07-01"))
IMPORTED_UNTIL = {
    CALIBRATION_SITE: CALIBRATION.until,
    "askubuntu-titles": timestamp("2014-07-01"),
    "physics": timestamp("2013-04-01"),
    **dict.fromkeys(("askubuntu-sample", "crypto", "stats-sample"), END_OF_TIME),
    **dict.fromkeys(("windowsphone", "android-sample", "mathematica-sample"), END_OF_TIME),
    "webmasters-sample": END_OF_TIME,
}
# The shipped version is measured on these, so it learns nothing from them.
LEFT_OUT = ("windowsphone", "android-sample", "mathematica-sample", "webmasters-sample")
# Whole sites, whose shortlists are like a user's. Those of askubuntu-titles are not: it has several
# times a real site's share of duplicates.
DENSE = ("travel", "physics", "crypto", "windowsphone")
# It shares questions with the period of askubuntu-titles that is reported.
WITHOUT_LINKS = ("askubuntu-sample",)
# What comes later is left for calibrating, here and by `bot train`.
_LEARNED_UNTIL = {CALIBRATION_SITE: CALIBRATION.since, "askubuntu-titles": timestamp("2014-04-01")}
_MOST_CLOSURES = 1000
_ONE_HELD_OUT_IN = 6


def learned_until(app: App, site: str) -> int:
    imported = Labels(app.database, site, IMPORTED_UNTIL[site])
    return _LEARNED_UNTIL.get(site) or max(imported.asked.values()) + 1


def judged_pairs(labels: Labels) -> tuple[list[JudgedPair], list[JudgedPair]]:
    """Those that tune the encoder and ASIM, and those that are held out for the judgement."""
    file = JUDGED / "training" / f"{labels.site}.tsv"
    pairs = read_judged(file) if file.exists() else []

    def tunes(pair: JudgedPair) -> bool:
        return pair.question_id in labels.asked and pair.question_id % _ONE_HELD_OUT_IN > 0

    return [pair for pair in pairs if tunes(pair)], [pair for pair in pairs if not tunes(pair)]


def tuning_site(labels: Labels, encoding: Encoding) -> Site:
    judged = [
        (pair.question_id, pair.target_id, RELATIONS.index(pair.relation))
        for pair in judged_pairs(labels)[0]
    ]
    count = 0 if labels.site in WITHOUT_LINKS else min(len(labels.originals), _MOST_CLOSURES)
    # Half of the closures, and as many pairs of the other three relations together.
    pairs = [pair for pair in labels.graph.sample(count // 2, 0) if pair.label == DUPLICATE]
    pairs += [pair for pair in labels.graph.sample(count // 6, 0) if pair.label != DUPLICATE]
    linked = [(pair.newer, pair.older, pair.label) for pair in pairs]
    questions = labels.questions({id_ for pair in judged + linked for id_ in pair[:2]})
    ids = sorted(questions, key=lambda id_: (labels.asked[id_], id_))
    rows = {id_: row for row, id_ in enumerate(ids)}
    return Site(
        [encoding.text(questions[id_].title, questions[id_].body).question for id_ in ids],
        [(rows[newer], rows[older], label) for newer, older, label in judged],
        [(rows[newer], rows[older], label) for newer, older, label in linked],
    )
