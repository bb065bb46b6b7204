"""What the ranker is told of each candidate. To add features, write a file and name it here.

Each column has a value for each candidate, and NaN where there is nothing to measure. A trained
ranker finds its columns by name, so a column's meaning must never change: add another.
"""

from collections.abc import Callable

from bot.matching.evidence import Evidence
from bot.matching.features import links, meaning, rare_tokens, state, wording
from bot.matching.rows import Floats

FEATURES: tuple[Callable[[Evidence], dict[str, Floats]], ...] = (
    meaning.columns,
    wording.columns,
    rare_tokens.columns,
    state.columns,
    links.columns,
)
