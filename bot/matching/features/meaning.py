"""How near a candidate's vectors are to the query's, beside those of the query's neighbours."""

import numpy as np

from bot.matching.batch import NEIGHBOURS
from bot.matching.evidence import CROWD, Evidence
from bot.matching.rows import Floats, ranks, slices

_SAME_VECTOR = 0.999


def columns(evidence: Evidence) -> dict[str, Floats]:
    query, rows, neighbours = evidence.pairs.query, evidence.compared_rows, evidence.neighbours
    own, scaled = evidence.similarity[rows], evidence.batch.similarity
    wholes, titles = scaled(evidence.cosines[:, rows])
    # A row for each query, with its neighbours' similarities from the highest down.
    rivals = np.full((len(evidence.batch), NEIGHBOURS), -np.inf)
    similarity = evidence.similarity[evidence.compared.rows_of(neighbours)]
    rivals[neighbours.query, ranks(neighbours.query)] = similarity
    rivals = -np.sort(-rivals)
    highest = rivals[:, :CROWD]
    sums, sizes = highest.sum(1, where=highest > -np.inf), (highest > -np.inf).sum(1)
    crowd, best = sums[query] / sizes[query], evidence.best[query]
    above = np.empty(len(evidence))
    for theirs, some in zip(-rivals, slices(query, len(rivals)), strict=True):
        above[some] = theirs.searchsorted(-own[some])
    own_fit = np.vecdot(evidence.batch.whole, evidence.batch.titles)[query]
    target_fit = np.vecdot(evidence.whole, evidence.titles)[evidence.vector_rows[rows]]
    return {
        "similarity": own,
        "behind_best": own - best,
        "above_crowd": own - crowd,
        "similarity_rank": above,
        "title_minus_whole": titles[:, 1] - wholes[:, 0],
        "titles_against_bodies": (wholes[:, 1] + titles[:, 0]) / 2 - own,
        # High for a question that is close to everything in the neighbourhood.
        "hub": scaled(_to_the_crowd(evidence)) - crowd,
        "best": best,
        # Low for a title such as "Please help", which says little of its body.
        "own_title_fit": scaled(own_fit.astype(float)),
        "target_title_fit": scaled(target_fit.astype(float)),
        "title_only": (own_fit > _SAME_VECTOR).astype(float),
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
