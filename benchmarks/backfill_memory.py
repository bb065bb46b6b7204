"""Peak memory of `bot backfill`, embedding and matching, at one size and at ten times that.

python -m benchmarks.backfill_memory DUMPS [--site windowsphone] [--questions 1500]
"""

import multiprocessing
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import typer

from benchmarks.resident import peak_resident
from bot.app import open_app
from bot.cli import main as command_line
from bot.config import Settings
from bot.domain import Question
from bot.jobs.importing.dump_import import ingest
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump


def backfill(data: str, site: str) -> tuple[int, float]:
    with suppress(SystemExit):
        command_line.main(["--data", data, "backfill", "--site", site, "--offline"])
    return peak_resident(), time.process_time()


def main(dumps: Path, site: str = "windowsphone", questions: int = 1500) -> None:
    dump, posts, peaks = Dump.open(dumps / f"{site}.7z"), [], []
    dump.read_posts(lambda post: posts.append(post))
    dates = sorted(post.created_at for post in posts if isinstance(post, Question))
    for count in (questions // 10, questions):
        with tempfile.TemporaryDirectory() as data:
            with open_app(Settings(), Path(data)) as app:
                ingest(app.database, site, dump, Reporter(), until=dates[count - 1] + 1)
            with multiprocessing.get_context("spawn").Pool(1) as fresh_process:
                peak, seconds = fresh_process.apply(backfill, (data, site))
        peaks.append(peak)
        print(f"{count:,} questions: {peak / 2**20:,.0f} MB, {seconds:.0f} s of CPU", flush=True)
    print(f"{peaks[1] / peaks[0]:.2f}×")


if __name__ == "__main__":
    typer.run(main)
