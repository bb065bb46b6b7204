"""Which of a question's targets may be flagged, and in what order they are shown."""

import numpy as np

from bot.matching.rows import Bools, Floats, Ints
from bot.matching.scoring import Scored
from bot.sites import is_meta
from models.ranking.judgement import conflicting


def eligible(site: str, scored: Scored, judges: bool) -> Bools:
    """The targets that the site would accept, and that don't name another error code."""
    shortlist = scored.shortlist
    # Some dumps hold no answers at all, and then the lack of one says nothing.
    accepted: Bools = shortlist.answered | np.isnan(shortlist.features["answers"]) | is_meta(site)
    return accepted & ~conflicting(shortlist.features, len(shortlist)) if judges else accepted


def offered(scores: Floats, allowed: Bools) -> int | None:
    """The row of the best target that is allowed, if any is."""
    rows = np.flatnonzero(allowed)
    return int(rows[scores[rows].argmax()]) if len(rows) else None


def order(confidences: Floats, flagged: int | None) -> Ints:
    """By confidence, except that the flagged target leads."""
    rows = np.argsort(-confidences, kind="stable")
    return rows if flagged is None else np.array([flagged, *rows[rows != flagged]])
