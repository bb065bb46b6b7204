"""What a large model's last word does on windowsphone, replayed from its recorded replies.

python -m benchmarks.last_judge DUMPS WORK

data/opinions/README.md gives the method, and says how `--record` and `--label` renew the data.
"""

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import flask
import typer
from more_itertools import divide

from benchmarks.flags import LATEST
from benchmarks.workbench import REPORTER, workbench
from bot.app import App
from bot.cli.printing import print_table
from bot.config import SecondOpinionSettings, Settings
from bot.domain import Match, Opinion, Relation, Span
from bot.jobs.matching.ruling import to_read, with_last_word
from bot.jobs.opinions.judge import Case
from bot.jobs.opinions.server import NoOpinion, Server
from bot.services.operating.backfill import backfill
from bot.serving import serve_on_loopback
from bot.store.review import matches as results
from bot.training.site.judged import read_judged
from bot.training.site.labels import Labels
from scripts.labelling import sheets
from scripts.shipped.sources import JUDGED

SITE, DRAWN, PAGES = "windowsphone", 300, 3
RECORDED = JUDGED.parent / "opinions"
REPLIES = RECORDED / f"{SITE}.jsonl"
HEADINGS = ["", "Of the drawn", "Of all", "Closures", "Labelled", "Duplicate", "Or related"]
# Each likely duplicate's target, by question.
Picks = dict[int, int]


def main(dumps: Path, work: Path, record: Path | None = None, label: Path | None = None) -> None:
    with workbench(dumps, work) as bench:
        app, closures = bench.app, bench.load(SITE)
        period = Span(sorted(closures.asked.values())[-LATEST[SITE] :][0])
        backfill(app, SITE, period, REPORTER, offline=True)
        with app.database.read() as connection:
            every = [one.match.alone() for one in results.every(connection, SITE, period)]
            weights = _draw([match for match in every if to_read(match)], closures)
            drawn = [match for match in every if match.question.id in weights]
            cases = [
                Case.of(connection, SITE, one.question, _target_ids(one), one.as_of)
                for one in sorted(drawn, key=lambda one: _digest(f"page {one.question.id}"))
            ]
        if record:
            _record(cases, record)
            return
        ruled = _picks(_with_last_word(app, drawn, cases))
        count = round(sum(weights[id_] for id_ in ruled))
        systems = {
            "The bot alone": _picks(drawn),
            "With the model": ruled,
            "The bot alone, picking as many": _likeliest(every, count),
        }
        files = [RECORDED / f"{SITE}.tsv", *sorted(JUDGED.glob(f"*/{SITE}.tsv"))]
        pairs = (pair for file in files if file.exists() for pair in read_judged(file))
        labels = {(pair.question_id, pair.target_id): pair.relation for pair in pairs}
        if label:
            lacking = {pair for picks in systems.values() for pair in picks.items()} - labels.keys()
            _write_pages(app, drawn, lacking, label)
    closed = sum(id_ in closures.originals for id_ in weights)
    print(
        f"Of {len(every):,} questions, {sum(weights.values()):.0f} would be read. The {len(drawn)} "
        f"drawn hold all {closed} of those that were closed as duplicates."
    )
    rows = ([name, *_figures(picks, weights, closures, labels)] for name, picks in systems.items())
    print_table(HEADINGS, rows)


def _draw(near: Sequence[Match], closures: Labels) -> dict[int, float]:
    """All that were closed, and a draw of the others. Each has the number that it stands for."""
    ids = sorted((match.question.id for match in near), key=lambda id_: _digest(str(id_)))
    closed = [id_ for id_ in ids if id_ in closures.originals]
    others = [id_ for id_ in ids if id_ not in closures.originals]
    taken = others[: DRAWN - len(closed)]
    return dict.fromkeys(closed, 1.0) | dict.fromkeys(taken, len(others) / len(taken))


def _record(cases: Sequence[Case], folder: Path) -> None:
    """The first run writes the prompts, and one after the model has replied stores the replies."""
    if not folder.exists():
        folder.mkdir(parents=True)
        (folder / "system.txt").write_text(cases[0].messages[0]["content"] + "\n", "utf-8")
        for page, some in enumerate(divide(PAGES, cases), 1):
            lines = (f"{_name(case)} {case.messages[1]['content']}\n" for case in some)
            (folder / f"{page}.txt").write_text("".join(lines), "utf-8")
        return
    lines_read = (file.read_text("utf-8").splitlines() for file in folder.glob("*.replies"))
    replies = dict(line.split(" ", 1) for some in lines_read for line in some if line)
    with REPLIES.open("w", encoding="utf-8") as file:
        for case in sorted(cases, key=lambda case: case.question.id):
            row = {
                "question_id": case.question.id,
                "target_ids": [one.question.id for one in case.targets],
                "prompt": _name(case),
                "reply": replies[_name(case)],
            }
            print(json.dumps(row, ensure_ascii=False), file=file)


def _with_last_word(app: App, drawn: Sequence[Match], cases: Sequence[Case]) -> list[Match]:
    """Through the bot's own client, parser and ruling. Nothing is stored."""
    given: dict[tuple[int, int], Opinion] = {}
    with _replaying(cases) as url:
        settings = Settings(second_opinion=SecondOpinionSettings(url=url, model="recorded"))
        server = Server(settings.second_opinion, threading.Event())
        for case in cases:
            with suppress(NoOpinion):
                said = server.ask(case.messages, len(case.targets), ())
                pairs = ((case.question.id, one.question.id) for one in case.targets)
                given |= zip(pairs, said, strict=True)
    with app.database.read() as connection:
        ruled = with_last_word(connection, settings, SITE, drawn, given)
    if unread := sum(match.awaits_judge for match in ruled):
        print(f"{unread} prompts have no recorded reply, so the bot's own judgement stands there.")
    return ruled


@contextmanager
def _replaying(cases: Sequence[Case]) -> Iterator[str]:
    """A server that gives the reply that was recorded for the same question and targets."""
    rows = map(json.loads, REPLIES.read_text("utf-8").splitlines())
    recorded = {(row["question_id"], *row["target_ids"]): row for row in rows}
    keys = {_name(c): (c.question.id, *(one.question.id for one in c.targets)) for c in cases}
    found = {name: recorded[key] for name, key in keys.items() if key in recorded}
    if changed := sum(name != row["prompt"] for name, row in found.items()):
        print(f"{changed} prompts have changed since their replies were recorded.")
    replies, server = {name: row["reply"] for name, row in found.items()}, flask.Flask(__name__)

    @server.post("/v1/chat/completions")
    def complete() -> dict[str, object]:
        reply = replies.get(_digest(json.dumps(flask.request.get_json()["messages"])))
        return {"choices": [{"message": {"content": reply or flask.abort(404)}}]}

    with serve_on_loopback(server) as url:
        yield url


def _picks(found: Sequence[Match]) -> Picks:
    return {one.question.id: one.suggestions[0].target_id for one in found if one.flagged}


def _likeliest(every: Sequence[Match], count: int) -> Picks:
    """What the bot would pick with its threshold moved until it picked that many."""
    offers = [[one for one in match.suggestions if one.target_answered] for match in every]
    line = sorted(max((one.chance for one in some), default=0) for some in offers)[-count]
    leads = (next((one for one in some if one.chance >= line), None) for some in offers)
    return {one.question_id: one.target_id for one in leads if one}


def _figures(
    picks: Picks,
    weights: Mapping[int, float],
    closures: Labels,
    labels: Mapping[tuple[int, int], Relation],
) -> list[str]:
    picks = {id_: target for id_, target in picks.items() if id_ in weights}
    closed = picks.keys() & closures.originals.keys()
    labelled = {id_: labels[id_, to] for id_, to in picks.items() if (id_, to) in labels}
    in_all = sum(weights[id_] for id_ in labelled) or 1
    duplicate, related = (
        sum(weights[id_] for id_, relation in labelled.items() if relation is wanted) / in_all
        for wanted in (Relation.DUPLICATE, Relation.DIRECT)
    )
    return [
        str(len(picks)),
        f"{sum(weights[id_] for id_ in picks):.0f}",
        str(sum(picks[id_] in closures.right_targets(id_) for id_ in closed)),
        str(len(labelled)),
        f"{duplicate:.1%}",
        f"{duplicate + related:.1%}",
    ]


def _write_pages(app: App, drawn: Sequence[Match], pairs: set[tuple[int, int]], to: Path) -> None:
    """Each pair stands among the question's other targets, so the labeller can't tell it."""
    cases = []
    for match in drawn:
        if picked := [target for id_, target in pairs if id_ == match.question.id]:
            targets = list(dict.fromkeys([*picked, *_target_ids(match)]))[:3]
            cases.append(sheets.Case(match.question.id, targets, "picked"))
    sheets.write_pages(app, SITE, cases, to)


def _target_ids(match: Match) -> list[int]:
    return [one.target_id for one in to_read(match)]


def _name(case: Case) -> str:
    return _digest(json.dumps(case.messages))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=4).hexdigest()


if __name__ == "__main__":
    typer.run(main)
