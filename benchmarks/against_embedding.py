"""`bot import` and `bot backfill` together, against stock sentence-transformers only embedding.

    python -m benchmarks.against_embedding DUMPS [--site windowsphone] [--until DATE]

Each is a whole process on one thread, with its default settings. The two sides run at the same
time, so that other load falls on both alike. The stock side is handed the same questions and
answers, already cleaned, and reads up to 512 tokens of each.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.workbench import REPORTER, workbench
from bot.domain import timestamp
from bot.jobs.importing.dump_import import ingest
from bot.stackexchange.dump import Dump
from bot.store.content import posts
from bot.training.site.labels import Labels
from models.encoder.published import DEFAULT_ENCODER
from models.text.preparation import UnitText, plain_text

# The encoder is published in bfloat16, which is slow on most processors. And at its own limit of
# 8,192 tokens, padding one batch to one pasted log takes longer than all the other posts together.
_STOCK = """
import json, sys, time
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], device="cpu").float()
model.max_seq_length = 512
questions, answers = json.load(open(sys.argv[2]))
model.encode(questions)
print(time.process_time(), file=open(sys.argv[3], "w"), flush=True)
model.encode(answers)
"""


def cpu_seconds(*arguments: str | Path) -> float:
    """Runs Python, and gives the CPU time of its whole process."""
    command = [sys.executable, *map(str, arguments)]
    # Without kept bytecode, it would compile the project again, which an installed one does not.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return used.ru_utime + used.ru_stime


def main(dumps: Path, site: str = "windowsphone", until: str = "2100-01-01") -> None:
    dump = dumps.resolve() / f"{site}.7z"
    with TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        texts, midway, data = (Path(folder, name) for name in ("texts.json", "midway", "data"))
        with workbench(dumps, Path(folder, "texts")) as bench:
            ingest(bench.app.database, site, Dump.open(dump), REPORTER, until=timestamp(until))
            bench.app.matcher(site)  # The networks' quick copies are made once for a machine.
            labels = Labels(bench.app.database, site, timestamp(until))
            questions = labels.questions(labels.asked).values()
            with bench.app.database.read() as connection:
                threads = posts.answers_to(connection, site, labels.asked)
        asked = [UnitText.from_html(one.title, one.body).question for one in questions]
        answers = [plain_text(one.body) for thread in threads.values() for one in thread]
        texts.write_text(json.dumps([asked, answers]))
        stock = pool.submit(cpu_seconds, "-c", _STOCK, DEFAULT_ENCODER, texts, midway)
        bot = "-m", "bot", "--data", data
        importing = cpu_seconds(*bot, "import", dump, "--site", site, "--until", until)
        matching = cpu_seconds(*bot, "backfill", "--site", site, "--offline")
        stock_seconds = {"all": stock.result(), "the questions alone": float(midway.read_text())}
    print(f"{len(asked):,} questions and {len(answers):,} answers.")
    print(f"Import takes {importing:.0f} s and backfill {matching:.0f} s.")
    for what, seconds in stock_seconds.items():
        print(f"Stock embeds {what} in {seconds:.0f} s: {(importing + matching) / seconds:.2f}×")


if __name__ == "__main__":
    typer.run(main)
