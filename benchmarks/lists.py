"""What a canonical list adds, and what it costs. Run: python -m benchmarks.lists DUMPS WORK

We have no curator's list of then, so the originals that were most used before the period stand
in for one. Random questions stand in for a long and careless list. The ranker alone is measured.
"""

import random
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.workbench import workbench
from bot.app import App
from bot.domain import CanonicalList, ListEntry, timestamp
from bot.matching.batch import LinkFilter
from bot.matching.candidates import Candidates
from bot.matching.query import Query
from bot.matching.scoring import shortlists
from bot.matching.site_reader import Searcher
from bot.store.review import lists
from bot.training.site.labels import Labels

# No shipped weight was fitted on this period, and no choice was made on it.
SITE, SINCE = "askubuntu-titles", timestamp("2014-07-01")
NAME = "benchmark"
MOST_USED, RANDOM, BATCH = 300, 3000, 32


class WithoutLinks(Searcher):
    def candidates(
        self, queries: Sequence[Query], keep_link: LinkFilter | None = None
    ) -> Candidates:
        return super().candidates(queries, lambda links: np.zeros(len(links.id), bool))


def measure(app: App, searcher: Searcher, labels: Labels, entries: list[ListEntry]) -> str:
    ids = [id_ for id_ in labels.originals if labels.asked[id_] >= SINCE]
    queries = [*map(Query.when_asked, labels.questions(ids).values())]
    ranker, places = app.matcher(SITE).version.ranker, []
    shortlists(searcher, ranker, queries[:1])  # Loads the index.
    if entries:
        with app.database.write() as connection:
            lists.save(connection, SITE, [CanonicalList(NAME, tuple(entries))], NAME, NAME)
    try:
        started = time.process_time()
        for start in range(0, len(queries), BATCH):
            batch = queries[start : start + BATCH]
            found, _ = shortlists(searcher, ranker, batch)
            for query, rows in zip(batch, found.rows_by_query(len(batch)), strict=True):
                is_right = np.isin(found.target[rows], [*labels.right_targets(query.question.id)])
                places.append(is_right.argmax() if is_right.any() else np.inf)
        each = (time.process_time() - started) / len(queries)
    finally:
        with app.database.write() as connection:
            lists.remove(connection, SITE, [NAME], NAME)
    recall = " / ".join(f"{np.mean(np.array(places) < k):.3f}" for k in (1, 5, 10))
    return f"{recall} of {len(queries)}, {each * 1000:.1f} ms each"


def main(dumps: Path, work: Path) -> None:
    with workbench(dumps, work) as bench:
        labels, app = bench.load(SITE), bench.app
        earlier = Labels(app.database, SITE, SINCE)
        used = Counter(id_ for some in earlier.originals.values() for id_ in sorted(some))
        drawn = earlier.questions(random.Random(0).sample(sorted(earlier.asked), RANDOM))
        tried = {
            "no list": [],
            f"the {MOST_USED} most used": [ListEntry(i) for i, _ in used.most_common(MOST_USED)],
            f"{RANDOM} at random, each with its title's end as a trigger": [
                ListEntry(id_, (" ".join(one.title.split()[-5:]),)) for id_, one in drawn.items()
            ],
        }
        known = app.searcher(SITE)
        for history, searcher in (("no links", WithoutLinks(**vars(known))), ("links", known)):
            for name, entries in tried.items():
                print(f"{history}, {name}: {measure(app, searcher, labels, entries)}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
