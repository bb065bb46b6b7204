"""What the shipped version calls the real originals that it lists, on four sites that it never saw.

python -m benchmarks.originals DUMPS WORK

Labels can't show that the bot is too strict, and closures can.
"""

from collections import Counter
from pathlib import Path
from statistics import mean

import typer

from benchmarks.workbench import workbench
from bot.cli.printing import print_table
from bot.domain import Relation, Span
from bot.matching.query import Query
from bot.wording import RELATION_NAMES

SITES = ("android-sample", "mathematica-sample", "programmers-sample", "webmasters-sample")


def main(dumps: Path, work: Path) -> None:
    shares = {}
    with workbench(dumps, work) as bench:
        for site in SITES:
            said: Counter[Relation] = Counter()
            for batch in bench.load(site).cases(Span(), 0, 0).batches():
                matches = bench.app.matcher(site).match([Query.replayed(c.question) for c in batch])
                for case, match in zip(batch, matches, strict=True):
                    said.update(
                        s.relation for s in match.suggestions if s.target_id in case.originals
                    )
            shares[f"{site} ({said.total()})"] = [said[one] / said.total() for one in Relation]
    shares["mean"] = [*map(mean, zip(*shares.values(), strict=True))]
    print_table(
        ["Listed originals", *RELATION_NAMES.values()],
        ([name, *(f"{share:.0%}" for share in row)] for name, row in shares.items()),
    )


if __name__ == "__main__":
    typer.run(main)
