"""A bounded histogram that needs no range: sorted, disjoint cells of about equal weight.

Each distinct value has its own cell until there are MAX_CELLS; then light neighbours are joined, and
a cell that grows heavy is split. Only the order of values matters, never their size, so scale, offset
and outliers change nothing.
"""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, close_gap, floats, resized, size_of, view
from ..classes import Classes
from ..state import HistogramState, pack, require, unpack
from .column import Column

if not cython.compiled:
    from math import inf as INFINITY
    from math import log, nextafter, sqrt

MAX_CELLS: Final = 256
# Joined cells hold at most this share of the weight, and less in the tails.
JOINED_SHARE: Final = 1.0 / 48
# How many samples in a value's own cell count as much as its whole neighbourhood.
NEIGHBOURHOOD_WEIGHT: Final = 16.0


class Histogram(Column):
    def __init__(self, classes: Classes, alpha: float) -> None:
        Column.__init__(self, classes)
        self.alpha = alpha
        self.exact = True
        self.size = 0
        self.promised = 0  # cells that the sample being learnt may add
        self.lows = floats(8)
        self.highs = floats(8)
        self.masses = floats(8)
        self.counts = floats((8, classes.capacity))
        self.totals = floats(classes.capacity)

    def cell_for(self, value: float) -> int:
        """The first cell that does not lie below the value."""
        low = 0
        high = self.size
        while low < high:
            middle = (low + high) // 2
            if self.highs[middle] < value:
                low = middle + 1
            else:
                high = middle
        return low

    def contains(self, cell: int, value: float) -> bool:
        return cell < self.size and self.lows[cell] <= value

    def total(self) -> float:
        total = 0.0
        for c in range(self.classes.size):
            total += self.totals[c]
        return total

    def copy_cell(self, source: int, target: int, share: float) -> None:
        self.lows[target] = self.lows[source]
        self.highs[target] = self.highs[source]
        self.masses[target] = self.masses[source] * share
        for c in range(self.classes.capacity):
            self.counts[target, c] = self.counts[source, c] * share

    def reserve(self, number: float, item: Any, slot: int, weight: float) -> int:
        self.promised += 2
        # A value adds two cells at most, and past MAX_CELLS they are compacted at once.
        self.make_room(min(self.size + self.promised, MAX_CELLS + 2))
        return 0

    def make_room(self, cells: int) -> None:
        if cells > len(self.lows):
            size = max(min(self.size + min(self.size, 68), MAX_CELLS + 2), cells)
            self.highs = resized(self.highs, size)
            self.masses = resized(self.masses, size)
            self.counts = resized(self.counts, size)
            self.lows = resized(self.lows, size)

    def duplicate(self, cell: int) -> None:
        """Move the cells from this one on up by one."""
        for source in range(self.size - 1, cell - 1, -1):
            self.copy_cell(source, source + 1, 1.0)
        self.size += 1

    def insert(self, cell: int, value: float) -> None:
        self.duplicate(cell)
        self.copy_cell(cell, cell, 0.0)
        self.lows[cell] = self.highs[cell] = value

    def split(self, cell: int, value: float) -> None:
        """Cut the value out of a cell. Where the weight lay is not known, so each side gets half."""
        if value == self.lows[cell]:
            self.lows[cell] = nextafter(value, INFINITY)
        elif value == self.highs[cell]:
            self.highs[cell] = nextafter(value, -INFINITY)
        else:
            self.copy_cell(cell, cell, 0.5)
            self.duplicate(cell)
            self.highs[cell] = nextafter(value, -INFINITY)
            self.lows[cell + 1] = nextafter(value, INFINITY)

    def compact(self) -> None:
        total = 0.0
        for cell in range(self.size):
            total += self.masses[cell]
        last = 0
        below = 0.0
        for cell in range(1, self.size):
            joined = self.masses[last] + self.masses[cell]
            rank = min((below + joined / 2) / total, 1.0)
            if joined <= total * JOINED_SHARE * max(2 * sqrt(rank * (1 - rank)), 0.125):
                self.highs[last] = self.highs[cell]
                self.masses[last] = joined
                for c in range(self.classes.size):
                    self.counts[last, c] += self.counts[cell, c]
            else:
                below += self.masses[last]
                last += 1
                self.copy_cell(cell, last, 1.0)
        self.size = last + 1
        self.exact = False

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        self.promised = 0
        cell = self.cell_for(number)
        if (
            self.contains(cell, number)
            and self.lows[cell] < self.highs[cell]
            and self.masses[cell] > 2 * JOINED_SHARE * self.total()
        ):
            self.split(cell, number)
            cell = self.cell_for(number)
        if not self.contains(cell, number):
            self.insert(cell, number)
        self.counts[cell, slot] += weight
        self.masses[cell] += weight
        self.totals[slot] += weight
        if self.size > MAX_CELLS:
            self.compact()
        return 0

    def gather(self, cell: int, step: int, wanted: float) -> float:
        """Add the nearest `wanted` weight on one side to `classes.row`. Returns how much there was."""
        missing = wanted
        while missing > 0 and 0 <= cell < self.size:
            taken = min(missing, self.masses[cell])
            if taken > 0:
                share = taken / self.masses[cell]
                for c in range(self.classes.size):
                    self.classes.row[c] += share * self.counts[cell, c]
            missing -= taken
            cell += step
        return wanted - missing

    def score(self, number: float, item: Any) -> int:
        """The chance in each class of the value's neighbourhood: its cell and √(2·n·classes) samples around."""
        total = self.total()
        if total <= self.clock.floor or self.size < 2:
            return 0
        cell = self.cell_for(number)
        inside = self.contains(cell, number)
        own = self.masses[cell] if inside else 0.0
        for c in range(self.classes.size):
            self.classes.row[c] = self.counts[cell, c] if inside else 0.0
        side = max(sqrt(total) * sqrt(self.clock.unit * self.classes.size / 2.0) - own / 2, 0.0)
        window = own + self.gather(cell - 1, -1, side) + self.gather(cell + inside, 1, side)
        if window == 0:
            return 0
        share = window / total
        strength = self.alpha * self.clock.unit / sqrt(share)
        trust = own / (own + NEIGHBOURHOOD_WEIGHT * self.clock.unit)
        for c in range(self.classes.size):
            count = self.classes.row[c] * (1 - trust)
            if trust > 0:
                count += trust * window * (self.counts[cell, c] / own)
            whole = self.totals[c] + strength
            self.classes.scores[c] += log((count + strength * share) / whole if whole > 0 else share)
        return 1

    def cells(self) -> tuple[Array, Array, Array]:
        """The cells' lower ends, upper ends, and weights by class."""
        counts = np.asarray(self.counts)[: self.size, : self.classes.size]
        return np.asarray(self.lows)[: self.size], np.asarray(self.highs)[: self.size], counts

    def present(self, slot: int) -> float:
        return self.totals[slot]

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        if not self.exact:
            return self.clock.covers(self.totals[slot], weight * len(observations))
        values = [value for value, _ in observations]
        for value in values:
            cell = self.cell_for(value)
            held = self.counts[cell, slot] if self.contains(cell, value) else 0.0
            if not self.clock.covers(held, weight * values.count(value)):
                return False
        return True

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        """Where a cell was split, the value's weight may lie in its neighbours, so those give what it lacks."""
        cell = self.cell_for(number)
        if self.contains(cell, number):
            weight = self.take(cell, slot, weight)
        for distance in range(0 if self.exact else self.size + 1):
            weight = self.take(cell + distance, slot, self.take(cell - distance, slot, weight))
        self.recount(1.0)

    def take(self, cell: int, slot: int, weight: float) -> float:
        """Returns how much of the weight the cell lacked."""
        if weight == 0 or not 0 <= cell < self.size:
            return weight
        held = self.counts[cell, slot]
        self.counts[cell, slot] = self.clock.subtract(held, weight)
        return max(weight - held, 0.0)

    def rescale(self, factor: float) -> None:
        self.recount(factor)

    def recount(self, factor: float) -> None:
        kept = 0
        for c in range(self.classes.capacity):
            self.totals[c] = 0.0
        for cell in range(self.size):
            self.copy_cell(cell, kept, factor)
            self.masses[kept] = 0.0
            for c in range(self.classes.size):
                if self.counts[kept, c] <= self.clock.dust:
                    self.counts[kept, c] = 0.0
                self.masses[kept] += self.counts[kept, c]
                self.totals[c] += self.counts[kept, c]
            kept += self.masses[kept] > 0
        self.size = kept

    def widen(self) -> None:
        self.counts = view(np.asarray(resized(np.asarray(self.counts).T, self.classes.capacity)).T.copy())
        self.totals = resized(self.totals, self.classes.capacity)

    def drop_class(self, slot: int) -> None:
        had_weight = self.totals[slot] > 0
        close_gap(np.asarray(self.counts).T, slot)
        close_gap(self.totals, slot)
        if had_weight:
            self.recount(1.0)

    def is_empty(self) -> bool:
        return self.size == 0

    def memory(self) -> int:
        return size_of(self.lows, self.highs, self.masses, self.counts)

    def state(self) -> HistogramState:
        lows, highs, counts = self.cells()
        masses = np.asarray(self.masses)[: self.size]
        totals = np.asarray(self.totals)[: self.classes.size]
        return HistogramState(self.exact, pack(lows), pack(highs), pack(masses), pack(counts), pack(totals))

    def check_exact(self) -> None:
        if not self.exact:
            raise ValueError(f"a histogram cannot unlearn once it has seen over {MAX_CELLS} distinct values")

    def check_merge(self, state: Any) -> None:
        values = np.union1d(self.cells()[0], np.frombuffer(state.lows, "<f8"))
        if not (self.exact and state.exact and len(values) <= MAX_CELLS):
            raise ValueError(f"histograms merge only up to {MAX_CELLS} distinct values")

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        require(isinstance(state, HistogramState), "a histogram field holds other statistics")
        size = len(state.lows) // 8
        require(size <= MAX_CELLS, "a histogram has too many cells")
        lows, highs = (unpack(ends, size, low=-1e100, high=1e100) for ends in (state.lows, state.highs))
        require((lows <= highs).all() and (highs[: size - 1] < lows[1:]).all(), "histogram cells overlap")
        counts = unpack(state.counts, size * len(slots)).reshape(size, len(slots))
        masses, totals = unpack(state.masses, size), unpack(state.totals, len(slots))
        require(
            np.allclose(masses, counts.sum(1), atol=0) and np.allclose(totals, counts.sum(0), atol=0),
            "histogram counts do not match their totals",
        )
        for i in range(size):
            cell = self.cell_for(lows[i])
            if not self.contains(cell, lows[i]):
                self.make_room(self.size + 1)
                self.insert(cell, lows[i])
                self.highs[cell] = highs[i]
            self.masses[cell] += masses[i] * factor
            np.add.at(np.asarray(self.counts)[cell], slots, counts[i] * factor)
        np.add.at(np.asarray(self.totals), slots, totals * factor)
        self.exact = self.exact and state.exact
