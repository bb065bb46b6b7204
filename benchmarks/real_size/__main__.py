"""Imports and backfills 200,000 real questions, kills each command midway, and checks the result.

    python -m benchmarks.real_size DUMPS WORK [--sites physics,travel,...]

The commands have their default settings, and so take every core. WORK must be new: it gets the
merged dump, the data folder and `samples.csv`. Given a WORK whose commands have finished, this only
checks and reports again.

A backfill goes from the newest question, so its first tenth has the most to search.
"""

import csv
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import psutil
import typer

from benchmarks.real_size.checking import SITE, faults, query, stored
from benchmarks.real_size.merging import merge
from benchmarks.real_size.speeds import COLUMNS, PHASES, print_speeds
from benchmarks.watching import Command, running
from bot.app import open_app
from bot.config import Settings
from bot.jobs.matching.capacity import usable_cores

_SITES = "physics,askubuntu-titles,travel,windowsphone,beer,quantumcomputing,ai"
_LAST_ROWS = "SELECT " + ", ".join(f"(SELECT coalesce(max(rowid), 0) FROM {t})" for t in PHASES)
_SECONDS_BETWEEN_SAMPLES, _SECONDS_TO_DIE = 0.5, 30


class _Runs:
    def __init__(self, data: Path, samples: TextIO) -> None:
        self._data, self._samples = data, csv.writer(samples)
        self._samples.writerow(COLUMNS)
        self._seconds = self._cpu = 0.0

    def killed_and_resumed(self, table: str, rows: int, *arguments: object) -> Iterator[str]:
        """Kills the command when the table has that many rows. Yields what went wrong."""
        name, data = str(arguments[0]), self._data
        with running(data, *arguments) as command:
            seen = next((one for one in self._watch(name, command) if one[table] >= rows), None)
            if not seen:
                raise SystemExit(f"{name} ended with {command.process.returncode} before its kill.")
            workers = command.tree()[1:]
            command.process.kill()
        print(f"Killed {name} with {seen[table]:,} rows in {table}.", flush=True)
        deadline = time.monotonic() + _SECONDS_TO_DIE
        while any(map(_is_alive, workers)) and time.monotonic() < deadline:
            time.sleep(0.1)
        for worker in filter(_is_alive, workers):
            worker.kill()
            yield f"a process outlived {name}"
        before = stored(data)
        if before[table][0] < seen[table]:
            yield f"the kill of {name} lost rows of {table}"
        if before[table][0] == before["questions"][0]:
            yield f"{name} was killed too late to have anything to resume"
        with running(data, *arguments) as command:
            for _ in self._watch(name, command):
                pass
        if command.process.returncode:
            raise SystemExit(f"{name} ended with {command.process.returncode}.")
        for changed, found in stored(data, before).items():
            if found != before[changed]:
                yield f"resuming {name} changed what was stored in {changed}"

    def _watch(self, name: str, command: Command) -> Iterator[dict[str, int]]:
        started, cpu = time.monotonic() - self._seconds, self._cpu

        def sample(pss: int, rss: int) -> dict[str, int]:
            (done,) = query(self._data, _LAST_ROWS)
            self._seconds, self._cpu = time.monotonic() - started, cpu + command.most.cpu
            self._samples.writerow(
                [name, f"{self._seconds:.2f}", f"{self._cpu:.2f}", pss, rss, *done]
            )
            return dict(zip(PHASES, done, strict=True))

        for use in command.uses(_SECONDS_BETWEEN_SAMPLES):
            yield sample(use.pss, use.rss)
        sample(0, 0)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _run(archives: list[Path], work: Path) -> dict[str, object]:
    dump, data = work / "dump", work / "data"
    dumped = merge(archives, dump)
    print(*(f"{rows:,} {table}" for table, rows in dumped.items()), sep=", ", end=". ")
    print(f"Cores: {usable_cores()}.", flush=True)
    with open_app(Settings(), data) as app:
        app.encoder()  # Its download and its int8 copy are made once for a machine.
    half, site = dumped["questions"] // 2, ("--site", SITE)
    with (work / "samples.csv").open("w", buffering=1, newline="") as samples:
        runs = _Runs(data, samples)
        found = [*runs.killed_and_resumed("vectors", half, "import", dump, *site)]
        found += runs.killed_and_resumed("matches", half, "backfill", "--offline", *site)
    return {"dumped": dumped, "faults": found}


def main(dumps: Path, work: Path, sites: str = _SITES) -> None:
    if not (outcome := work / "outcome.json").exists():
        if (work / "data").exists():
            raise SystemExit(f"{work} holds a run that did not finish. Name a new folder.")
        archives = [dumps / f"{site.strip()}.7z" for site in sites.split(",")]
        outcome.write_text(json.dumps(_run(archives, work)))
    ran = json.loads(outcome.read_text())
    with open_app(Settings(), work / "data") as app:
        found = [*ran["faults"], *faults(app, ran["dumped"])]
        print(
            f"FAILED: {'; '.join(found)}." if found else "Nothing was lost or doubled.", flush=True
        )
        print_speeds(app, work / "samples.csv")
    raise SystemExit(bool(found))


if __name__ == "__main__":
    typer.run(main)
