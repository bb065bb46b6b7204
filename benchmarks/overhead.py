"""What the bot spends around its networks, beside the first release: to start, and to match.

    git worktree add RELEASE 1792e3d
    python -m benchmarks.overhead DUMPS WORK RELEASE

Each side imports windowsphone into a folder of its own under WORK. The two take turns.
"""

from collections import Counter
from pathlib import Path

import typer

from benchmarks.checkouts import TODAY, bot, python

SITE = "windowsphone"
DRAFTS = ("How do I take a screenshot?", "Skype won't sign in", "The update is stuck at 0%")
PERIODS = (("2016-01-01", "2016-07-01"), ("2016-07-01", "2018-01-01"))

# The site is embedded already, so a backfill's only networks are behind ASIM's `probabilities`.
# In their place it tokenises each new text, and answers at once. All else is as it is served.
_WITHOUT_NETWORKS = """
import contextlib, io, re, sys, time
import numpy as np
from bot.cli.main import main
from models.classifiers.asim.reading import PairClassifier

seen = set()

def probabilities(self, pairs, retrieved):
    new = {text for pair in pairs for text in pair} - seen
    seen.update(new)
    encoder = self._embedder
    (getattr(encoder, "_tokens", None) or encoder._tokeniser.tokens)(list(new), self._max_tokens)
    return np.full((len(pairs), 4), 0.25)

def backfill(since, until):
    command = ["backfill", "--site", site, "--offline", "--rematch", "--since", since]
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()) as printed:
        main(["--data", data, *command, "--until", until])
    return re.search("matched ([0-9,]+)", printed.getvalue())[1].replace(",", "")

PairClassifier.probabilities = probabilities
data, site, *period = sys.argv[1:]
backfill("2012-01-01", "2012-04-26")  # Loads the libraries and the encoder.
started = time.process_time()
print(backfill(*period), time.process_time() - started)
"""


def main(dumps: Path, work: Path, release: Path) -> None:
    sides = {release: work.resolve() / "release", TODAY: work.resolve() / "today"}
    for checkout, data in sides.items():
        bot(checkout, data, "import", dumps.resolve() / f"{SITE}.7z", "--site", SITE)
    checking, matching, matched = Counter[Path](), Counter[Path](), Counter[Path]()
    for title in DRAFTS:
        for checkout, data in sides.items():
            _, seconds = bot(checkout, data, "check", "--site", SITE, "--title", title)
            checking[checkout] += round(1000 * seconds / len(DRAFTS))
    for period in PERIODS:
        for checkout, data in sides.items():
            count, spent = python(checkout, "-c", _WITHOUT_NETWORKS, data, SITE, *period)[0].split()
            matched[checkout] += int(count)
            matching[checkout] += round(1000 * float(spent))
    slow, fast = (checking[side] / 1000 for side in sides)
    print(f"A cold check: {slow:.1f} s then, {fast:.1f} s now: {slow / fast:.1f}×")
    slow, fast = (1000 * matched[side] / matching[side] for side in sides)
    print(
        f"All but the networks, over {matched[TODAY]:,} questions: {slow:.0f} a second then, "
        f"{fast:.0f} now: {fast / slow:.1f}×"
    )


if __name__ == "__main__":
    typer.run(main)
