"""What was closed against a candidate, or linked to it, before the query's time."""

import numpy as np
from scipy import sparse

from bot.domain import DAY
from bot.matching.evidence import Evidence
from bot.matching.retrievers import CLOSURE_VOTES, VOTE_SOFTNESS
from bot.matching.rows import Floats, Ints, Pairs, distinct, maxima, totals

_BROAD_SOFTNESS = 0.2
_RECENT_DAYS = 120


def columns(evidence: Evidence) -> dict[str, Floats]:
    links, count = evidence.links, len(evidence)
    source, target = evidence.compared.rows_of(links.sources), evidence.pairs.rows_of(links.targets)
    behind_best = evidence.similarity - evidence.best[evidence.compared.query]
    days = (evidence.present[target] - links.date).clip(0) / DAY

    found: dict[str, Floats] = {}
    # A target together with what points at it describes its subject better than it does alone.
    group, member = np.arange(count), evidence.compared_rows
    for name, chosen in (("closure", links.is_closure), ("link", ~links.is_closure)):
        rows, sources = target[chosen], source[chosen]
        found |= _received(evidence, name, rows, behind_best[sources], days[chosen])
        group, member = np.append(group, rows), np.append(member, sources)
        closeness = _to_the_centre(evidence, group, member)
        found[f"{name}_centre"] = closeness
        found[f"{name}_centre_behind_best"] = closeness - evidence.most(closeness)

    votes = np.exp(behind_best[evidence.compared_rows] / VOTE_SOFTNESS)
    votes += found["closure_votes"] + found["link_votes"] / CLOSURE_VOTES
    sender = evidence.pairs.rows_of(links.sources)
    ends = sender[sender >= 0], target[sender >= 0]
    one, other = Pairs.union(Pairs(*ends), Pairs(*ends[::-1]))
    closed = links.is_closure
    nearest_closed = maxima(target[closed], evidence.similarity[source[closed]], count)
    nearest = np.fmax(evidence.similarity[evidence.compared_rows], nearest_closed)
    return found | {
        "best_similarity_in_group": evidence.most_in_group(nearest),
        "vote_share": votes / evidence.total(votes),
        "behind_most_voted": np.log(votes / evidence.most(votes)),
        "linked_vote_share": totals(one, votes[other], count) / evidence.total(votes),
        "closed_neighbours": _closed_share(evidence)[evidence.pairs.query],
    }


def _received(
    evidence: Evidence, name: str, rows: Ints, behind_best: Floats, days: Floats
) -> dict[str, Floats]:
    """Each link has its target's row, its source's similarity to the question, and its age."""

    def total(values: Floats) -> Floats:
        return totals(rows, values, len(evidence))

    received, recency = total(np.ones(len(rows))), np.exp(-days / _RECENT_DAYS)
    votes = total(np.exp(behind_best / VOTE_SOFTNESS))
    recent_votes = total(np.exp(behind_best / _BROAD_SOFTNESS) * recency)
    return {
        f"{name}s": received,
        f"recent_{name}s": total(recency),
        f"days_since_{name}": -maxima(rows, -days, len(evidence)),
        f"nearest_{name}": maxima(rows, behind_best, len(evidence)),
        f"mean_{name}": total(behind_best) / np.where(received, received, np.nan),
        f"{name}_votes": votes,
        # The half keeps a lone, faint vote from counting as all of them.
        f"{name}_vote_share": votes / (evidence.total(votes) + 0.5),
        f"recent_{name}_votes": recent_votes,
        f"recent_{name}_vote_share": recent_votes / (evidence.total(recent_votes) + 0.5),
    }


def _to_the_centre(evidence: Evidence, group: Ints, member: Ints) -> Floats:
    """The cosine between each candidate's query and the sum of its group's vectors."""
    places, shape = (group, evidence.vector_rows[member]), (len(evidence), len(evidence.whole))
    centres = sparse.csr_array((np.ones(len(group), np.float32), places), shape) @ evidence.whole
    lengths: Floats = np.sqrt(np.vecdot(centres, centres))
    cosines = totals(group, evidence.cosines[0, member, 0], len(evidence)) / lengths
    return evidence.batch.similarity(cosines)


def _closed_share(evidence: Evidence) -> Floats:
    """For each query, the share of its crowd that was closed as a duplicate."""
    sent, crowd, queries = evidence.batch.neighbours_links, evidence.crowd, len(evidence.batch)
    closed = np.isin(crowd.keys, distinct(sent.sources.keys[sent.is_closure]))
    sizes = np.bincount(crowd.query, minlength=queries).clip(1)
    return totals(crowd.query, closed, queries) / sizes
