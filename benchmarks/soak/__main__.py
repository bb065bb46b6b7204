"""The soak: python -m benchmarks.soak windowsphone.stackexchange.com.7z --site windowsphone"""

import argparse
import logging
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.soak.evidence import early_and_late
from benchmarks.soak.fault_injection import BY_ID
from benchmarks.soak.play import Soak
from benchmarks.soak.start import copy_start
from bot.app import open_app
from bot.config import Settings
from bot.domain import date_text
from bot.sandbox import PlayedSite
from bot.stackexchange.dump import Dump
from bot.store.content import posts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("--site", required=True)
    parser.add_argument("--questions", type=int, default=0, help="Play only the last so many.")
    parser.add_argument("--stride", type=int, default=20, help="Questions in a step.")
    parser.add_argument("--kills", type=int, default=50, help="At most half as many as steps.")
    parser.add_argument("--jumps", type=int, default=24, help="Of the clock; at most one a step.")
    parser.add_argument("--start", type=Path, help="Keeps the embedded start for other runs.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    # The sandbox's server complains of each reply that it is made to break off.
    logging.getLogger("waitress").setLevel(logging.ERROR)

    dump = Dump.open(options.dump)
    site = PlayedSite.from_dump(options.site, dump)
    kept = (question for question in site.questions.values() if not question.deleted_at)
    # The first is always imported, which is what makes the site known.
    asked = sorted(kept, key=lambda question: question.created_at)[1:][-options.questions :]
    folder = Path(tempfile.mkdtemp(prefix="soak-"))
    print(f"The database and run.log are in {folder}.", flush=True)
    copy_start(dump, site.name, asked[0].created_at, options.start or folder / "start", folder)
    with open_app(Settings.model_construct(), folder) as app:
        with app.database.read() as connection:
            earlier = posts.count_questions(connection, site.name)
        soak, started = Soak(site, asked, app.database, folder, options.seed), time.time()
        evidence = soak.play(options.kills, options.stride, options.jumps)

    first, last = (date_text(asked[place].created_at) for place in (0, -1))
    injector, last_run, failures = soak.injector, evidence.last_run, evidence.failures()
    print(f"Imported {earlier:,} questions. Played {len(asked)}, from {first} to {last},")
    print(f"in {(time.time() - started) / 60:.0f} minutes. Matched {len(evidence.matched)}.")
    for service, count in injector.requests.items():
        print(f"{service}: {injector.faults[service]:,} faults in {count:,} requests")
    by_id = [one.fault for one in soak.sandbox.requests if one.route == "/questions/{ids}"]
    print("Replies by id: {:,} empty and {:,} short".format(*map(by_id.count, BY_ID)))
    print(f"Jumps of the clock: {dict(soak.jumps.made)}")
    print(f"Kills, by what set them off: {dict(injector.kills)}")
    print(f"Verdicts: {len(evidence.given)} given, {len(evidence.stored)} stored")
    for kind, ids in evidence.arrived.items():
        print(f"{kind}: {len(ids)} arrived, {len(evidence.recorded[kind])} recorded as sent")
    print("Memory: {:.0f} MB, then {:.0f} MB".format(*early_and_late(last_run.megabytes)))
    print("Threads and open files: {:.0f}, then {:.0f}".format(*early_and_late(last_run.handles)))
    print("Memory, every tenth step:", *(f"{one:.0f}" for one in last_run.megabytes[::10]))
    print(f"Failures: {failures or 'none'}")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
