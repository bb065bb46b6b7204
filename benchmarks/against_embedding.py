"""`bot import` and `bot backfill` together, against stock sentence-transformers only embedding.

    python -m benchmarks.against_embedding DUMPS [--until DATE]

Each is a whole process with its default settings. The two sides run at the same time, so that
other load falls on both alike. The stock side is handed its texts already cleaned.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.checkouts import TODAY, bot, python
from benchmarks.workbench import REPORTER, workbench
from bot.domain import timestamp
from bot.jobs.importing.dump_import import ingest
from bot.stackexchange.dump import Dump
from bot.training.site.labels import Labels
from models.encoder.published import DEFAULT_ENCODER
from models.text.preparation import UnitText

SITE = "windowsphone"
_STOCK = """
import json, sys
from sentence_transformers import SentenceTransformer
SentenceTransformer(sys.argv[1], device="cpu").encode(json.load(open(sys.argv[2])))
"""


def main(dumps: Path, until: str = "2100-01-01") -> None:
    dump = dumps.resolve() / f"{SITE}.7z"
    with TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        texts, data = Path(folder, "texts.json"), Path(folder, "data")
        with workbench(dumps, Path(folder, "texts")) as bench:
            bench.app.encoder()  # Its download and its int8 copy are made once for a machine.
            ingest(bench.app.database, SITE, Dump.open(dump), REPORTER, until=timestamp(until))
            labels = Labels(bench.app.database, SITE, timestamp(until))
            questions = labels.questions(labels.asked).values()
        texts.write_text(
            json.dumps([UnitText.from_html(q.title, q.body).question for q in questions])
        )
        stock = pool.submit(python, TODAY, "-c", _STOCK, DEFAULT_ENCODER, texts)
        _, importing = bot(TODAY, data, "import", dump, "--site", SITE, "--until", until)
        _, matching = bot(TODAY, data, "backfill", "--site", SITE, "--offline")
        _, embedding = stock.result()
    print(
        f"{len(questions):,} questions. Import {importing:.0f} s and backfill {matching:.0f} s, "
        f"against {embedding:.0f} s: {(importing + matching) / embedding:.2f}×"
    )


if __name__ == "__main__":
    typer.run(main)
