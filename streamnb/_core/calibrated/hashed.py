"""Counts of (key, class) pairs, and their likelihood."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, Ints, floats, resized
from ..classes import Classes
from ..columns.drafts import Drafts
from ..columns.rows import Rows
from ..state import HashedState, pack, require, unpack

if not cython.compiled:
    from ..wide import add_logs, onward

CACHED_ROWS: Final = 4096
LEAST_STRENGTH: Final = 1e-12  # of the smoothing, as a share of all counts


class Likelihood:
    """Adds Σ log((N_vc + s·f) / (N_c + s) / f) over some tokens to the scores, where f is a token's overall share.

    Each factor is (1 + N_vc / (s·f)) · s / (N_c + s), so only the classes that have seen the token are visited,
    and all tokens share their logarithms.
    """

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.products, self.ratios, self.powers = floats(0), floats(0), floats(0)
        self.spread = 1.0  # the count of all tokens, over s
        self.bound = 1.0  # on the products since the last logarithm, and on their inverses
        self.count = self.pending = 0

    def start(self, totals: Floats, strength: float) -> int:
        if len(self.products) < self.classes.size:
            room = self.classes.capacity
            products, ratios, powers = floats(room), floats(room), floats(room)
            self.products, self.ratios, self.powers = products, ratios, powers
        whole = 0.0
        for c in range(self.classes.size):
            whole += totals[c]
        strength = max(strength, LEAST_STRENGTH * whole)
        for c in range(self.classes.size):
            self.products[c] = 1.0
            self.ratios[c] = strength / (totals[c] + strength)
        self.spread = whole / strength
        self.bound = 1.0
        self.count = self.pending = 0
        return 0

    def gain(self, total: float) -> float:
        """Take in a token with this count over all classes. Returns 1 / (s·f)."""
        if self.bound > 1e250:
            self.flush()
        self.bound *= 1 + self.spread
        self.count += 1
        self.pending += 1
        return self.spread / total

    def flush(self) -> None:
        power = self.pending
        for c in range(self.classes.size):
            self.powers[c] = self.ratios[c]
        while power:
            if power & 1:
                for c in range(self.classes.size):
                    self.products[c] *= self.powers[c]
            power >>= 1
            for c in range(self.classes.size if power else 0):
                self.powers[c] *= self.powers[c]
        add_logs(onward(self.classes.scores, 0), onward(self.products, 0), self.classes.size)
        for c in range(self.classes.size):
            self.products[c] = 1.0
        self.bound = 1.0
        self.pending = 0

    def finish(self) -> int:
        """Returns how many tokens were known."""
        if self.pending:
            self.flush()
        return self.count


class HashedCounts(Rows):
    """`live` rows have some weight, and `known` ones enough to be evidence."""

    def __init__(self, classes: Classes) -> None:
        Rows.__init__(self)
        self.classes = classes
        self.clock = classes.clock
        self.known = self.live = 0
        self.crowded = self.blurred = False
        self.totals = floats(classes.capacity)

    def weight(self, index: int) -> float:
        # Two sums, since each addition must wait for the one before.
        cell, stop = self.starts[index], self.starts[index] + self.lengths[index]
        even = odd = 0.0
        while cell + 1 < stop:
            even += self.values[cell]
            odd += self.values[cell + 1]
            cell += 2
        return even + odd + (self.values[cell] if cell < stop else 0.0)

    def count(self, key: int, slot: int) -> float:
        cell = self.cell_of(self.find(key), slot)
        return self.values[cell] if cell >= 0 else 0.0

    def tally(self, before: float, after: float) -> None:
        """A row's weight has changed."""
        self.known += (after > self.clock.floor) - (before > self.clock.floor)
        self.live += (after > 0) - (before > 0)

    def add(self, place: int, slot: int, amount: float) -> None:
        index, cell = place >> 32, self.cell_at(place)
        if self.values[cell] <= self.clock.floor:
            before = self.weight(index)
            self.tally(before, before + amount)
        self.values[cell] += amount
        self.totals[slot] += amount
        if self.crowded and self.hits[index] < 255:
            self.hits[index] += 1

    def subtract(self, key: int, slot: int, amount: float) -> None:
        """Stops at zero."""
        index = self.find(key)
        cell = self.cell_of(index, slot)
        if cell < 0:
            return
        before, held = self.weight(index), self.values[cell]
        self.values[cell] = self.clock.subtract(held, amount)
        self.totals[slot] = max(self.totals[slot] - (held - self.values[cell]), 0.0)
        self.tally(before, self.weight(index))
        # If nearly all of the total cancelled, what is left of it is mostly rounding error.
        self.blurred |= self.totals[slot] < 1e-6 * held

    def multiply(self, key: int, likelihood: Likelihood) -> None:
        index = self.find(key)
        total = self.weight(index) if index >= 0 else 0.0
        if total > self.clock.floor:
            gain = likelihood.gain(total)
            for cell in range(self.starts[index], self.starts[index] + self.lengths[index]):
                likelihood.products[self.owners[cell]] *= 1 + gain * self.values[cell]

    def draft(self, key: int, alpha: float, drafts: Drafts, place: int) -> None:
        """The `Likelihood` of one key as a term, unless it is unknown."""
        index = self.find(key)
        if index >= 0 and drafts.width == 2:
            self.draft_classes(index, alpha, drafts, place, 2)
        elif index >= 0:
            self.draft_classes(index, alpha, drafts, place, drafts.width)

    def draft_classes(self, index: int, alpha: float, drafts: Drafts, place: int, size: int) -> None:
        total = self.weight(index)
        if total <= self.clock.floor:
            return
        start, whole = drafts.add(place), 0.0
        for c in range(size):
            whole += self.totals[c]
        strength = max(alpha * self.clock.unit * self.known, LEAST_STRENGTH * whole)
        for c in range(size):
            drafts.scores[start + c] = 0.0
            drafts.factors[start + c] = strength / (self.totals[c] + strength)
        gain = whole / strength / total
        for cell in range(self.starts[index], self.starts[index] + self.lengths[index]):
            drafts.factors[start + self.owners[cell]] *= 1 + gain * self.values[cell]

    def score(self, keys: Ints, start: int, stop: int, alpha: float, likelihood: Likelihood) -> int:
        """Add the keys' likelihood to the scores. Returns how many were known."""
        if self.size > CACHED_ROWS:
            self.prefetch(keys, start, stop)
        likelihood.start(self.totals, alpha * self.clock.unit * self.known)
        for i in range(start, stop):
            self.multiply(keys[i], likelihood)
        return likelihood.finish()

    def prune(self) -> None:
        """After unlearning. Emptied rows are in no answer or snapshot, so they may wait until there are many."""
        if self.blurred:
            self.recount()
        if self.size > 2 * self.live + 64:
            lengths, owners, values = self.cells()
            self.refill(lengths, owners, values)

    def recount(self) -> None:
        self.known = self.live = 0
        self.blurred = False
        for c in range(len(self.totals)):
            self.totals[c] = 0.0
        for index in range(self.size):
            self.tally(0.0, self.weight(index))
            for cell in range(self.starts[index], self.starts[index] + self.lengths[index]):
                if self.values[cell] != 0:
                    self.totals[self.owners[cell]] += self.values[cell]

    def sweep(self, factor: float) -> None:
        """Scale every count, and drop what is left with nothing."""
        lengths, owners, values = self.cells()
        values *= factor
        self.refill(lengths, owners, np.where(values > self.clock.dust, values, 0.0))
        self.recount()

    def widen(self) -> None:
        self.totals = resized(self.totals, self.classes.capacity)

    def drop_class(self, slot: int) -> None:
        lengths, owners, values = self.cells()
        values[owners == slot] = 0.0
        owners[owners > slot] -= 1
        self.refill(lengths, owners, values)
        self.recount()

    def row_count(self) -> int:
        return self.size

    @property
    def vocabulary(self) -> "HashedCounts":
        """Eviction asks this for `row_count`, `weights` and `hits`."""
        return self

    def weights(self) -> Array:
        weights = floats(self.size)
        for index in range(self.size):
            weights[index] = self.weight(index)
        return np.asarray(weights)

    def evict(self, indexes: Array) -> None:
        lengths, owners, values = self.cells()
        goes = np.zeros(self.size, bool)
        goes[indexes] = True
        values[np.repeat(goes, lengths)] = 0.0
        self.refill(lengths, owners, values)
        self.recount()
        self.crowded = True
        np.asarray(self.hits)[:] = 0

    def state(self) -> HashedState:
        return HashedState(self.rows_state(), pack(np.asarray(self.totals)[: self.classes.size]), self.crowded)

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        # The saved totals are kept for their last bits, so they must be what the counts add up to.
        expected = np.array(self.totals)
        np.add.at(expected, slots, unpack(state.totals, len(slots)) * factor)
        self.add_state(state.rows, slots, factor, 0)
        self.recount()
        require(
            np.allclose(expected, np.asarray(self.totals), rtol=0.01, atol=1e-280),
            "counts do not match their totals",
        )
        np.asarray(self.totals)[:] = expected
        self.crowded |= state.crowded
        if factor != 1:
            self.sweep(1.0)

    def deduct(self, state: HashedState, slots: Array, factor: float) -> None:
        rows = state.rows
        keys = np.repeat(np.frombuffer(rows.keys, "<u8"), np.frombuffer(rows.lengths, "<i4"))
        owners, counts = slots[np.frombuffer(rows.owners, "<i4")], np.frombuffer(rows.values, "<f8") * factor
        for key, slot, count in zip(keys.tolist(), owners.tolist(), counts.tolist(), strict=True):
            self.subtract(key, slot, self.clock.covered(self.count(key, slot), count))
        self.sweep(1.0)
