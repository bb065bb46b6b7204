"""What was closed against a candidate, or linked to it, before the query's time."""

import numpy as np

from bot.domain import DAY
from bot.matching.evidence import Evidence
from bot.matching.retrievers import CLOSURE_VOTES, VOTE_SOFTNESS
from bot.matching.rows import Floats, Ints, Pairs, distinct, maxima, ranks, slices, totals

_BROAD_SOFTNESS = 0.2
_RECENT_DAYS = 120
_GROUPS_AT_ONCE = 8


def columns(evidence: Evidence) -> dict[str, Floats]:
    links, count = evidence.links, len(evidence)
    source, target = evidence.compared.rows_of(links.sources), evidence.pairs.rows_of(links.targets)
    behind_best = evidence.similarity - evidence.best[evidence.compared.query]
    days = (evidence.present[target] - links.date).clip(0) / DAY

    found: dict[str, Floats] = {}
    kinds = ("closure", links.is_closure), ("link", ~links.is_closure)
    for (name, chosen), closeness in zip(kinds, _to_centres(evidence, target, source), strict=True):
        rows, sources = target[chosen], source[chosen]
        found |= _received(evidence, name, rows, behind_best[sources], days[chosen])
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


def _to_centres(evidence: Evidence, target: Ints, source: Ints) -> Floats:
    """[with its closures' sources or with all its links' sources, candidate]

    A target together with what points at it describes its subject better than it does alone. This
    is the similarity between the query and the sum of their vectors.
    """
    own, whole, linked = evidence.compared_rows, evidence.whole, distinct(target)
    group, member = np.append(target, linked), np.append(source, own[linked])
    counts = np.ones((2, len(group)), np.float32)
    counts[0, : len(target)] = evidence.links.is_closure
    cosines = np.tile(evidence.cosines[0, own, 0], (2, 1))
    for kind, each in enumerate(counts * evidence.cosines[0, member, 0]):
        cosines[kind, linked] = totals(group, each, len(evidence))[linked]

    squares = np.tile(np.vecdot(whole, whole)[evidence.vector_rows[own]], (2, 1))
    order = group.argsort(kind="stable")
    place, counts = np.searchsorted(linked, group[order]), counts[:, None, order]
    stored = evidence.vector_rows[member[order]]
    # One product with noughts and ones sums a few groups, far quicker than `np.add.reduceat`.
    block = (ranks(evidence.pairs.query[linked]) % _GROUPS_AT_ONCE == 0).cumsum() - 1
    blocks = block.max(initial=-1) + 1
    for some, rows in zip(slices(block, blocks), slices(block[place], blocks), strict=True):
        is_in = np.arange(some.start, some.stop)[:, None] == place[rows]
        sums = (is_in * counts[..., rows]) @ whole.take(stored[rows], 0)
        squares[:, linked[some]] = np.vecdot(sums, sums)
    return evidence.batch.similarity(cosines / np.sqrt(squares))


def _closed_share(evidence: Evidence) -> Floats:
    """For each query, the share of its crowd that was closed as a duplicate."""
    sent, crowd, queries = evidence.batch.neighbours_links, evidence.crowd, len(evidence.batch)
    closed = np.isin(crowd.keys, distinct(sent.sources.keys[sent.is_closure]))
    sizes = np.bincount(crowd.query, minlength=queries).clip(1)
    return totals(crowd.query, closed, queries) / sizes
