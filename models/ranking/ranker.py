"""Scores candidate targets from their features, with gradient-boosted trees."""

import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.ranking.trees import MOST_LEAVES, Trees

Features = Mapping[str, NDArray[np.float64]]  # a value for each of one question's candidates

_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.04,
    "num_leaves": MOST_LEAVES,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.4,
    "lambda_l2": 10,
    "max_bin": 63,
    # Random cuts smooth the trees, which helps most on a site that they never saw.
    "extra_trees": True,
    "deterministic": True,
    "force_col_wise": True,
    # A second OpenMP pool would fight torch's for the cores, and the data is small.
    "num_threads": 1,
    "verbose": -1,
}
_TREES = 600
# Enough closures to learn from nothing. A site with fewer adds fewer trees to the shipped ones.
_PLENTY = 1500


@dataclass(frozen=True)
class Ranked:
    features: Features
    is_original: NDArray[np.bool_]


class Ranker:
    def __init__(self, text: str) -> None:
        self._text, self._trees = text, Trees(text)

    @classmethod
    def fit(cls, examples: Sequence[Ranked], seed: int, base: "Ranker | None" = None) -> "Ranker":
        import lightgbm  # Slow to import, and only training needs it.

        names = base._trees.names if base else list(examples[0].features)
        data = lightgbm.Dataset(
            np.concatenate([_table(example.features, names) for example in examples]),
            np.concatenate([example.is_original for example in examples]),
            feature_name=names,
        )
        found = sum(example.is_original.any() for example in examples)
        trees = max(1, round(_TREES / 2 * min(1, found / _PLENTY))) if base else _TREES
        start = lightgbm.Booster(model_str=base._text) if base else None
        fitted = lightgbm.train(_PARAMETERS | {"seed": seed}, data, trees, init_model=start)
        return cls(fitted.model_to_string())

    def scores(self, features: Features) -> NDArray[np.float64]:
        """Log odds of being the original, before the site's rate of duplicates is known."""
        return self._trees.scores(_table(features, self._trees.names))

    def save(self, file: Path) -> None:
        # Compressed, the text is a third of the size, and its checksum shows a cut-off file.
        file.write_bytes(gzip.compress(self._text.encode(), mtime=0))

    @classmethod
    def load(cls, file: Path) -> "Ranker":
        return cls(gzip.decompress(file.read_bytes()).decode())


def _table(features: Features, names: Sequence[str]) -> NDArray[np.float32]:
    return np.column_stack([features[name] for name in names]).astype(np.float32)
