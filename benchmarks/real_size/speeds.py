"""Each phase's speed, from the samples that were taken as it ran."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.real_size.checking import SITE, query
from bot.app import App
from bot.cli.printing import print_table
from bot.jobs.matching.embed_answers import allowance
from models.encoder.tokeniser import Tokeniser, ids_of
from models.text.passages import texts_to_embed

# By the table that each fills: its name, and the column that names the post.
PHASES = {
    "questions": ("Storing questions", "id"),
    "vectors": ("Embedding questions", "question_id"),
    "answer_vectors": ("Embedding answers", "answer_id"),
    "matches": ("Matching questions", "question_id"),
}
# Both clocks run only while a command does. Each table's column is the number of its last row.
COLUMNS = ("command", "seconds", "cpu", "pss", "rss", *PHASES)

Numbers = NDArray[np.float64]
Samples = dict[str, Numbers]


def print_speeds(app: App, file: Path) -> None:
    with file.open() as opened:
        rows = list(csv.DictReader(opened))
    samples = {name: np.array([float(row[name]) for row in rows]) for name in COLUMNS[1:]}
    tokens, table = dict(_tokens(app)), []
    for filled, (name, column) in PHASES.items():
        order = query(app.data, f"SELECT {column} FROM {filled} ORDER BY rowid")
        through = np.cumsum([0, *(tokens[id_] for (id_,) in order)])
        table.append([name, *_phase(samples, samples[filled].astype(int), through)])
    commands = np.array([row["command"] for row in rows])
    for command in dict.fromkeys(commands.tolist()):
        first, last = np.flatnonzero(commands == command)[[0, -1]]
        use = _use(samples, max(0, first - 1), last)
        table.append([f"All of {command}", *[""] * 6, *use])
    speeds = ("A second", "Tokens a second", "First tenth", "Last tenth", "Last ÷ first")
    print_table(["", "Posts", *speeds, "Seconds", "Cores busy", "MB (PSS)", "MB (RSS)"], table)


def _phase(samples: Samples, done: NDArray[np.int64], through: Numbers) -> list[str]:
    """It is timed from its first stored batch, and includes the restart after a kill."""
    steps = np.flatnonzero(np.diff(done, prepend=0) > 0)
    if len(steps) < 2:
        return [f"{done[-1]:,}", *[""] * 9]
    times, tokens = samples["seconds"][steps], through[done[steps]]
    seconds, tenth = times[-1] - times[0], (tokens[-1] - tokens[0]) / 10
    first = tenth / (np.interp(tokens[0] + tenth, tokens, times) - times[0])
    last = tenth / (times[-1] - np.interp(tokens[-1] - tenth, tokens, times))
    return [
        f"{done[-1]:,}",
        f"{(done[-1] - done[steps[0]]) / seconds:,.1f}",
        *(f"{speed:,.0f}" for speed in (10 * tenth / seconds, first, last)),
        f"{last / first:.2f}",
        *_use(samples, steps[0], steps[-1]),
    ]


def _use(samples: Samples, first: int, last: int) -> list[str]:
    seconds, cpu = (samples[name][last] - samples[name][first] for name in ("seconds", "cpu"))
    peaks = (samples[name][first + 1 : last + 1].max() for name in ("pss", "rss"))
    return [f"{seconds:,.0f}", f"{cpu / seconds:.2f}", *(f"{one / 1e6:,.0f}" for one in peaks)]


def _tokens(app: App) -> Iterator[tuple[int, int]]:
    """For each post, how many the encoder reads to embed it."""
    encoding = app.encoding(SITE)
    tokeniser = Tokeniser(app.models.encoder(encoding).network.rules)
    characters = allowance(app, SITE, encoding)

    def count(texts: Sequence[str]) -> int:
        return sum(len(ids_of(one)) for one in tokeniser.tokens(texts))

    for id_, title, body in query(app.data, "SELECT id, title, body FROM questions"):
        text = encoding.text(title, body)
        yield id_, count([text.question, text.title] if text.body else [text.question])
    for id_, body in query(app.data, "SELECT id, body FROM answers"):
        yield id_, count(texts_to_embed(body, characters))
