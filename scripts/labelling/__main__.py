"""Draws pages of cases from a data folder, and collects their labels.

data/judged/README.md gives the method.
"""

import csv
from pathlib import Path

import typer

from bot.app import open_app
from bot.config import Settings
from bot.domain import END_OF_TIME, Span
from bot.jobs.matching.embed import index_site
from bot.jobs.matching.workers import Workers
from bot.reporting import Reporter
from bot.services.topics.regrouping import fresh_topics
from bot.store.review import matches as results
from bot.training.site.judged import read_judged
from bot.training.site.labels import Labels
from models.encoder.published import DEFAULT_ENCODER
from models.manifest import Encoding
from scripts.labelling.drawing import to_check_flags, to_check_members, to_learn_from
from scripts.labelling.sheets import read_labels, write_pages
from scripts.shipped.sources import JUDGED

_HEADER = ["site", "question_id", "target_id", "relation", "drawn", "reason"]

commands = typer.Typer(help=__doc__, add_completion=False)


@commands.command()
def draw(work: Path, site: str, pages: Path, cases: int = 150, flags: bool = False) -> None:
    """With --flags, up to that many that `bot backfill` has flagged, and as many others."""
    with open_app(Settings(), work) as app:
        if flags:
            with app.database.read() as connection:
                matches = [stored.match for stored in results.every(connection, site, Span(), ())]
            drawn = [*to_check_flags(matches, cases)]
        else:
            files = JUDGED.glob(f"*/{site}.tsv")
            taken = {pair.question_id for file in files for pair in read_judged(file)}
            # Without a tuning, which would favour the pairs that are like those it learned from.
            encoding = Encoding(DEFAULT_ENCODER)
            index_site(app, site, Reporter(), Workers(app, site, encoding))
            labels = Labels(app.database, site, END_OF_TIME)
            drawn = to_learn_from(app.reader(site, encoding), labels, taken, cases)
        write_pages(app, site, drawn, pages)


@commands.command()
def draw_members(work: Path, site: str, pages: Path, cases: int = 100) -> None:
    """Proposed members of topics, each beside its canonical."""
    with open_app(Settings(), work) as app:
        topics, _ = fresh_topics(app, site, None)
        write_pages(app, site, to_check_members(topics, cases), pages, as_asked=False)


@commands.command()
def collect(pages: Path, file: Path) -> None:
    """Adds the labels to a judged file. A pair that it already holds keeps its label."""
    rows = [*map(list, read_labels(pages))]
    if file.exists():
        with file.open(newline="") as text:
            rows += [*csv.reader(text, delimiter="\t")][1:]
    by_pair = {(int(row[1]), int(row[2])): row for row in rows}
    with file.open("w", newline="") as text:
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        writer.writerows(
            [_HEADER, *([*by_pair[pair], ""][: len(_HEADER)] for pair in sorted(by_pair))]
        )


if __name__ == "__main__":
    commands()
