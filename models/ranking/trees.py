"""Adds up LightGBM's trees by table look-ups (QuickScorer, Lucchese et al. 2015).

`Booster.predict` gives the same scores, but takes two to four times as long. And LightGBM imports
scikit-learn, which would add a second to a cold `bot check`, and 56 MB to each process.

Each tree has a byte, with a bit for each leaf from left to right. A test that sends a row to the
right clears the bits of the leaves on its left, and the row ends in the first leaf that is left.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_LEAVES = 8
_ALL_LEAVES = 255
_FIRST_LEAF = [max(0, (bits & -bits).bit_length() - 1) for bits in range(_ALL_LEAVES + 1)]
# Of LightGBM's `decision_type`. A test that met no NaN in training takes it for 0.
_NAN_GOES_LEFT, _KNOWS_NAN = 2, 8
# Their bytes fit a core's cache.
_ROWS_AT_ONCE = 512


class _Test(NamedTuple):
    tree: int
    threshold: float
    nan_goes_left: bool
    leaves_left: int  # the bits that stay if the row goes to the right


class Trees:
    def __init__(self, text: str) -> None:
        """`text` is as LightGBM saves a model. Raises ValueError if it is not."""
        head, *trees = map(_fields, text.partition("\nend of trees")[0].split("\nTree="))
        tests, values = defaultdict(list), np.zeros((len(trees), MOST_LEAVES))
        try:
            self.names = head["feature_names"]
            for number, tree in enumerate(trees):
                leaves = _leaves(tree, 0 if tree["left_child"] else ~0)
                values[number, : len(leaves)] = [float(tree["leaf_value"][one]) for one in leaves]
                for column, test in _tests(tree, number, leaves):
                    tests[column].append(test)
        except LookupError as error:
            raise ValueError(f"these are not the ranker's trees: {error}") from error
        self._tables = {column: _table(some, len(trees)) for column, some in tests.items()}
        self._values = values[:, _FIRST_LEAF].ravel()
        self._starts = np.arange(len(trees)) * len(_FIRST_LEAF)

    def scores(self, table: NDArray[np.float32]) -> NDArray[np.float64]:
        """`table` has a column for each of `names`."""
        columns = table.T.astype(float, order="C")
        # NaN sorts last, and so gets a table's last row.
        lookups = [
            (bits, np.searchsorted(thresholds, columns[column]) + np.isnan(columns[column]))
            for column, (thresholds, bits) in self._tables.items()
        ]
        found = np.empty(len(table))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            left = np.full((len(found[rows]), len(self._starts)), _ALL_LEAVES, np.uint8)
            for bits, places in lookups:
                left &= bits.take(places[rows], 0)
            found[rows] = self._values.take(self._starts + left).sum(1)
        return found


def _fields(block: str) -> dict[str, list[str]]:
    lines = (line.partition("=") for line in block.splitlines())
    return {name: values.split() for name, _, values in lines}


def _leaves(tree: Mapping[str, list[str]], node: int) -> list[int]:
    """From left to right. A node below 0 is a leaf."""
    if node < 0:
        return [~node]
    children = (int(tree[side][node]) for side in ("left_child", "right_child"))
    return [leaf for child in children for leaf in _leaves(tree, child)]


def _tests(
    tree: Mapping[str, list[str]], number: int, leaves: list[int]
) -> Iterator[tuple[int, _Test]]:
    """Each with the column that it tests."""
    for node, column in enumerate(tree["split_feature"]):
        threshold, kind = float(tree["threshold"][node]), int(tree["decision_type"][node])
        nan_goes_left = bool(kind & _NAN_GOES_LEFT) if kind & _KNOWS_NAN else threshold >= 0
        lost = sum(1 << leaves.index(one) for one in _leaves(tree, int(tree["left_child"][node])))
        yield int(column), _Test(number, threshold, nan_goes_left, _ALL_LEAVES ^ lost)


def _table(tests: list[_Test], trees: int) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """A column's thresholds, and the trees' bytes for a value above none, one and so on."""
    thresholds = sorted({test.threshold for test in tests})
    bits = np.full((len(thresholds) + 2, trees), _ALL_LEAVES, np.uint8)
    for test in tests:
        end = -1 if test.nan_goes_left else None
        bits[thresholds.index(test.threshold) + 1 : end, test.tree] &= test.leaves_left
    return np.array(thresholds), bits
