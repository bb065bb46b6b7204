"""How near a candidate's vectors are to the query's, beside those of the query's neighbours."""

import numpy as np

from bot.matching.batch import NEIGHBOURS
from bot.matching.evidence import CROWD, Evidence
from bot.matching.rows import Floats, ranks, slices


def columns(evidence: Evidence) -> dict[str, Floats]:
    query, rows, neighbours = evidence.pairs.query, evidence.compared_rows, evidence.neighbours
    own, (wholes, titles) = evidence.similarity[rows], evidence.cosines[:, rows]
    # A row for each query, with its neighbours' similarities from the highest down.
    rivals = np.full((len(evidence.batch), NEIGHBOURS), -np.inf)
    similarity = evidence.similarity[evidence.compared.rows_of(neighbours)]
    rivals[neighbours.query, ranks(neighbours.query)] = similarity
    rivals = -np.sort(-rivals)
    highest = rivals[query, :CROWD]
    crowd, best = highest.mean(1, where=highest > -np.inf), evidence.best[query]
    return {
        "similarity": own,
        "behind_best": own - best,
        "above_crowd": own - crowd,
        "similarity_rank": (rivals[query] > own[:, None]).sum(1).astype(float),
        "title_minus_whole": titles[:, 1] - wholes[:, 0],
        "titles_against_bodies": (wholes[:, 1] + titles[:, 0]) / 2 - own,
        # High for a question that is close to everything in the neighbourhood.
        "hub": _to_the_crowd(evidence) - crowd,
        "best": best,
    }


def _to_the_crowd(evidence: Evidence) -> Floats:
    count, whole, found = len(evidence.batch), evidence.whole, np.empty(len(evidence))
    targets = evidence.vector_rows[evidence.compared_rows]
    crowd = evidence.vector_rows[evidence.compared.rows_of(evidence.crowd)]
    each = zip(
        slices(evidence.pairs.query, count), slices(evidence.crowd.query, count), strict=True
    )
    for rows, members in each:
        if rows.stop > rows.start:
            found[rows] = whole[targets[rows]] @ whole[crowd[members]].mean(0)
    return found
