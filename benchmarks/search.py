"""How often a search finds what a curator is looking for, beside BM25 and the encoder alone.

python -m benchmarks.search DUMPS WORK
"""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import typer

from benchmarks.workbench import workbench
from bot.app import App
from bot.cli.printing import print_table
from bot.domain import END_OF_TIME, Question, Span, timestamp
from bot.matching.search.terms import telling_words
from bot.services.search import search
from bot.training.site.bm25 import Bm25
from bot.training.site.evaluate import RANKS
from bot.training.site.labels import Labels

# A draft whose title is the words and whose date is the search's, and the results that are right.
Case = tuple[Question, Collection[int]]
_FEW_WORDS = 3


def cases(labels: Labels, period: Span, sample: int) -> Iterator[tuple[str, list[Case]]]:
    dice = random.Random(0)
    every = [case for batch in labels.cases(period, None, 0).batches() for case in batch]
    asked = [(replace(case.question, body=""), case.originals) for case in every]
    duplicates = [(question, originals) for question, originals in asked if originals]
    yield "A duplicate's title, for its original", duplicates

    def shortened(some: list[Case]) -> Iterator[Case]:
        for question, right in dice.sample(some, min(sample, len(some))):
            if words := telling_words(question.title):
                kept = dice.sample(words, min(_FEW_WORDS, len(words)))
                yield replace(question, title=" ".join(sorted(kept, key=words.index))), right

    yield "Three words of it, for its original", list(shortened(duplicates))
    now = max(labels.asked.values()) + 1
    others: list[Case] = [(replace(q, created_at=now), {q.id}) for q, right in asked if not right]
    yield "Three words of another title, for that question", list(shortened(others))


def compare(app: App, site: str, period: Span, sample: int) -> None:
    labels = Labels(app.database, site, period.until, verdicts=False)
    searchable = labels.cases(Span(0, period.until), None, 0).batches()
    bm25 = Bm25(case.question for batch in searchable for case in batch)
    index, encoder, most, rows = app.index(site), app.encoder(site), max(RANKS), []
    index.catch_up()
    for kind, some in cases(labels, period, sample):
        ranks = defaultdict(list)
        vectors = encoder.vectors([draft.title for draft, _ in some])
        for (draft, right), vector in zip(some, vectors, strict=True):
            at = draft.created_at
            found = {
                "BM25": bm25.best(draft, most)[0],
                "Encoder alone": index.nearest(vector, most, at),
                "Search": [one.id for one in search(app, site, draft.title, most, as_of=at)],
            }
            for system, ids in found.items():
                ranks[system].append(next((n for n, i in enumerate(ids) if i in right), most))
        recalls = [
            " / ".join(f"{sum(rank < k for rank in each) / len(some):.3f}" for k in RANKS)
            for each in ranks.values()
        ]
        rows.append([kind, str(len(some)), *recalls])
    print_table([f"Recall@{' / '.join(map(str, RANKS))}", "Searches", *ranks], rows)


def main(
    dumps: Path,
    work: Path,
    site: str = "askubuntu-titles",
    since: str = "2014-07-01",
    until: str | None = None,
    sample: int = 200,
) -> None:
    with workbench(dumps, work) as bench:
        bench.load(site)
        period = Span(timestamp(since), timestamp(until) if until else END_OF_TIME)
        compare(bench.app, site, period, sample)


if __name__ == "__main__":
    typer.run(main)
