"""Whether the one answer that solves a draft is chosen in its thread, and is suggested early.

python -m benchmarks.answers DUMPS WORK SITE CASES

Each line of CASES is a JSON object with a draft's `title` and `body`, the `question_id` and
`answer_id` that solve it, and its `kind`.
"""

import html
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

from benchmarks.workbench import workbench
from bot.cli.printing import print_table
from bot.domain import Question, Relation
from bot.matching.query import Query

HEADINGS = ["Kind", "Cases", "Given the thread", "In the first five", "And not unrelated"]


def main(dumps: Path, work: Path, site: str, cases: Path) -> None:
    every = [json.loads(line) for line in cases.read_text(encoding="utf-8").splitlines()]
    with workbench(dumps, work) as bench:
        bench.load(site)
        matcher, now = bench.app.matcher(site), bench.app.site_time(site)
        queries = [
            Query(Question(0, now, one["title"], f"<p>{html.escape(one['body'])}</p>"), now)
            for one in every
        ]
        threads = [(query, [one["question_id"]]) for query, one in zip(queries, every, strict=True)]
        given = matcher.reader.helping(threads, matcher.reader.vectors(queries))
        matches = matcher.match(queries)
    outcomes = defaultdict(list)
    for case, chosen, match in zip(every, given, matches, strict=True):
        is_chosen = chosen[case["question_id"]].answer.id == case["answer_id"]
        early = [one for one in match.suggestions[:5] if one.answer_id == case["answer_id"]]
        is_shown = any(one.relation is not Relation.ISOLATED for one in early)
        for kind in (case["kind"], "all"):
            outcomes[kind].append((is_chosen, bool(early), is_shown))
    rows = [
        [kind, str(len(some)), *(f"{share:.2f}" for share in np.mean(some, 0))]
        for kind, some in sorted(outcomes.items())
    ]
    print_table(HEADINGS, rows)


if __name__ == "__main__":
    typer.run(main)
