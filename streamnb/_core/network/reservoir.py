"""A bounded sample of a network's rows, from which new bins and tables get their first counts."""

from typing import Final

import numpy as np

from ..arrays import Array, Floats, floats, ints, resized

MAX_ROWS: Final = 4096
FIRST_MIXER: Final = 0x9E3779B97F4A7C15
SECOND_MIXER: Final = 0xBF58476D1CE4E5B9
ALL_BITS: Final = 0xFFFFFFFFFFFFFFFF


def is_same(one: float, other: float) -> bool:
    return one == other or (one != one and other != other)


class Reservoir:
    """A uniform sample of the stream, or with `keeps_latest` its latest rows. A missing value is NaN."""

    def __init__(self, keeps_latest: bool) -> None:
        self.keeps_latest = keeps_latest
        self.limit = MAX_ROWS
        self.offered = 0
        self.size = 0
        self.rows: Floats = np.zeros((0, 1))
        self.slots = ints(0)
        self.weights = floats(0)

    def offer(self, values: Floats, width: int, slot: int, weight: float) -> None:
        self.offered += 1
        row = self.size
        if row < self.limit:
            self.size += 1
        elif self.keeps_latest:
            row = (self.offered - 1) % self.limit
        else:
            # A hash of the position stands in for chance, so that equal streams give equal models.
            mixed = (self.offered * FIRST_MIXER) & ALL_BITS
            mixed = ((mixed ^ (mixed >> 30)) * SECOND_MIXER) & ALL_BITS
            row = (mixed >> 11) % self.offered
            if row >= self.limit:
                return
        for i in range(width):
            self.rows[row, i] = values[i]
        self.slots[row] = slot
        self.weights[row] = weight

    def remove(self, values: Floats, width: int, slot: int) -> None:
        """Drop one row with these values and this class, if it has any. The last row takes its place."""
        for row in range(self.size):
            i = 0
            while i < width and self.slots[row] == slot and is_same(self.rows[row, i], values[i]):
                i += 1
            if i == width and self.slots[row] == slot:
                self.size -= 1
                self.offered -= 1
                for i in range(width):
                    self.rows[row, i] = self.rows[self.size, i]
                self.slots[row], self.weights[row] = self.slots[self.size], self.weights[self.size]
                return

    def reserve(self) -> None:
        """For the next `offer`."""
        if self.size == len(self.slots) < self.limit:
            size = min(2 * self.size + 16, self.limit)
            self.rows = resized(self.rows, size)
            self.weights = resized(self.weights, size)
            self.slots = resized(self.slots, size)

    def contents(self) -> tuple[Array, Array, Array]:
        """Views of the rows, their classes and their weights."""
        size = self.size
        return np.asarray(self.rows)[:size], np.asarray(self.slots)[:size], np.asarray(self.weights)[:size]

    def fill(self, rows: Array, slots: Array, weights: Array) -> None:
        # One spare column, since a C view needs at least one.
        self.rows = np.ascontiguousarray(rows if rows.shape[1] else np.zeros((len(rows), 1)), float)
        self.slots = np.array(slots, "i4")
        self.weights = np.array(weights, float)
        self.size = len(slots)

    def drop_class(self, slot: int) -> None:
        rows, slots, weights = self.contents()
        kept = slots != slot
        self.fill(rows[kept], (slots - (slots > slot))[kept], weights[kept])
