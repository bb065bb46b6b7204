"""Travel's figures with only the 3% of the site that a first day without a key would fetch.

    python -m benchmarks.first_day DUMPS

That share is Ask Ubuntu's: about 115 requests for 420,000 questions. The real history job runs
against the sandbox with its settings scaled to match. It starts afresh each month, and that
month's questions are matched against what it fetched and nothing else.
"""

import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import typer

from benchmarks.workbench import REPORTER
from bot.app import App, open_app
from bot.cli.printing import print_table
from bot.config import Settings
from bot.domain import END_OF_TIME, Link, LinkKind, timestamp
from bot.jobs.embed import index_site
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.history import fill_history
from bot.jobs.fetching.poll import poll
from bot.sandbox import Clock, PlayedSite
from bot.sandbox.setup import sandbox_for, sandbox_settings
from bot.stackexchange.dump import Dump
from bot.store import posts, sites
from bot.training.evaluate import RANKS
from bot.training.labels import LabelledQuestion
from bot.training.replay import replay
from models import metrics

SITE = "travel"
SHARE = 0.03
MONTHS = [*(timestamp(f"2016-{month:02}-01") for month in range(7, 13)), END_OF_TIME]


def main(dumps: Path) -> None:
    dump = Dump.open(dumps / f"{SITE}.7z")
    played = PlayedSite.from_dump(SITE, dump)
    cases = every_case(dump, played)
    outcomes: dict[str, list[metrics.Outcome]] = defaultdict(list)
    shares = []
    for start, end in pairwise(MONTHS):
        with (
            sandbox_for(played, Clock(start)).serve() as url,
            tempfile.TemporaryDirectory() as data,
        ):
            values = sandbox_settings(url, SITE, poll_seconds=60)
            values["polling"]["first_poll_days"] = 1
            values["history"] = {"closures": 200}
            settings = Settings(**values)
            with open_app(settings, Path(data)) as app:
                shares.append(fetch_first_day(app))
                month = [case for case in cases if start <= case.question.created_at < end]
                for system, found in replay(app.matcher(SITE), [month], lambda _: None).items():
                    outcomes[system] += found
    print(f"Fetched {min(shares):.1%} to {max(shares):.1%} of the site.")
    print_table(
        ["", *(f"Recall@{k}" for k in RANKS), "Precision at 5%"],
        (
            [
                system,
                *(str(metrics.recall(found, k)) for k in RANKS),
                str(metrics.flagging_share(found, 0.05).precision),
            ]
            for system, found in outcomes.items()
        ),
    )


def every_case(dump: Dump, played: PlayedSite) -> list[LabelledQuestion]:
    links: list[Link] = []
    dump.read_links(links.append)
    asked, originals = played.questions, defaultdict(list)
    for link in links:
        source, target = asked.get(link.source_id), asked.get(link.target_id)
        is_older = source and target and target.created_at < source.created_at
        if link.kind is LinkKind.DUPLICATE and is_older:
            originals[link.source_id].append(link.target_id)
    return [LabelledQuestion(question, originals[id_]) for id_, question in asked.items()]


def fetch_first_day(app: App) -> float:
    database, settings = app.database, app.settings
    api = connect(database, settings.api)
    poll(database, api, settings.polling, SITE, ())
    for _ in fill_history(database, api, settings.history, SITE, ()):
        with database.read() as connection:
            share = posts.count_questions(connection, SITE) / (
                sites.get(connection, SITE).size or 1
            )
        if share >= 0.9 * SHARE:  # One more page would overshoot by more.
            break
    index_site(app, SITE, REPORTER)
    return share


if __name__ == "__main__":
    typer.run(main)
