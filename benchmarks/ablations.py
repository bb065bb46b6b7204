"""What each group of the ranker's features adds, on the data that choices are made on.

    python -m benchmarks.ablations DUMPS WORK

WORK must not hold travel's later months: the folder of `scripts/train_shipped.py` suits. Each site
with bodies is scored by a ranker that never saw it.
"""

import re
from pathlib import Path

import numpy as np
import typer

from benchmarks.workbench import REPORTED_FROM, REPORTER, workbench
from bot.cli.printing import print_table
from bot.domain import timestamp
from bot.learning.examples import Candidates, candidate_lists
from models.ranker import Ranked, Ranker

CHOSEN_FROM = timestamp("2016-01-01")
WITH_BODIES = ("cooking", "crypto", "stats-sample")
GROUPS = {
    "nothing": "$^",
    "closures and links": "closure|link|vote|is_duplicate|closed_neighbours",
    "plain links": "link|vote_share$|behind_most_voted",
    "tags": "tags",
    "the title apart from the body": "title_minus|titles_against",
    "shared title words": "words",
    "answers, age, state": "answers|age_days|^closed$|is_duplicate",
}


def main(dumps: Path, work: Path) -> None:
    with workbench(dumps, work) as bench:
        every = [bench.load("travel", REPORTED_FROM["travel"]), *map(bench.load, WITH_BODIES)]
        lists = {
            labels.site: candidate_lists(
                bench.engine.searcher(labels.site), labels, 0, False, REPORTER
            )
            for labels in every
        }
    travel = lists.pop("travel")
    earlier = [one for one in travel if one.case.question.created_at < CHOSEN_FROM]
    later = [one for one in travel if one.case.question.created_at >= CHOSEN_FROM]
    rows = []
    for group, pattern in GROUPS.items():
        on_travel, on_others = ranks(earlier, later, pattern), []
        for site, tested in lists.items():
            rest = [one for other, some in lists.items() if other != site for one in some]
            on_others += ranks(earlier + rest, tested, pattern)
        rows.append([group, summary(on_travel), summary(on_others)])
    print_table(["Without", f"travel ({len(on_travel)})", f"with bodies ({len(on_others)})"], rows)


def ranks(known: list[Candidates], tested: list[Candidates], left_out: str) -> list[float]:
    def kept(ranked: Ranked) -> Ranked:
        columns = {name: c for name, c in ranked.features.items() if not re.search(left_out, name)}
        return Ranked(columns, ranked.is_original)

    ranker = Ranker.fit([kept(one.ranked) for one in known], seed=0)
    hits = (
        one.ranked.is_original[np.argsort(-ranker.scores(one.ranked.features))]
        for one in tested
        if one.case.originals
    )
    return [hit.argmax() + 1 if hit.any() else np.inf for hit in hits]


def summary(found: list[float]) -> str:
    return " / ".join(f"{np.mean(np.array(found) <= k):.3f}" for k in (1, 5, 10))


if __name__ == "__main__":
    typer.run(main)
