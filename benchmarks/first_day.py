"""Travel's figures with only the 3% of the site that a first day without a key would fetch.

    python -m benchmarks.first_day DUMPS [WORK] [--faq 0] [--earlier]

That share is Ask Ubuntu's: about 115 requests for 420,000 questions. The real history job runs
against the sandbox, with its default settings scaled to match. It starts afresh each month, and
that month's duplicates are matched against what it fetched and nothing else.

The sandbox shows no later link or closure, and orders its FAQ by the earlier ones. A dump doesn't
date its votes, so every score is 0. Vectors that WORK holds are used again.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.workbench import REPORTER
from bot.app import App, open_app
from bot.cli.printing import print_table
from bot.config import HistorySettings, Settings
from bot.domain import END_OF_TIME, Answer, Link, LinkKind, Question, Span, timestamp
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.history import fetch_originals, fill_history
from bot.jobs.fetching.poll import poll
from bot.jobs.matching.embed import index_site
from bot.sandbox import Clock, PlayedSite
from bot.sandbox.setup import sandbox_for, sandbox_settings
from bot.stackexchange.dump import Dump
from bot.store.content import posts, sites, tokens, vectors
from bot.training.site.evaluate import RANKS
from bot.training.site.labels import LabelledQuestion
from bot.training.site.replay import replay
from models.evaluation import metrics
from models.text.rare_tokens import rare_tokens

SITE = "travel"
SHARE = 0.03
SMALLER_THAN_ASK_UBUNTU = 20
MONTHS = [*(timestamp(f"2016-{month:02}-01") for month in range(7, 13)), END_OF_TIME]
EARLIER_MONTHS = [timestamp(f"2016-{month:02}-01") for month in range(1, 8)]
_DEFAULTS = HistorySettings()


def main(
    dumps: Path,
    work: Annotated[Path | None, typer.Argument()] = None,
    faq: Annotated[int, typer.Option(help="history.faq, before scaling.")] = _DEFAULTS.faq,
    earlier: Annotated[bool, typer.Option(help="The half year in which we choose.")] = False,
) -> None:
    played, cases = without_votes(Dump.open(dumps / f"{SITE}.7z"))
    history = _DEFAULTS.model_dump(include={"closures", "best_known"}) | {"faq": faq}
    scaled = {name: count // SMALLER_THAN_ASK_UBUNTU for name, count in history.items()}
    outcomes: dict[str, list[metrics.Outcome]] = defaultdict(list)
    shares, reachable = [], []
    for start, end in pairwise(EARLIER_MONTHS if earlier else MONTHS):
        with new_bot(played, start, scaled) as app:
            shares.append(fetch_first_day(app))
            with app.database.read() as connection:
                stored = posts.by_id(connection, SITE, posts.dates(connection, SITE, Span()))
            if work:
                copy_vectors(work, app, list(stored.values()))
            index_site(app, SITE, REPORTER)
            month = [case for case in cases if start <= case.question.created_at < end]
            reachable += [not stored.keys().isdisjoint(case.originals) for case in month]
            for system, found in replay(app.matcher(SITE), [month], lambda _: None).items():
                outcomes[system] += found
    print(
        f"Fetched {min(shares):.1%} to {max(shares):.1%} of the site. That holds the originals of "
        f"{np.mean(reachable):.1%} of the {len(reachable)} duplicates."
    )
    print_table(
        ["", *(f"Recall@{k}" for k in RANKS)],
        (
            [system, *(str(metrics.recall(found, k)) for k in RANKS)]
            for system, found in outcomes.items()
        ),
    )


def without_votes(dump: Dump) -> tuple[PlayedSite, list[LabelledQuestion]]:
    """The site, and each of its questions that was closed against an older one."""
    read: list[Question | Answer] = []
    links: list[Link] = []
    dump.read_posts(read.append)
    dump.read_links(links.append)
    asked = {
        one.id: replace(one, score=0, accepted_answer_id=None)
        for one in read
        if isinstance(one, Question)
    }
    answers = [replace(one, score=0) for one in read if isinstance(one, Answer)]
    originals = defaultdict(list)
    for link in links:
        source, target = asked.get(link.source_id), asked.get(link.target_id)
        is_older = source and target and target.created_at < source.created_at
        if link.kind is LinkKind.DUPLICATE and is_older:
            originals[link.source_id].append(link.target_id)
    cases = [LabelledQuestion(asked[id_], found) for id_, found in originals.items()]
    return PlayedSite(SITE, asked.values(), answers, links), cases


@contextmanager
def new_bot(played: PlayedSite, now: int, history: Mapping[str, int]) -> Iterator[App]:
    with sandbox_for(played, Clock(now)).serve() as url, tempfile.TemporaryDirectory() as data:
        values = sandbox_settings(url, SITE, poll_seconds=60)
        values["history"] = history
        values["polling"]["first_poll_days"] = 1
        with open_app(Settings(**values), Path(data)) as app:
            yield app


def fetch_first_day(app: App) -> float:
    database, settings = app.database, app.settings
    api = connect(database, settings.api)
    poll(database, api, settings.polling, SITE, ())
    for _ in fill_history(database, api, settings.history, SITE, ()):
        # The job lets a few originals wait for a fuller request, but here a few are a large part.
        list(fetch_originals(database, api, SITE))
        with database.read() as connection:
            size = sites.get(connection, SITE).size or 1
            share = posts.count_questions(connection, SITE) / size
        if share >= 0.9 * SHARE:  # One more page would overshoot by more.
            break
    return share


def copy_vectors(work: Path, app: App, questions: list[Question]) -> None:
    encoder = app.encoding(SITE).key
    with open_app(Settings(), work) as source, source.database.read() as connection:
        stored = vectors.current(connection, SITE, encoder, questions)
    if found := {one: pair for one, pair in zip(questions, stored, strict=True) if pair}:
        whole, titles = map(np.stack, zip(*found.values(), strict=True))
        with app.database.write() as connection:
            vectors.save(connection, SITE, encoder, list(found), whole, titles)
            tokens.save(connection, SITE, {one: rare_tokens(one.title, one.body) for one in found})


if __name__ == "__main__":
    typer.run(main)
