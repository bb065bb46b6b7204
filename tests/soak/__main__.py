"""The soak: python -m tests.soak windowsphone.stackexchange.com.7z --site windowsphone"""

import logging
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from bot.app import open_app
from bot.config import Settings
from bot.domain import date_text
from bot.jobs.importing.dump_import import ingest
from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.sandbox import PlayedSite
from bot.stackexchange.dump import Dump
from tests.soak.evidence import early_and_late
from tests.soak.play import Soak


def main(
    dump_file: Path,
    site_name: Annotated[str, typer.Option("--site")],
    questions: Annotated[int, typer.Option(help="Play only the last so many.")] = 0,
    stride: Annotated[int, typer.Option(help="Questions in a step.")] = 20,
    kills: Annotated[int, typer.Option(help="At most half as many as steps.")] = 50,
    jumps: Annotated[int, typer.Option(help="Of the clock; at most one a step.")] = 24,
    seed: int = 0,
) -> None:
    # The sandbox's server complains of each reply that it is made to break off.
    logging.getLogger("waitress").setLevel(logging.ERROR)

    dump = Dump.open(dump_file)
    site = PlayedSite.from_dump(site_name, dump)
    kept = (question for question in site.questions.values() if not question.deleted_at)
    # The first is always imported, which is what makes the site known.
    asked = sorted(kept, key=lambda question: question.created_at)[1:][-questions:]
    folder = Path(tempfile.mkdtemp(prefix="soak-"))
    print(f"The database and run.log are in {folder}.", flush=True)
    with open_app(Settings.model_construct(), folder) as app:
        ingest(app.database, site.name, dump, Reporter(), until=asked[0].created_at)
        earlier = index_site(app, site.name, Reporter())
        soak, started = Soak(site, asked, app.database, folder, seed), time.time()
        evidence = soak.play(kills, stride, jumps)

    first, last = (date_text(asked[place].created_at) for place in (0, -1))
    injector, last_run, failures = soak.injector, evidence.last_run, evidence.failures()
    print(f"Imported {earlier:,} questions. Played {len(asked)}, from {first} to {last},")
    print(f"in {(time.time() - started) / 60:.0f} minutes. Matched {len(evidence.matched)}.")
    for service, count in injector.requests.items():
        print(f"{service}: {injector.faults[service]:,} faults in {count:,} requests")
    print(f"Jumps of the clock: {dict(soak.jumps.made)}")
    print(f"Kills, by what set them off: {dict(injector.kills)}")
    print(f"Verdicts: {len(evidence.given)} given, {len(evidence.stored)} stored")
    for kind, ids in evidence.arrived.items():
        print(f"{kind}: {len(ids)} arrived, {len(evidence.recorded[kind])} recorded as sent")
    print("Memory: {:.0f} MB, then {:.0f} MB".format(*early_and_late(last_run.megabytes)))
    print("Threads and open files: {:.0f}, then {:.0f}".format(*early_and_late(last_run.handles)))
    print(f"Failures: {failures or 'none'}")
    sys.exit(bool(failures))


if __name__ == "__main__":
    typer.run(main)
