"""The time to match one new question on physics, against a site of its oldest tenth.

python -m benchmarks.site_size DUMPS WORK
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.timing import Stopwatch, cold_matcher, newest
from benchmarks.workbench import REPORTER, Workbench, workbench
from bot.jobs.importing.dump_import import ingest
from bot.matching.query import Query
from bot.stackexchange.dump import Dump
from bot.store.content import vectors
from bot.training.site.labels import Labels

WHOLE, TENTH = "physics", "physics-tenth"
QUESTIONS = 300


def load_tenth(bench: Workbench, whole: Labels) -> None:
    """With the vectors that the whole site has already."""
    database, key = bench.app.database, bench.app.models.encoding().key
    until = list(whole.asked.values())[len(whole.asked) // 10]
    ingest(database, TENTH, Dump.open(bench.dumps / f"{WHOLE}.7z"), REPORTER, until=until)
    tenth = Labels(database, TENTH, until)
    questions = list(tenth.questions(tenth.asked).values())
    with database.write() as connection:
        stored = vectors.load(connection, WHOLE, key, tenth.asked)
        both = np.array([stored[question.id] for question in questions])
        vectors.save(connection, TENTH, key, questions, both[:, 0], both[:, 1])


def main(dumps: Path, work: Path) -> None:
    with workbench(dumps, work) as bench:
        labels = bench.load(WHOLE)
        load_tenth(bench, labels)
        matchers = {site: cold_matcher(bench.app, site) for site in (TENTH, WHOLE)}
        watch = Stopwatch()
        for number, question in enumerate(newest(labels, 1 + QUESTIONS)):
            # With an id that is stored on neither site, so both have to embed it.
            query = Query.replayed(replace(question, id=2**31 - 1))
            for site, matcher in matchers.items():
                with watch.timing(site if number else "loading the index", 1):
                    matcher.match([query])
        for site, matcher in matchers.items():
            size = len(matcher.searcher.index)
            print(f"{site:14} {size:7,} questions: {1000 / watch.rate(site):.1f} ms")
        print(f"{watch.rate(TENTH) / watch.rate(WHOLE):.2f}×")


if __name__ == "__main__":
    typer.run(main)
