"""How well topics agree with the community, and what grouping costs.

python -m benchmarks.topics groups DUMPS WORK [SITE ...]
python -m benchmarks.topics canonicals DUMPS WORK [--site travel-sample]
python -m benchmarks.topics members DUMPS WORK [--site windowsphone]
python -m benchmarks.topics speed WORK [--size 20000]
"""

import csv
import multiprocessing
import resource
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.cluster.hierarchy import DisjointSet
from sqlalchemy import delete, update

from benchmarks.large_site.making import SITE, made_site
from bot.app import App, open_app
from bot.cli.printing import TerminalReporter, print_table
from bot.config import Settings
from bot.domain import Relation, Span
from bot.jobs.importing.dump_import import ingest
from bot.services.operating.backfill import backfill
from bot.services.topics.canonical import best_first
from bot.services.topics.regrouping import fresh_topics
from bot.stackexchange.dump import Dump
from bot.store.content import posts
from bot.store.content.tables import links, questions
from bot.store.topics import evidence
from models.encoder.published import EARLIER_ENCODER
from models.manifest import Encoding

# The shipped version has learned from none of these, and no setting was chosen on them.
_REPORTED = ["android-sample", "programmers-sample", "webmasters-sample"]
# As the bot's earlier version read a question.
_MINILM = Encoding(EARLIER_ENCODER, preparation=2)
_REPORTER = TerminalReporter()

commands = typer.Typer(help=__doc__, add_completion=False)


@commands.command()
def groups(
    dumps: Path, work: Path, sites: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    """Pairwise F1 against the community's groups, with every link hidden."""
    rows, figures = [], []
    with open_app(Settings(), work / "links-hidden") as app:
        for site in sites or _REPORTED:
            truth = _components(_import_and_hide(app, dumps, site))
            backfill(app, site, Span(), _REPORTER, offline=True)
            topics, _ = fresh_topics(app, site, None)
            found = _scores([{one.id, *(m.id for m in one.members)} for one in topics], truth)
            figures.append([*found, _best_baseline(app, site, truth)])
    for site, row in zip(
        [*(sites or _REPORTED), "Mean"], [*figures, np.mean(figures, 0)], strict=True
    ):
        rows.append([site, *(f"{one:.3f}" for one in row), f"{row[2] / row[3]:.2f}×"])
    print_table(["Site", "Precision", "Recall", "F1", "The baseline's", "Ratio"], rows)


@commands.command()
def canonicals(dumps: Path, work: Path, site: str = "travel-sample") -> None:
    """How often the community's canonical is proposed, given its group."""
    with open_app(Settings(), work / "links-hidden") as app:
        closures, hits = _import_and_hide(app, dumps, site), defaultdict(list)
        closed = {source for source, _ in closures}
        for ids in _components(closures):
            with app.database.read() as connection:
                group = list(evidence.standings(connection, site, ids).values())
            if len(right := ids - closed) == 1:
                # In a tie, the baseline takes the oldest, which is the likelier.
                scored = max(group, key=lambda one: (one.question.score, -one.question.id))
                oldest = min(group, key=lambda one: one.question.created_at)
                picks = {
                    "Proposed": best_first(group)[0],
                    "Highest score": scored,
                    "Oldest": oldest,
                }
                for name, pick in picks.items():
                    hits[name].append(pick.question.id in right)
    rows = [[name, f"{np.mean(some):.1%} of {len(some)}"] for name, some in hits.items()]
    print_table(["Choice", "Is the community's"], rows)


@commands.command()
def members(dumps: Path, work: Path, site: str = "windowsphone") -> None:
    """The labels of the proposed members that were drawn, if they are still proposed."""
    # These import torch, which would count in the memory of `speed`.
    from scripts.labelling.drawing import likeliest_members
    from scripts.shipped.sources import JUDGED

    with open_app(Settings(), work) as app:
        ingest(app.database, site, Dump.open(dumps / f"{site}.7z"), _REPORTER)
        backfill(app, site, Span(), _REPORTER, offline=True)
        proposed = likeliest_members(fresh_topics(app, site, None)[0])
    with (JUDGED / "members" / f"{site}.tsv").open(newline="") as file:
        lines = csv.DictReader(file, delimiter="\t")
        judged = {(int(line["question_id"]), int(line["target_id"])): line for line in lines}
    at_random = [both for both in proposed if judged.get(both, {}).get("drawn") == "random"]
    rows = []
    for name, pairs in (("At random", at_random), ("The likeliest", proposed[:100])):
        labels = Counter(judged[both]["relation"] for both in pairs if both in judged)
        rows.append([name, str(labels.total()), *(str(labels[one]) for one in Relation)])
    print_table([f"Of {len(proposed):,} members", "Labelled", *Relation], rows)


@commands.command()
def speed(work: Path, size: int = 20_000) -> None:
    """Groups a matched synthetic site, and one of a tenth of its size, each in a new process."""
    rows = []
    for count in (size // 10, size):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(made_site, (work, count))
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            rows.append([f"{count:,}", *pool.apply(_timed, (made_site(work, count),))])
    print_table(["Questions", "Topics", "CPU seconds", "Clock seconds", "Peak MB"], rows)


def _timed(folder: Path) -> list[str]:
    with open_app(Settings(), folder) as app:
        cpu, clock = time.process_time(), time.perf_counter()
        topics, _ = fresh_topics(app, SITE, None)
        taken = time.process_time() - cpu, time.perf_counter() - clock
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return [f"{len(topics):,}", *(f"{one:.2f}" for one in taken), f"{peak:,}"]


def _import_and_hide(app: App, dumps: Path, site: str) -> set[tuple[int, int]]:
    """Returns the closures. Plain links go too, since a closure often leaves one."""
    ingest(app.database, site, Dump.open(dumps / f"{site}.7z"), _REPORTER)
    with app.database.write() as connection:
        ids = set(posts.dates(connection, site, Span()))
        closures = evidence.closures(connection, site, ids)
        connection.execute(delete(links).filter_by(site=site))
        connection.execute(update(questions).filter_by(site=site).values(closed_at=None))
    return {both for both in closures if ids.issuperset(both)}


def _components(pairs: Collection[tuple[int, int]]) -> list[set[int]]:
    joined = DisjointSet(chain(*pairs))
    for both in pairs:
        joined.merge(*both)
    return list(joined.subsets())


def _scores(found: list[set[int]], truth: list[set[int]]) -> tuple[float, float, float]:
    """Precision, recall and F1, over the pairs of questions that share a group."""

    def pairs(sizes: Iterable[int]) -> int:
        return sum(size * (size - 1) // 2 for size in sizes)

    true = {id_: number for number, ids in enumerate(truth) for id_ in ids}
    right = sum(pairs(Counter(true[id_] for id_ in ids if id_ in true).values()) for ids in found)
    proposed, wanted = pairs(map(len, found)), pairs(map(len, truth))
    return right / max(1, proposed), right / wanted, 2 * right / (proposed + wanted)


def _best_baseline(app: App, site: str, truth: list[set[int]]) -> float:
    """The F1 of connected components over MiniLM's cosine, at this site's best threshold."""
    with app.database.read() as connection:
        asked = posts.latest(connection, site, (), 1_000_000)
    if not (file := app.data / f"minilm-{site}.npy").exists():
        texts = [_MINILM.text(one.title, one.body).question for one in asked]
        np.save(file, app.models.encoder(_MINILM).vectors(texts))
    vectors, ids = np.load(file), np.array([one.id for one in asked])
    cosines = np.triu(vectors @ vectors.T, 1)
    return max(
        _scores(_components(ids[np.argwhere(cosines >= threshold)].tolist()), truth)[2]
        for threshold in np.arange(0.5, 0.95, 0.005)
    )


if __name__ == "__main__":
    commands()
