"""The features that come from what was closed against a candidate, or linked to it, before."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from bot.domain import DAY, LinkKind
from bot.matching.candidates import CLOSURE_VOTES, VOTE_SOFTNESS, Evidence
from bot.store.vectors import Vectors

Column = NDArray[np.float64]

CROWD = 30  # the nearest questions, which stand for the neighbourhood
_BROAD_SOFTNESS = 0.2
_RECENT_DAYS = 120


def history_features(
    evidence: Evidence, place: Mapping[int, int], whole: Vectors, behind_best: Column
) -> dict[str, Column]:
    """`place` gives each question's row in `whole` and `behind_best`."""
    count = len(evidence.candidates)
    candidate = {id_: row for row, id_ in enumerate(evidence.candidates)}
    own_places = [place[id_] for id_ in evidence.candidates]
    links = {
        (link.source_id, link.target_id, link.kind is not LinkKind.LINKED, link.created_at)
        for link in evidence.sent + evidence.received
        if link.source_id in place
    }
    table = [
        (place[source], candidate.get(source, -1), candidate.get(target, -1), is_closure, date)
        for source, target, is_closure, date in sorted(links)
    ]
    source_place, source, target, is_closure, date = np.array(table, np.int64).reshape(-1, 5).T
    days = (evidence.present - date).clip(0) / DAY

    columns: dict[str, Column] = {}
    centre = whole[own_places]
    for name, kind in (("closure", 1), ("link", 0)):
        chosen = (is_closure == kind) & (target >= 0)
        rows = target[chosen]
        columns |= _received(name, count, rows, behind_best[source_place[chosen]], days[chosen])
        # A target together with what points at it describes its subject better than it does alone.
        centre = centre + (np.arange(count)[:, None] == rows) @ whole[source_place[chosen]]
        closeness = centre @ evidence.vector / np.linalg.norm(centre, axis=1)
        columns[f"{name}_centre"] = closeness
        columns[f"{name}_centre_behind_best"] = closeness - closeness.max()

    votes = np.exp(behind_best[own_places].astype(float) / VOTE_SOFTNESS)
    votes += columns["closure_votes"] + columns["link_votes"] / CLOSURE_VOTES
    joined = np.zeros((count, count))
    between = (source >= 0) & (target >= 0)
    joined[source[between], target[between]] = joined[target[between], source[between]] = 1
    crowd = set(evidence.voters[:CROWD])
    closed = crowd & {source_id for source_id, _, closure, _ in links if closure}
    return columns | {
        "vote_share": votes / votes.sum(),
        "behind_most_voted": np.log(votes / votes.max()),
        "linked_vote_share": joined @ votes / votes.sum(),
        "closed_neighbours": np.full(count, len(closed) / max(1, len(crowd))),
    }


def _received(
    name: str, count: int, rows: NDArray[np.int64], behind_best: Column, days: Column
) -> dict[str, Column]:
    """Each link has its target's row, its source's similarity to the question, and its age."""

    def total(values: Column) -> Column:
        return np.bincount(rows, values, count).astype(float)

    received = total(np.ones(len(rows)))
    nearest, latest = np.full(count, np.nan), np.full(count, np.nan)
    np.fmax.at(nearest, rows, behind_best)
    np.fmin.at(latest, rows, days)
    recency = np.exp(-days / _RECENT_DAYS)
    votes = total(np.exp(behind_best / VOTE_SOFTNESS))
    recent_votes = total(np.exp(behind_best / _BROAD_SOFTNESS) * recency)
    return {
        f"{name}s": received,
        f"recent_{name}s": total(recency),
        f"days_since_{name}": latest,
        f"nearest_{name}": nearest,
        f"mean_{name}": total(behind_best) / np.where(received, received, np.nan),
        f"{name}_votes": votes,
        # The half keeps a lone, faint vote from counting as all of them.
        f"{name}_vote_share": votes / (votes.sum() + 0.5),
        f"recent_{name}_votes": recent_votes,
        f"recent_{name}_vote_share": recent_votes / (recent_votes.sum() + 0.5),
    }
