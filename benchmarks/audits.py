"""How well audits measure and move a site, when model-labelled pairs play the reviewer.

python -m benchmarks.audits DUMPS WORK [SITE ...]

A site is its labelled questions, each with its likeliest labelled target. Each audit gets a recent
history that is drawn from those afresh. The chances are kept in WORK: delete them to score again.
"""

import json
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from benchmarks.workbench import Workbench, workbench
from bot.cli.printing import print_table
from bot.domain import Relation
from bot.services.trust.audit import MOST_MATCHED
from bot.services.trust.method import LOWEST_LINE, Findings, Floats, draw
from bot.training.site.judged import read_judged, score_judged
from models.pairs import DUPLICATE
from scripts.shipped.sources import JUDGED

SITES = ("windowsphone", "android-sample", "mathematica-sample", "webmasters-sample")
# These are also started at the lowest line, where the bot is too bold.
MADE_BOLD = ("windowsphone", "webmasters-sample")
DRAWS, AUDITS, ERRS = 200, 2, 0.2


class Site(NamedTuple):
    chances: Floats
    is_duplicate: NDArray[np.bool_]

    def count(self, line: float) -> int:
        return int((self.chances >= line).sum())

    def agreement(self, line: float) -> float:
        return float(self.is_duplicate[self.chances >= line].mean())


def labelled(bench: Workbench, name: str) -> Site:
    file = bench.app.data / f"audit-chances-{name}.json"
    if not file.exists():
        bench.load(name)
        pairs = [one for tsv in sorted(JUDGED.glob(f"*/{name}.tsv")) for one in read_judged(tsv)]
        scored = score_judged(bench.app.matcher(name), pairs)
        each = zip(scored.pairs, scored.chances[:, DUPLICATE].tolist(), strict=True)
        file.write_text(json.dumps([(p.question_id, p.target_id, c, p.relation) for p, c in each]))
    rows = sorted(json.loads(file.read_text()), key=lambda row: row[2])
    best = {id_: (chance, label == Relation.DUPLICATE) for id_, _, chance, label in rows}
    return Site(*map(np.array, zip(*best.values(), strict=True)))


def play(site: Site, line: float, wanted: float, seed: int, errs: float) -> tuple[float, bool]:
    """The line after the audits, and whether the first one's interval held the true agreement."""
    random, answers, held = np.random.default_rng(seed), [], []
    for _ in range(AUDITS):
        recent = random.integers(len(site.chances), size=MOST_MATCHED)
        drawn = recent[draw(site.chances[recent], line, random)]
        said = site.is_duplicate[drawn] ^ (random.random(len(drawn)) < errs)
        answers += list(zip(site.chances[drawn], said, strict=True))
        findings = Findings(site.chances[recent], answers)
        share = findings.agreement(line)
        held.append(bool(share and share.low <= site.agreement(line) <= share.high))
        line = findings.better_line(line, wanted)
    return line, held[0]


def figures(site: Site, start: float, wanted: float) -> list[str]:
    careful, erring = (
        [play(site, start, wanted, seed, errs) for seed in range(DRAWS)] for errs in (0, ERRS)
    )
    counts = np.array([[site.count(line) for line, _ in runs] for runs in (careful, erring)])
    change = counts[1] / counts[0] - 1
    return [
        f"{site.agreement(start):.0%} of {site.count(start)}",
        f"{np.mean([held for _, held in careful]):.0%}",
        f"{np.mean([abs(site.agreement(line) - wanted) <= 0.1 for line, _ in careful]):.0%}",
        f"{counts[1].mean() / counts[0].mean() - 1:+.0%}",
        f"{np.mean(abs(change) < 0.5):.0%}",
    ]


def main(
    dumps: Path, work: Path, sites: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    rows = []
    with workbench(dumps, work) as bench:
        wanted = bench.app.settings.flagging.agreement
        for name in sites or SITES:
            site = labelled(bench, name)
            rows.append([name, *figures(site, bench.app.line(name, shift=0), wanted)])
            if name in MADE_BOLD:
                rows.append([f"{name}, made bold", *figures(site, LOWEST_LINE, wanted)])
    headings = ["Agreement at first", "Interval holds", "Within 10 points", "Errors change"]
    print_table(["", *headings, "By under half"], rows)


if __name__ == "__main__":
    typer.run(main)
