"""Deals questions into batches of like subject.

Such questions share most of their neighbours and many of their targets. A batch reads each of those
only once, from the database and with the encoder.
"""

import math

import numpy as np

from bot.matching.rows import Ints
from bot.store.content.vectors import Vectors

# Enough to find roughly the direction in which vectors differ most.
_ROUNDS = 8


def by_subject(vectors: Vectors, size: int) -> list[Ints]:
    """Each batch's rows. Only the last batch may have fewer than `size`."""

    def halved(rows: Ints) -> list[Ints]:
        if len(rows) <= size:
            return [rows]
        centred = vectors[rows] - vectors[rows].mean(0)
        along = centred @ centred[0]
        for _ in range(_ROUNDS):
            along = centred @ (along @ centred)
            along /= np.abs(along).max() or 1
        ordered, half = rows[along.argsort(kind="stable")], math.ceil(len(rows) / size) // 2 * size
        return halved(ordered[:half]) + halved(ordered[half:])

    return halved(np.arange(len(vectors))) if len(vectors) else []
