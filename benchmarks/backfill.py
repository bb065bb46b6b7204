"""Recall as an operator gets it: `bot import`, `backfill` and `export` on travel.

python -m benchmarks.backfill DUMPS WORK
"""

import json
import subprocess
import sys
from pathlib import Path

import typer

from benchmarks.workbench import REPORTED_FROM, workbench
from bot.domain import END_OF_TIME, date_text
from bot.training.site.evaluate import RANKS
from bot.training.site.labels import Labels

SITE = "travel"


def main(dumps: Path, work: Path) -> None:
    def bot(*arguments: str) -> str:
        command = [sys.executable, "-m", "bot", "--data", str(work), *arguments, "--site", SITE]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    since = REPORTED_FROM[SITE]
    bot("import", str(dumps / f"{SITE}.7z"))
    bot("backfill", "--since", date_text(since), "--offline", "--rematch")
    rows = [json.loads(line) for line in bot("export").splitlines()]
    with workbench(dumps, work) as bench:
        labels = Labels(bench.app.database, SITE, END_OF_TIME)
    asked = labels.asked
    originals = {id_: found for id_, found in labels.originals.items() if asked[id_] >= since}
    hits = [row for row in rows if row["target_id"] in originals.get(row["question_id"], ())]
    print(f"{len(rows):,} suggestions by {rows[0]['model']}, {len(originals)} duplicates")
    for k in RANKS:
        found = {row["question_id"] for row in hits if row["rank"] <= k}
        print(f"recall@{k}: {len(found) / len(originals):.3f}")
    newer = sum(asked[row["target_id"]] >= asked[row["question_id"]] for row in rows)
    print(f"targets no older than their question: {newer}")


if __name__ == "__main__":
    typer.run(main)
