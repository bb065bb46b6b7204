import csv
import json
import re
import sys
from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from bot.cli.context import OUTPUT, app_of
from bot.cli.options import Since, Site, Tags, Until, span_of
from bot.domain import Relation
from bot.services.accounts.reviewers import operator
from bot.services.operating import export as service
from models.files import writing


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


_CSV_COLUMNS = [
    *("site", "question_id", "target_id", "rank", "relation"),
    *(f"p_{relation}" for relation in Relation),
    *("confidence", "flagged", "verdict", "model", "calibrated", "searched_share", "hindsight"),
    *("target_answered", "target_original_id"),
    *("opinion_relation", "opinion_reason", "opinion_model"),
    *("proposed_in_comment", "judged_by", "differences", "answer_id"),
]
# Where a spreadsheet would begin a formula. In some countries it splits cells at semicolons.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[ "]*[=+@-])""")


def export(
    context: typer.Context,
    site: Site,
    format_: Annotated[Format, typer.Option("--format")] = Format.JSONL,
    since: Since = None,
    until: Until = None,
    tags: Tags = None,
) -> None:
    """Print every stored suggestion.

    Example: bot export --site askubuntu --format csv > suggestions.csv
    """
    app = app_of(context, tags=tags)
    rows = service.export(app, operator(app, site), site, span_of(since, until))
    with closing(rows), writing(OUTPUT):
        if format_ is Format.JSONL:
            sys.stdout.writelines(f"{json.dumps(row)}\n" for row in rows)
            return
        writer = csv.DictWriter(sys.stdout, _CSV_COLUMNS, lineterminator="\n")
        writer.writeheader()
        for row in rows:
            chances = {f"p_{name}": p for name, p in row.pop("probabilities").items()}
            for name in ("opinion_reason", "opinion_model"):
                row[name] = row[name] and _FORMULA.sub("'", row[name])
            row["differences"] = " ".join(one["kind"] for one in row["differences"])
            writer.writerow(row | chances)
