"""The learnt weights. They name fields, so they outlive any one model's layout."""

from collections.abc import Container
from typing import Any

import numpy as np

from ..arrays import Array, Floats, resized
from ..state import Keys, WeightsState, pack, require, require_distinct, unpack
from ..values import label_text


class Weights:
    """A term's weight is its kind's shared one plus its field's own.

    A row of `table` is a weight and its sum of squared gradients. Row k is kind k's shared weight, and row
    `kinds + k` is the own weight of its term for the whole sample. The biases are kept with the classes, so these
    weights hold nothing of any one class.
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

    def mean(self, kind: int) -> float | None:
        """The mean weight of the terms of this kind; None if none has been weighed."""
        rows = [row for row in [self.kinds + kind, *self.rows[kind].values()] if self.table[row, 1]]
        return float(np.mean([self.table[kind, 0] + self.table[row, 0] for row in rows])) if rows else None

    def state(self, kept: list[Container[Any]] | None = None) -> WeightsState:
        """With `kept`, only the rows whose keys are in it, kind by kind."""
        rows = []
        for kind, keyed in enumerate(self.rows):
            keys = [key for key in keyed if self.table[keyed[key], 1] and (kept is None or key in kept[kind])]
            rows.append({key: keyed[key] for key in sorted(keys, key=label_text)})
        order = [*range(2 * self.kinds), *[row for keyed in rows for row in keyed.values()]]
        table = pack(np.asarray(self.table)[order])
        return WeightsState([Keys(keyed) for keyed in rows], table, self.samples, self.run, self.surprise)

    def share_of(self, state: WeightsState) -> float:
        """What saved weights count for in an average with these: their part of all the samples."""
        return state.samples / (self.samples + state.samples) if self.samples else 1.0

    def absorb(self, state: WeightsState) -> None:
        """Average with saved weights."""
        require(len(state.keys) == self.kinds, "wrong number of terms")
        for keys in state.keys:
            require_distinct(keys, "the names of weights")
        rows = [*range(2 * self.kinds)]
        rows += [self.reserve(kind, key) for kind, keys in enumerate(state.keys) for key in keys.items]
        table = np.asarray(self.table)
        table[rows] = averaged(table[rows], state.table, self.share_of(state))
        if not self.samples:
            self.run, self.surprise = state.run, state.surprise
        self.samples += state.samples


def averaged(ours: Array, saved: bytes, share: float) -> Array:
    """Rows of a weight and its sum of squared gradients. One that only one side has learnt stays as it is."""
    theirs = unpack(saved, 2 * len(ours), low=-1e30).reshape(len(ours), 2)
    require((theirs[:, 0] <= 1e30).all() and (theirs[:, 1] >= 0).all(), "a weight is out of range")
    shares = np.where(ours[:, 1] > 0, share * (theirs[:, 1] > 0), 1.0)[:, None]
    average: Array = (1 - shares) * ours + shares * theirs
    return average
