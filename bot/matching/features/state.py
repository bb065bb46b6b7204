"""A candidate's answers, age and closure, as they were at the query's time."""

import numpy as np

from bot.domain import DAY
from bot.matching.closures import NO_ORIGINAL
from bot.matching.evidence import Evidence
from bot.matching.rows import Floats


def columns(evidence: Evidence) -> dict[str, Floats]:
    facts, rows, answers = evidence.facts, evidence.fact_rows, evidence.answers
    as_of = evidence.batch.as_of[evidence.pairs.query]
    return {
        # Some dumps have no answers at all, which says nothing about their questions.
        "answers": np.where(evidence.total(answers) > 0, answers, np.nan),
        "age_days": (evidence.present - facts.created_at[rows]) / DAY,
        "closed": (facts.closed_at[rows] < as_of).astype(float),
        "is_duplicate": (evidence.originals != NO_ORIGINAL).astype(float),
    }
