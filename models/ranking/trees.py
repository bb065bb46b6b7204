"""Adds up LightGBM's trees by table look-ups (QuickScorer, Lucchese et al. 2015).

`Booster.predict` gives the same scores, but takes two to four times as long. And LightGBM imports
scikit-learn, which would add a second to a cold `bot check`, and 56 MB to each process.

Each tree has a byte, with a bit for each leaf from left to right. A test that sends a row to the
right clears the bits of the leaves on its left, and the row ends in the first leaf that is left.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_LEAVES = 8
_ALL_LEAVES = 255
_FIRST_LEAF = [max(0, (bits & -bits).bit_length() - 1) for bits in range(_ALL_LEAVES + 1)]
# Of LightGBM's `decision_type`. A test that met no NaN in training takes it for 0.
_NAN_GOES_LEFT, _KNOWS_NAN = 2, 8
_FIELD = re.compile(
    r"\n(feature_names|split_feature|threshold|decision_type|left_child|right_child|leaf_value)=(.*)"
)
# Their bytes fit a core's cache.
_ROWS_AT_ONCE = 128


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
                leaves, own = _walked(tree, number)
                values[number, : len(leaves)] = [float(tree["leaf_value"][one]) for one in leaves]
                for column, test in own:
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
    return {name: values.split() for name, values in _FIELD.findall(block)}


def _walked(
    tree: Mapping[str, list[str]], number: int
) -> tuple[list[int], list[tuple[int, _Test]]]:
    """Its leaves from left to right, and its tests, each with the column that it tests."""
    leaves: list[int] = []
    tests = []

    def visit(node: int) -> None:
        if node < 0:
            leaves.append(~node)
            return
        first = len(leaves)
        visit(int(tree["left_child"][node]))
        lost = (1 << len(leaves)) - (1 << first)
        threshold, kind = float(tree["threshold"][node]), int(tree["decision_type"][node])
        nan_goes_left = bool(kind & _NAN_GOES_LEFT) if kind & _KNOWS_NAN else threshold >= 0
        test = _Test(number, threshold, nan_goes_left, _ALL_LEAVES ^ lost)
        tests.append((int(tree["split_feature"][node]), test))
        visit(int(tree["right_child"][node]))

    visit(0 if tree["left_child"] else ~0)
    return leaves, tests


def _table(tests: list[_Test], trees: int) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """A column's thresholds, and the trees' bytes for a value above none, one and so on."""
    tree, threshold, nan_goes_left, leaves_left = map(np.array, zip(*tests, strict=True))
    thresholds, place = np.unique(threshold, return_inverse=True)
    bits = np.full((len(thresholds) + 2, trees), _ALL_LEAVES, np.uint8)
    masks = leaves_left.astype(np.uint8)
    np.bitwise_and.at(bits, (place + 1, tree), masks)
    np.bitwise_and.at(bits[-1], tree[~nan_goes_left], masks[~nan_goes_left])
    for row in range(1, len(thresholds) + 1):  # A value above one threshold is above all lower.
        bits[row] &= bits[row - 1]
    return thresholds, bits
