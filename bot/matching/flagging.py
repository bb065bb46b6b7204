"""The one rule that makes a question a likely duplicate."""

import numpy as np

from bot.matching.rows import Bools
from bot.matching.scoring import Scored
from bot.sites import is_meta
from models.ranking.judgement import conflicting
from models.version import ModelVersion


def threshold(version: ModelVersion, agreement: float) -> float:
    """The lowest chance at which the likely duplicates have a mean chance of `agreement`."""
    spread = np.array((version.judgement or version.calibration).quantiles)
    means = spread.cumsum() / np.arange(1, len(spread) + 1)
    return float(min([agreement, *spread[means >= agreement]]))


def eligible(site: str, scored: Scored) -> Bools:
    """The targets that the site would accept, and that no error code or curator rules out."""
    shortlist = scored.shortlist
    # Some dumps hold no answers at all, and then the lack of one says nothing.
    accepted: Bools = shortlist.answered | np.isnan(shortlist.features["answers"]) | is_meta(site)
    return accepted & ~shortlist.ruled_out & ~conflicting(shortlist.features, len(shortlist))
