"""What `model.int8` gains in speed and costs in recall, also among vectors of both kinds.

python -m benchmarks.int8 DUMPS [--site travel]
"""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import typer

from benchmarks.timing import Stopwatch, newest, recalls
from benchmarks.workbench import REPORTED_FROM, Workbench
from bot.app import App, open_app
from bot.config import Settings
from bot.config.schema import ModelSettings
from bot.domain import Span
from bot.jobs.matching.workers import ThisProcess
from bot.matching.query import Query
from bot.store.content import vectors
from bot.training.site.labels import Labels

BATCH = 32


def replay(apps: dict[str, App], labels: Labels, watch: Stopwatch) -> None:
    found: dict[str, dict[int, list[int]]] = {name: {} for name in apps}
    duplicates = labels.cases(Span(REPORTED_FROM[labels.site]), others=0, seed=0)
    for cases in duplicates.batches():
        for name, app in apps.items():
            matcher = app.matcher(labels.site)
            with watch.timing(name, len(cases)):
                matches = matcher.match([Query.replayed(case.question) for case in cases])
            found[name] |= {m.question.id: [s.target_id for s in m.suggestions] for m in matches}
    for name in apps:
        print(f"{name:6} recall {recalls(found[name], labels)}", flush=True)


def mix(source: App, target: App, labels: Labels) -> None:
    """The older half of the site gets float vectors, as if the setting was turned on midway."""
    older, key = list(labels.asked)[: len(labels.asked) // 2], source.models.encoding().key
    questions = list(labels.questions(older).values())
    with source.database.read() as connection:
        stored = vectors.load(connection, labels.site, key, older)
    both = np.array([stored[question.id] for question in questions])
    with target.database.write() as connection:
        vectors.save(connection, labels.site, key, questions, both[:, 0], both[:, 1])


def main(dumps: Path, site: str = "travel") -> None:
    watch, apps = Stopwatch(), {}
    with tempfile.TemporaryDirectory() as data, ExitStack() as stack:
        for name in ("float", "int8"):
            settings = Settings(model=ModelSettings(device="cpu", int8=name == "int8"))
            apps[name] = stack.enter_context(open_app(settings, Path(data, name)))
            labels = Workbench(dumps, apps[name]).load(site)
        sample = newest(labels, 4 * BATCH)
        for start in range(0, len(sample), BATCH):
            for name, app in apps.items():
                with watch.timing(f"embedding {name}", BATCH):
                    next(ThisProcess(app, site).embed([sample[start : start + BATCH]]))
        replay(apps, labels, watch)
        for name in apps:
            embedding, matching = watch.rate(f"embedding {name}"), watch.rate(name)
            print(f"{name:6} {embedding:.1f} embedded and {matching:.1f} matched a second")
        mix(apps["float"], apps["int8"], labels)
        replay({"mixed": apps["int8"]}, labels, watch)


if __name__ == "__main__":
    typer.run(main)
