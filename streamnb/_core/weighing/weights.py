"""The learnt weights. They name fields and classes, so they outlive any one model's layout."""

from collections.abc import Container
from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, resized
from ..state import Keys, WeightsState, pack, require, require_distinct, unpack
from ..values import label_text

if not cython.compiled:
    from math import sqrt

# AdaGrad starts from this sum of squares, so that rounding noise is not taken for a gradient.
DAMPING: Final = 1.0
BIASES: Final = 0


class Weights:
    """A term's weight is its kind's shared one plus its field's own.

    A row of `table` is a weight and its sum of squared gradients. Row v is kind v's shared weight, and row
    `kinds + v` is the own weight of its term for the whole sample. Kind 0 has the classes' biases.
    """

    def __init__(self, starts: list[float], retention: float) -> None:
        self.starts = starts
        self.retention = retention  # of the sum of squares at each step: below 1, a weight never stops adapting
        self.kinds = len(starts)
        self.size = 2 * self.kinds
        self.rows: list[dict[Any, int]] = [{} for _ in starts]
        self.table: Floats = resized(np.column_stack([starts, np.zeros(self.kinds)]), 2 * self.size)
        self.samples = 0.0
        self.run, self.surprise = 0, 0.0  # a code for the last label, and −log of the chance of its run

    def find(self, kind: int, key: Any) -> int:
        rows = self.rows[kind]
        return rows.get(key, -1)

    def reserve(self, kind: int, key: Any) -> int:
        row = self.find(kind, key)
        if row < 0:
            row = self.size
            if row == len(self.table):
                self.table = resized(self.table, 2 * row)
            self.rows[kind][key] = row
            self.size += 1
        return row

    def weight(self, kind: int, row: int) -> float:
        return self.table[kind, 0] + (self.table[row, 0] if row >= 0 else 0.0)

    def step(self, row: int, gradient: float, rate: float) -> None:
        self.table[row, 1] = self.retention * self.table[row, 1] + gradient * gradient
        self.table[row, 0] += rate * gradient / sqrt(DAMPING + self.table[row, 1])

    def mean(self, kind: int) -> float | None:
        """Over the kind's terms; None if it has had none."""
        rows = [row for row in [self.kinds + kind, *self.rows[kind].values()] if self.table[row, 1]]
        return float(np.mean([self.weight(kind, row) for row in rows])) if rows else None

    def rename(self, old: str, new: str, share: float) -> None:
        """`share` is the old class's part of the two together."""
        if old in self.rows[BIASES]:
            table = np.asarray(self.table)
            moved = table[self.rows[BIASES].pop(old)].copy()
            row = self.reserve(BIASES, new)
            table = np.asarray(self.table)
            table[row] = (1 - share) * table[row] + share * moved

    def state(self, kept: list[Container[Any]] | None = None) -> WeightsState:
        """With `kept`, only the rows whose keys are in it, kind by kind."""
        rows = []
        for kind, keyed in enumerate(self.rows):
            keys = [key for key in keyed if self.table[keyed[key], 1] and (kept is None or key in kept[kind])]
            rows.append({key: keyed[key] for key in sorted(keys, key=label_text)})
        order = [*range(2 * self.kinds), *[row for keyed in rows for row in keyed.values()]]
        table = pack(np.asarray(self.table)[order])
        return WeightsState([Keys(keyed) for keyed in rows], table, self.samples, self.run, self.surprise)

    def absorb(self, state: WeightsState) -> None:
        """Average with saved weights, by the samples behind each. A row that only one has stays as it is."""
        require(len(state.keys) == self.kinds, "wrong number of terms")
        for keys in state.keys:
            require_distinct(keys, "the names of weights")
        rows = [*range(2 * self.kinds)]
        rows += [self.reserve(kind, key) for kind, keys in enumerate(state.keys) for key in keys.items]
        saved, table = _checked(state.table, len(rows)), np.asarray(self.table)
        share = state.samples / (self.samples + state.samples) if self.samples else 1.0
        shares = np.where(table[rows, 1] > 0, share * (saved[:, 1] > 0), 1.0)[:, None]
        table[rows] = (1 - shares) * table[rows] + shares * saved
        if not self.samples:
            self.run, self.surprise = state.run, state.surprise
        self.samples += state.samples


def _checked(data: bytes, size: int) -> Array:
    table = unpack(data, 2 * size, low=-1e30).reshape(size, 2)
    require((table[:, 0] <= 1e30).all() and (table[:, 1] >= 0).all(), "a weight is out of range")
    return table
