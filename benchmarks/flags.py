"""How many of a site's latest questions the defaults flag, and how the flags were judged.

python -m benchmarks.flags DUMPS WORK SITE

A new model flags other pairs. `python -m scripts.labelling draw WORK SITE PAGES --flags` draws them
for labelling, and a second run in the same WORK then only counts.
"""

from collections import Counter
from pathlib import Path

import typer

from benchmarks.workbench import REPORTER, workbench
from bot.domain import Relation, Span, timestamp
from bot.services.operating.backfill import backfill
from bot.store.review import matches as results
from bot.training.site.judged import read_judged
from models.evaluation.metrics import Share
from scripts.shipped.sources import JUDGED

# The dates of crypto are made up, so it is its latest questions that count.
LATEST = {"windowsphone": 2000, "crypto": 1000}
REPORTED_FROM = timestamp("2014-07-01")


def main(dumps: Path, work: Path, site: str) -> None:
    with workbench(dumps, work) as bench:
        dates = sorted(bench.load(site).asked.values())
        period = Span(dates[-LATEST[site]] if site in LATEST else REPORTED_FROM)
        if site in bench.app.models.manifest(site, None).fitted_on:
            REPORTER.say(f"WARNING: the shipped version has learned from {site}.")
        backfill(bench.app, site, period, REPORTER, offline=True)
        with bench.app.database.read() as connection:
            matches = [stored.match for stored in results.every(connection, site, period, ())]
    flags = [match.suggestions[0] for match in matches if match.flagged]
    print(
        f"{len(flags):,} of {len(matches):,} questions are flagged: {len(flags) / len(matches):.1%}"
    )

    file = JUDGED / "flags" / f"{site}.tsv"
    judged = (
        {(p.question_id, p.target_id): p.relation for p in read_judged(file)}
        if file.exists()
        else {}
    )
    pairs = [(flag.question_id, flag.target_id) for flag in flags]
    if labels := Counter(judged[pair] for pair in pairs if pair in judged):
        agreed = Share.of(labels[Relation.DUPLICATE] / labels.total(), labels.total())
        print(
            f"{labels.total()} of the flags are labelled:", *(f"{labels[r]} {r}" for r in Relation)
        )
        print(f"Agreement: {agreed.value:.0%} ({agreed.low:.0%} to {agreed.high:.0%})")


if __name__ == "__main__":
    typer.run(main)
