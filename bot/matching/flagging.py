"""The one rule that makes a question a likely duplicate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection

from bot.domain import Match, Suggestion
from bot.matching.rows import Bools
from bot.sites import is_meta
from bot.store.content import posts
from models.chances import expit, logit
from models.ranking.judgement import conflicting

if TYPE_CHECKING:
    from bot.matching.scoring import Scored


def threshold(spread: Sequence[float], agreement: float, shift: float = 0) -> float:
    """A site's *line*: the lowest chance at which a version's `spread` has a mean of `agreement`.

    `shift` is how far the site's audits have moved it, in log-odds. Nothing else does.
    """
    chances = np.array(spread)
    means = chances.cumsum() / np.arange(1, len(chances) + 1)
    line = float(min([agreement, *chances[means >= agreement]]))
    return float(expit(logit(line) + shift)) if shift else line


def offered(match: Match, needs_answers: bool) -> list[Suggestion]:
    """What `eligible` says, for a stored match. Conflicting codes keep a chance under any line."""
    return [s for s in match.suggestions if s.flagged or s.target_answered or not needs_answers]


def needs_answers(connection: Connection, site: str) -> bool:
    """Whether a stored target must have an answer to make a likely duplicate."""
    return not is_meta(site) and posts.has_answers(connection, site)


def at_line(match: Match, line: float, needs_answers: bool) -> Match:
    """A stored match as it would be under another line."""
    passing = [one for one in offered(match, needs_answers) if one.chance >= line]
    ordered = [*passing[:1], *(one for one in match.suggestions if one not in passing[:1])]
    again = (replace(one, rank=n, flagged=one in passing) for n, one in enumerate(ordered, 1))
    return replace(match, suggestions=tuple(again))


def eligible(site: str, scored: "Scored") -> Bools:
    """The targets that the site would accept, and that no error code or curator rules out."""
    shortlist = scored.shortlist
    # Some dumps hold no answers at all, and then the lack of one says nothing.
    accepted: Bools = shortlist.answered | np.isnan(shortlist.features["answers"]) | is_meta(site)
    return accepted & ~shortlist.ruled_out & ~conflicting(shortlist.features, len(shortlist))
