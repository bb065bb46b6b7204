"""Checks that a GPU agrees with the CPU, and prints both rates: embedding, matching and training.

python -m benchmarks.gpu DUMPS WORK [--device cuda] [--questions 2048]

Times are of one process, by the wall clock, with all the CPU's cores.
The CPU takes an eighth of the questions.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
import typer

from benchmarks.workbench import empty_caches, workbench
from bot.app import App
from bot.config import ModelSettings, Settings
from bot.domain import Question
from bot.matching.query import Query
from models.classifiers.asim.model import AsimModel
from models.classifiers.asim.training import states_of, train
from models.classifiers.classifier import Example
from models.devices import CPU
from models.encoder.sentence_encoder import Vectors

Result = TypeVar("Result")

SITE, BATCH = "windowsphone", 256
# Half precision keeps three digits, and the encoder has many layers.
TOLERANCE = 5e-3


@dataclass(frozen=True)
class Answers:
    vectors: Vectors
    chances: dict[tuple[int, int], list[float]]  # by question and target


def timed(device: str, what: str, count: int, work: Callable[[], Result]) -> Result:
    started = time.perf_counter()
    result = work()
    if device != CPU:
        torch.cuda.synchronize(device)
    print(f"{device}: {count / (time.perf_counter() - started):,.1f} {what} a second", flush=True)
    return result


def measure(app: App, device: str, questions: Sequence[Question]) -> Answers:
    exact = Settings(model=ModelSettings(device=device, int8=False, read_every_pair=True))
    matcher = App(app.database, exact, app.data).matcher(SITE)
    empty_caches()
    reader, version = matcher.reader, matcher.version
    matcher.match([Query.replayed(questions[-1])])  # Loads the index and the device's kernels.
    batches = [questions[start : start + BATCH] for start in range(0, len(questions), BATCH)]

    def each_batch(what: str, work: Callable[[Sequence[Question]], Result]) -> list[Result]:
        return timed(device, what, len(questions), lambda: [*map(work, batches)])

    def embed(batch: Sequence[Question]) -> Vectors:
        texts = [reader.encoding.text(one.title, one.body) for one in batch]
        return reader.encoder.unit_vectors(texts)[0]

    vectors = np.concatenate(each_batch("questions embedded", embed))
    matched = each_batch(
        "questions matched", lambda some: matcher.match([*map(Query.replayed, some)])
    )
    matches = [match for batch in matched for match in batch]
    # The labels mean nothing: only the time of an epoch is of interest.
    examples = [
        Example(pair, label=row % 4)
        for match in matches[::4]
        for row, pair in enumerate(
            reader.texts(
                reader.units(
                    [(Query.replayed(match.question), [s.target_id for s in match.suggestions])]
                ),
                version.manifest.fields,
            )
        )
    ]
    states = states_of(reader.encoder, version.manifest.max_tokens, examples)
    assert isinstance(version.model, AsimModel)
    asim = version.model.asim
    timed(
        device,
        "pairs trained",
        len(examples),
        lambda: sum(train(asim, examples, lambda _: states, 1, 0)),
    )
    if not all(weights.isfinite().all() for weights in asim.parameters()):
        raise SystemExit(f"Training on {device} overflowed.")
    chances = {
        (one.question_id, one.target_id): [one.confidence, *one.probabilities.values()]
        for match in matches
        for one in match.suggestions
    }
    return Answers(vectors, chances)


def main(dumps: Path, work: Path, device: str = "cuda", questions: int = 2048) -> None:
    if device != "cpu" and not torch.cuda.is_available():
        raise SystemExit("torch sees no GPU. Install a build of torch for CUDA.")
    with workbench(dumps, work) as bench:
        labels = bench.load(SITE)
        newest = list(labels.asked)[: -questions - 1 : -1]
        asked = sorted(labels.questions(newest).values(), key=lambda one: -one.created_at)
        expected = measure(bench.app, CPU, asked[: len(asked) // 8])
        found = measure(bench.app, device, asked)
    pairs = [(chances, found.chances[pair]) for pair, chances in expected.chances.items()]
    apart = {
        "vectors": np.abs(found.vectors[: len(expected.vectors)] - expected.vectors).max(),
        "probabilities": np.ptp(pairs, axis=1).max(),
    }
    for name, difference in apart.items():
        print(f"{name} differ by at most {difference:.1e}")
    if not all(difference <= TOLERANCE for difference in apart.values()):
        raise SystemExit(f"{device} disagrees with the CPU.")


if __name__ == "__main__":
    typer.run(main)
