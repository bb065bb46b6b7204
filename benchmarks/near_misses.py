"""How often the shipped version picks a written look-alike, and how often the true duplicate.

python -m benchmarks.near_misses CASES

Each line of CASES is a JSON object with a `kind`, a `target` (title, body and answer), and two
drafts (title and body): `same` is its duplicate, and `near` only sounds like it. The targets make
one site, which has no closures.
"""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.workbench import REPORTER
from bot.app import open_app
from bot.cli.printing import print_table
from bot.config import Settings
from bot.domain import DAY, Answer, Question
from bot.jobs.matching.embed import index_site
from bot.matching.query import Query
from bot.store.content import posts, sites

SITE, _ASKED, _NOW = "written", 1000 * DAY, 2000 * DAY


def main(cases: Path) -> None:
    written = dict(enumerate(map(json.loads, cases.read_text("utf-8").splitlines()), start=1))
    targets = {id_: case["target"] for id_, case in written.items()}
    picked: Counter[tuple[str, str]] = Counter()
    with TemporaryDirectory() as work, open_app(Settings(), Path(work)) as app:
        with app.database.write() as connection:
            sites.add(connection, SITE)
            revision = sites.next_revision(connection, SITE)
            asked = [Question(id_, _ASKED, t["title"], t["body"]) for id_, t in targets.items()]
            answers = [
                Answer(id_ + len(asked), id_, _ASKED, t["answer"]) for id_, t in targets.items()
            ]
            posts.write_questions(connection, SITE, asked, _NOW, imported=True, revision=revision)
            posts.save_answers(connection, SITE, answers, _NOW)
        index_site(app, SITE, REPORTER)
        for id_, case in written.items():
            for side in ("near", "same"):
                draft = Question(0, _NOW, case[side]["title"], case[side]["body"])
                (match,) = app.matcher(SITE).match([Query(draft, _NOW)])
                is_picked = match.flagged and match.suggestions[0].target_id == id_
                picked.update({(case["kind"], side): is_picked, ("all", side): is_picked})
    counts = Counter(case["kind"] for case in written.values()) + Counter(all=len(written))
    print_table(
        ["Kind", "Cases", "Look-alikes picked", "True duplicates picked"],
        (
            [kind, str(count), *(f"{picked[kind, side] / count:.0%}" for side in ("near", "same"))]
            for kind, count in counts.items()
        ),
    )


if __name__ == "__main__":
    typer.run(main)
