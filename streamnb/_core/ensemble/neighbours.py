"""What the remembered rows that lie nearest to a sample say."""

from typing import Final

import cython

from ..arrays import Floats, floats, ints
from .memory import Memory

if not cython.compiled:
    from math import inf as INFINITY
    from math import log, sqrt

    from ..wide import add_distances, onward, row_from

# Rows: all that are searched, those that count as recent, and those that vote.
WINDOW: Final = 1024
RECENT: Final = 64
VOTERS: Final = 16
# Squared distances on one axis, in its deviations: the most that counts, that between two categories,
# and that below which rows are about the same.
CAP: Final = 9.0
MISMATCH: Final = 2.0
NEAR: Final = 0.003
FLOOR: Final = 0.1  # the vote that all classes share
RANK: Final = 3.0  # a vote weighs 1 / (RANK + its rank)


class Neighbours:
    """Call `measure`, then `score_recent`, `score_all` and `score_votes` in this order."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.distances = floats(0)  # by row
        self.nearest = floats(0)  # by class
        self.voters = ints(VOTERS)  # rows, nearest first
        self.shares = floats(len(memory.query))
        self.found = self.scanned = 0

    def measure(self, classes: int) -> None:
        """Axes count by their relevance."""
        memory = self.memory
        if len(self.distances) < memory.size:
            self.distances = floats(len(memory.slots))
        if len(self.nearest) < classes:
            self.nearest = floats(2 * classes)
        for c in range(classes):
            self.nearest[c] = INFINITY
        self.found = self.scanned = 0
        size = min(memory.size, WINDOW)
        stop = memory.row_of(0) + 1
        start = max(stop - size, 0)
        wrapped = memory.size - (size - (stop - start))
        for i in range(start, stop):
            self.distances[i] = 0.0
        for i in range(wrapped, memory.size):
            self.distances[i] = 0.0
        total = 0.0
        for i in range(memory.active_count):
            self.shares[i] = memory.relevance[memory.active[i]] + 1
            total += self.shares[i]
        for i in range(memory.active_count):
            axis, share = memory.active[i], self.shares[i] / total
            value = memory.query[axis]
            if value == value:
                scale = 1e3 if memory.is_category[axis] else sqrt(share) / memory.spreads[axis]
                cap = share * (MISMATCH if memory.is_category[axis] else CAP)
                self.add_axis(axis, start, stop, scale, cap)
                self.add_axis(axis, wrapped, memory.size, scale, cap)

    def add_axis(self, axis: int, start: int, stop: int, scale: float, cap: float) -> None:
        sums, values = onward(self.distances, start), row_from(self.memory.values, axis, start)
        add_distances(sums, values, self.memory.query[axis], scale, cap, stop - start)

    def scan(self, rows: int) -> None:
        """Go on to older rows, up to this many in all. The newer of two equals is the nearer."""
        rows = min(rows, self.memory.size)
        row = self.memory.row_of(self.scanned) if self.scanned < rows else 0
        limit = self.distances[self.voters[VOTERS - 1]] if self.found == VOTERS else INFINITY
        for _ in range(self.scanned, rows):
            distance = self.distances[row]
            if distance < self.nearest[self.memory.slots[row]]:
                self.nearest[self.memory.slots[row]] = distance
            if distance < limit:
                at = min(self.found, VOTERS - 1)
                self.found = at + 1
                while at and self.distances[self.voters[at - 1]] > distance:
                    self.voters[at] = self.voters[at - 1]
                    at -= 1
                self.voters[at] = row
                limit = self.distances[self.voters[VOTERS - 1]] if self.found == VOTERS else INFINITY
            row = row - 1 if row else self.memory.size - 1
        self.scanned = rows

    def score_recent(self, scores: Floats, classes: int) -> None:
        self.scan(RECENT)
        self.score_nearest(scores, classes)

    def score_all(self, scores: Floats, classes: int) -> None:
        self.scan(WINDOW)
        self.score_nearest(scores, classes)

    def score_nearest(self, scores: Floats, classes: int) -> None:
        """By the distance to each class's nearest row."""
        for c in range(classes):
            scores[c] = -log(min(self.nearest[c], CAP) + NEAR)

    def score_votes(self, scores: Floats, classes: int) -> None:
        for c in range(classes):
            scores[c] = 0.0
        total = 0.0
        for rank in range(self.found):
            vote = self.memory.weight(self.voters[rank]) / (rank + RANK)
            scores[self.memory.slots[self.voters[rank]]] += vote
            total += vote
        for c in range(classes):
            scores[c] = log(scores[c] / total + FLOOR / classes) if total > 0 else 0.0
