"""`bot check` beside a running daemon, against a cold start.

python -m benchmarks.check DUMPS WORK
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer
import yaml

from benchmarks.workbench import workbench
from bot.sandbox import Clock, PlayedSite
from bot.sandbox.setup import sandbox_for, sandbox_settings
from bot.stackexchange.dump import Dump

_SITE = "windowsphone"
_DRAFTS = ("How do I take a screenshot?", "Skype won't sign in", "The update is stuck at 0%")


def main(dumps: Path, work: Path) -> None:
    with workbench(dumps, work) as bench:
        bench.load(_SITE)
    site = PlayedSite.from_dump(_SITE, Dump.open(dumps / f"{_SITE}.7z"))
    clock = Clock(max(question.created_at for question in site.questions.values()))
    with tempfile.TemporaryDirectory() as folder, sandbox_for(site, clock).serve() as url:
        data = shutil.copytree(work, Path(folder) / "data")
        quiet = {"chat": {}, "web": {"port": 0}, "training": {"retrain_days": 0}}
        config = data / "config.yaml"
        config.write_text(yaml.safe_dump(sandbox_settings(url, _SITE, 60) | quiet))
        bot = [sys.executable, "-m", "bot", "--config", str(config), "--data", str(data)]
        with subprocess.Popen([*bot, "run"], stdout=subprocess.PIPE) as daemon:
            assert daemon.stdout
            daemon.stdout.readline()
            warm = [_check(bot, title) for title in _DRAFTS]
            daemon.terminate()
        cold = [_check(bot, title) for title in _DRAFTS]
    if [answer for _, answer in warm] != [answer for _, answer in cold]:
        raise SystemExit("The daemon's answers differ from a cold start's.")
    fast, slow = min(warm)[0], min(cold)[0]
    print(f"Beside a daemon {fast:.1f} s, from cold {slow:.1f} s: {slow / fast:.1f}×")


def _check(bot: list[str], title: str) -> tuple[float, bytes]:
    start = time.perf_counter()
    command = [*bot, "check", "--site", _SITE, "--title", title]
    done = subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start, done.stdout


if __name__ == "__main__":
    typer.run(main)
