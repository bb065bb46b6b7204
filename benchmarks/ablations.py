"""What each group of the ranker's features adds, on the data that choices are made on.

python -m benchmarks.ablations DUMPS WORK
"""

import re
from pathlib import Path

import numpy as np
import typer

from benchmarks.workbench import REPORTER, workbench
from bot.cli.printing import print_table
from bot.domain import END_OF_TIME, timestamp
from bot.training.site.candidate_lists import CandidateList, candidate_lists
from models.ranking.ranker import Ranked, Ranker
from scripts.shipped.sources import CALIBRATION

SITES = ("travel", "physics", "cooking", "crypto", "stats-sample")
# The closures of physics are known only this far.
UNTIL = {"travel": CALIBRATION.until, "physics": timestamp("2014-10-01")}
GROUPS = {
    "nothing": "$^",
    "closures and links": "closure|link|vote|is_duplicate|closed_neighbours",
    "plain links": "link|^vote_share|behind_most_voted",
    "tags": "tags_shared",
    "the title apart from the body": "title_minus|titles_against",
    "shared title words": "words",
    "answers, age, state": "answers|age_days|^closed$|is_duplicate",
}


def main(dumps: Path, work: Path) -> None:
    with workbench(dumps, work) as bench:
        every = [bench.load(site, UNTIL.get(site, END_OF_TIME)) for site in SITES]
        lists = {
            labels.site: candidate_lists(bench.app.searcher(labels.site), labels, 0, REPORTER)
            for labels in every
        }
    travel = lists.pop("travel")
    earlier = [one for one in travel if one.case.question.created_at < CALIBRATION.since]
    later = [one for one in travel if one.case.question.created_at >= CALIBRATION.since]
    known = earlier + lists["physics"] + lists["cooking"]
    unseen = lists["crypto"] + lists["stats-sample"]
    rows = []
    for group, pattern in GROUPS.items():
        ranker = Ranker.fit([without(one.ranked, pattern) for one in known], seed=0)
        on_travel, on_unseen = ranks(ranker, later), ranks(ranker, unseen)
        rows.append([group, summary(on_travel), summary(on_unseen)])
    headings = ["Without", f"travel ({len(on_travel)})", f"crypto and stats ({len(on_unseen)})"]
    print_table(headings, rows)


def without(ranked: Ranked, pattern: str) -> Ranked:
    kept = {
        name: column for name, column in ranked.features.items() if not re.search(pattern, name)
    }
    return Ranked(kept, ranked.is_original)


def ranks(ranker: Ranker, tested: list[CandidateList]) -> list[float]:
    hits = (
        one.ranked.is_original[np.argsort(-ranker.scores(one.ranked.features))]
        for one in tested
        if one.case.originals
    )
    return [int(hit.argmax()) + 1 if hit.any() else np.inf for hit in hits]


def summary(found: list[float]) -> str:
    return " / ".join(f"{np.mean(np.array(found) <= k):.3f}" for k in (1, 5, 10))


if __name__ == "__main__":
    typer.run(main)
