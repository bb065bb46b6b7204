import csv
import json
import sys
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any

import typer

from bot.cli.context import app_of
from bot.cli.options import Since, Site, Tags, Until, span_of
from bot.domain import Relation
from bot.store import results, sites
from bot.store.results import StoredMatch
from models.files import writing

OUTPUT = "the file that the output goes to"


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


_CSV_COLUMNS = [
    *("site", "question_id", "target_id", "rank", "relation"),
    *(f"p_{relation}" for relation in Relation),
    *("confidence", "flagged", "verdict", "model", "calibrated", "searched_share", "hindsight"),
    *("target_answered", "target_original_id"),
]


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
    with app.database.read() as connection, writing(OUTPUT):
        sites.get(connection, site)
        tags = app.settings.tags
        stored = results.every(connection, site, span_of(since, until), tags)
        rows = (row for one in stored for row in suggestion_rows(site, one))
        if format_ is Format.JSONL:
            sys.stdout.writelines(f"{json.dumps(row)}\n" for row in rows)
            return
        writer = csv.DictWriter(sys.stdout, _CSV_COLUMNS, lineterminator="\n")
        writer.writeheader()
        for row in rows:
            chances = {f"p_{name}": p for name, p in row.pop("probabilities").items()}
            writer.writerow(row | chances)


def suggestion_rows(site: str, stored: StoredMatch) -> Iterator[dict[str, Any]]:
    match = stored.match
    for one in match.suggestions:
        yield {
            "site": site,
            "question_id": one.question_id or None,  # A draft has none.
            "target_id": one.target_id,
            "rank": one.rank,
            "relation": one.relation,
            "probabilities": {name: round(p, 6) for name, p in one.probabilities.items()},
            "confidence": round(one.confidence, 6),
            "flagged": one.flagged,
            "verdict": stored.verdicts.get(one.target_id),
            "model": match.model,
            "calibrated": match.calibrated,
            "searched_share": round(match.searched_share, 4),
            "hindsight": match.hindsight,
            "target_answered": one.target_answered,
            "target_original_id": one.target_original_id,
        }
