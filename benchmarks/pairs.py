"""The shipped ASIM against cosine, on balanced four-class pairs that it never saw.

python -m benchmarks.pairs DUMPS WORK
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from benchmarks.workbench import REPORTED_FROM, Workbench, workbench
from bot.cli.printing import print_table
from bot.store.content import vectors
from bot.training.site.labels import Labels
from bot.training.site.site_pairs import example_of
from models.pairs import Pair

# Each draw has every duplicate, and other pairs of the other classes.
DRAWS = 5


def main(dumps: Path, work: Path) -> None:
    with workbench(dumps, work) as bench:
        rows = [measure(bench, site, since) for site, since in REPORTED_FROM.items()]
    print_table(["Micro-F1", "Pairs", "Cosine", "ASIM", "Difference (95%, one draw)"], rows)


def measure(bench: Workbench, site: str, since: int) -> list[str]:
    app, labels = bench.app, bench.load(site)
    version = app.models.load(site, None)
    classifier = version.classifier(app.encoder())
    earlier = Labels(app.database, site, since).graph
    right = []
    for seed in range(DRAWS):
        known, pairs = earlier.balanced(seed), labels.graph.balanced(seed, since)
        truth = np.array([pair.label for pair in pairs])
        baseline = LogisticRegression(C=100, max_iter=1000)
        baseline.fit(cosines(bench, site, known), [pair.label for pair in known])
        examples = [example_of(app.searcher(site), labels, pair, False) for pair in pairs]
        chances = classifier.probabilities([example.texts for example in examples], retrieved=False)
        right.append([baseline.predict(cosines(bench, site, pairs)), chances.argmax(1)] == truth)
    cosine, asim = np.concatenate(right, axis=1).astype(float)
    margin = 1.96 * (asim - cosine).std() / np.sqrt(len(truth))
    difference = f"{(asim - cosine).mean():+.3f} ± {margin:.3f}"
    return [site, f"{len(truth):,}", f"{cosine.mean():.3f}", f"{asim.mean():.3f}", difference]


def cosines(bench: Workbench, site: str, pairs: Sequence[Pair]) -> NDArray[np.float64]:
    ids = {id_ for pair in pairs for id_ in (pair.newer, pair.older)}
    with bench.app.database.read() as connection:
        found = vectors.load(connection, site, bench.app.models.encoding().key, ids)
    return np.array([[found[pair.newer][0] @ found[pair.older][0]] for pair in pairs])


if __name__ == "__main__":
    typer.run(main)
