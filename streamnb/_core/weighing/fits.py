"""A record of how badly recent samples fitted the known classes, and a new sample's rank in it.

A record is immutable bytes, so a snapshot or a shard can share it. A row is four floats of single precision: the
sample's number in the stream, and then its misfit by its vectors, its words and its other values, or NaN for none.
"""

import struct
from collections import Counter
from typing import Final

import cython
import numpy as np

from ..arrays import floats, view
from ..state import require

if not cython.compiled:
    from math import isnan, sqrt

    def singles(record: bytes) -> "memoryview[float]":
        return memoryview(record).cast("f")


# The three misfits, and whether the model knew any of the sample's values.
Fit = tuple[float, float, float, bool]

ROW_BYTES: Final = 16
FEWEST_ROWS: Final = 100
MOST_ROWS: Final = 1000
MOST_PENDING: Final = 24
RECENT_FROM: Final = 0.75  # of the stream. Samples fit better as a model learns, so older ones would mislead
LONGEST_STRIDE: Final = 8.0
LEAST_SPREAD: Final = 0.01
_SAYS = 1.0, 0.4, 0.15  # of the three misfits, each in its own standard deviations
_row = struct.Struct("4f").pack


def is_due(record: bytes, number: int) -> bool:
    """Once there are enough to fill the record, only some samples are judged, in a pattern that has no period."""
    stride = min(1 + number * (1 - RECENT_FROM) / MOST_ROWS, LONGEST_STRIDE)
    return len(record) < FEWEST_ROWS * ROW_BYTES or ((number & 0xFFFF) * 40503 & 0xFFFF) * stride < 65536


def row_of(number: int, fit: Fit) -> bytes:
    return b"" if isnan(fit[0]) and isnan(fit[1]) and isnan(fit[2]) else _row(number, fit[0], fit[1], fit[2])


def with_fit(record: bytes, number: int, fit: Fit) -> bytes:
    return with_rows(record, row_of(number, fit))


def with_rows(record: bytes, added: bytes) -> bytes:
    """Each new row in turn pushes out those that are too old beside it."""
    both, first = record + added, 0
    rows = singles(both)
    for new in range(len(record) // ROW_BYTES, len(both) // ROW_BYTES):
        first = max(first, new + 1 - MOST_ROWS)
        while new - first >= FEWEST_ROWS and rows[4 * first] < RECENT_FROM * rows[4 * new]:
            first += 1
    return both[first * ROW_BYTES :]


def joined(ours: bytes, theirs: bytes) -> bytes:
    """The latest rows of both. Shards have rows in common, which count once. `theirs` may be damaged."""
    if not theirs:
        return ours
    require(len(theirs) % ROW_BYTES == 0 and len(theirs) <= MOST_ROWS * ROW_BYTES, "an array has the wrong length")
    rows = np.frombuffer(theirs, "f4").reshape(-1, 4)
    require(not np.isinf(rows).any() and (rows[:, 0] >= 0).all(), "a number is out of range")
    if not ours:
        return theirs
    both = _rows_in(ours) | _rows_in(theirs)
    return b"".join([row for _, row in sorted(both.elements())[-MOST_ROWS:]])


def _rows_in(record: bytes) -> Counter[tuple[float, bytes]]:
    rows = [record[at : at + ROW_BYTES] for at in range(0, len(record), ROW_BYTES)]
    return Counter(zip(np.frombuffer(record, "f4")[::4].tolist(), rows, strict=True))


class Fits:
    """A model's record. A sample is judged in `reserve`, before it is learnt, and enters the record in `apply`."""

    def __init__(self) -> None:
        # New rows wait in `pending`, since a copy of the record for each would take much of the time to learn.
        self.settled = self.next_settled = self.pending = self.next_pending = b""
        self.seen = self.next_seen = 0
        self.says, self.means, self.scales = view(np.array(_SAYS)), floats(3), floats(3)

    @property
    def record(self) -> bytes:
        self.settle()
        return self.settled

    def settle(self) -> None:
        if self.pending:
            self.settled, self.pending = with_rows(self.settled, self.pending), b""

    def measure(self) -> Fit:
        """Of the sample that was read last."""
        raise NotImplementedError

    def reserve(self) -> None:
        if len(self.settled) < FEWEST_ROWS * ROW_BYTES or len(self.pending) >= MOST_PENDING * ROW_BYTES:
            self.settle()
        self.next_settled, self.next_pending, self.next_seen = self.settled, self.pending, self.seen + 1
        if is_due(self.settled, self.next_seen):
            self.next_pending += row_of(self.next_seen, self.measure())

    def follow(self, whole: "Fits") -> None:
        """In place of `reserve`, for a shard. Samples fit its counts worse than those of all shards together."""
        self.next_settled, self.next_pending, self.next_seen = whole.settled, whole.pending, whole.seen

    def apply(self) -> None:
        self.settled, self.pending, self.seen = self.next_settled, self.next_pending, self.next_seen

    def absorb(self, record: bytes, seen: int) -> None:
        self.settled, self.seen = joined(self.record, record), max(self.seen, seen)

    def clear(self) -> None:
        self.settled, self.pending, self.seen = b"", b"", 0

    def rank(self, record: bytes, fit: Fit) -> float:
        """The share of rows that fitted no better. 0 if nothing of the sample is known, and else 1 with no rows."""
        if not fit[3]:
            return 0.0
        rows, size = singles(record), len(record) // ROW_BYTES
        for part in range(3):
            self.standardise(rows, size, part)
        own = _row(0, fit[0], fit[1], fit[2])  # rounded as the rows are
        misfit, worse = self.combined(singles(own), 0), 0
        for row in range(size):
            worse += self.combined(rows, row) >= misfit
        return worse / cython.cast(cython.double, size) if size else 1.0

    def standardise(self, rows: "memoryview[float]", size: int, part: int) -> None:
        count = total = squares = 0.0
        for row in range(size):
            value = rows[4 * row + 1 + part]
            if not isnan(value):
                count, total, squares = count + 1, total + value, squares + value * value
        self.means[part] = mean = total / max(count, 1.0)
        spread = sqrt(max(squares / max(count, 1.0) - mean * mean, 0.0))
        self.scales[part] = self.says[part] / max(spread, LEAST_SPREAD) if count else 0.0

    def combined(self, rows: "memoryview[float]", row: int) -> float:
        """A weighted sum with about the same spread, whichever of the misfits the row has."""
        total = squares = 0.0
        for part in range(3):
            value = rows[4 * row + 1 + part]
            if self.scales[part] and not isnan(value):
                total += self.scales[part] * (value - self.means[part])
                squares += self.says[part] * self.says[part]
        return total / sqrt(squares) if squares else 0.0
