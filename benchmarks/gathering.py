"""The speed of gathering candidates and their features, beside the first release's.

    git worktree add RELEASE 1792e3d
    python -m benchmarks.gathering DUMPS WORK RELEASE

Each side imports each site into a folder of its own under WORK.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from benchmarks.checkouts import bot, using
from benchmarks.timing import Stopwatch
from benchmarks.workbench import workbench
from bot.cli.printing import print_table
from bot.domain import Span
from bot.matching.query import Query
from bot.matching.site_reader import Searcher
from bot.store.content import posts

SITES = ("windowsphone", "travel")
# One at a time as in a quiet daemon, and the batches of `backfill` on a CPU and on a GPU.
BATCHES = (1, 64, 256)
TURNS, QUESTIONS_A_TURN = 4, 256

# Run in the release's checkout. For each line of ids, it prints the CPU time that they took.
_GATHER_IN_THE_RELEASE = """
import json, sys, time
from pathlib import Path
from benchmarks.timing import Stopwatch
from benchmarks.workbench import workbench
from bot.matching.features import features
from bot.matching.query import Query
from bot.store import posts

data, site = Path(sys.argv[1]), sys.argv[2]
with workbench(data, data) as bench:
    searcher, _ = bench.engine.searcher(site), Stopwatch()
    for line in sys.stdin:
        with searcher.database.read() as connection:
            questions = posts.by_id(connection, site, json.loads(line)).values()
        started = time.process_time()
        for question in questions:
            if (evidence := searcher.evidence(Query.replayed(question))).candidates:
                features(evidence)
        print(time.process_time() - started, flush=True)
"""


def main(dumps: Path, work: Path, release: Path) -> None:
    old, rows = work.resolve() / "release", []
    with workbench(dumps, work / "today") as bench:
        for site in SITES:
            bot(release, old, "import", dumps.resolve() / f"{site}.7z", "--site", site)
            bench.load(site)
            rows.append(_speeds(bench.app.searcher(site), release, old))
    print_table(["ms a question", "Release", *(f"Batches of {size}" for size in BATCHES)], rows)


def _speeds(searcher: Searcher, release: Path, data: Path) -> list[str]:
    """Over the site's latest questions. The two sides take turns, after one to load the index."""
    with searcher.database.read() as connection:
        warming, *ids = reversed(posts.dates(connection, searcher.site, Span()))
    watch, seconds = Stopwatch(), 0.0
    command = [sys.executable, "-c", _GATHER_IN_THE_RELEASE, str(data), searcher.site]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=using(release), stdin=pipe, stdout=pipe, text=True) as old:

        def in_the_release(some: Sequence[int]) -> float:
            assert old.stdin and old.stdout
            print(json.dumps(some), file=old.stdin, flush=True)
            return float(old.stdout.readline())

        in_the_release([warming])
        searcher.index.catch_up()
        for turn in range(TURNS):
            some = ids[turn * QUESTIONS_A_TURN :][:QUESTIONS_A_TURN]
            seconds += in_the_release(some)
            with searcher.database.read() as connection:
                asked = [
                    *map(Query.replayed, posts.by_id(connection, searcher.site, some).values())
                ]
            for size in BATCHES:
                with watch.timing(str(size), len(asked)):
                    for start in range(0, len(asked), size):
                        searcher.candidates(asked[start : start + size])
    slow = 1000 * seconds / (TURNS * QUESTIONS_A_TURN)
    times = (1000 / watch.rate(str(size)) for size in BATCHES)
    return [searcher.site, f"{slow:.1f}", *(f"{fast:.1f}: {slow / fast:.1f}×" for fast in times)]


if __name__ == "__main__":
    typer.run(main)
