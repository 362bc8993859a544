"""Sparse counts of (token, class) pairs.

A dict with a list per token would take twice the memory, so this is an open-addressing table of
tokens, each the head of a chain of cells. Cell 0 ends a chain.
"""

import sys
from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, Ints, close_gap, floats, ints, resized, size_of, view
from ..classes import Classes
from ..state import Keys, TokenState, pack, require, require_distinct, unpack

if not cython.compiled:
    # Compiled, each asks the CPU to load some memory, and does not wait for it.
    hint: Any = lambda *place: None  # noqa: E731 (Cython would take a `def` for the declared function)
    hint_entry = hint_object = hint
    is_surely: Any = lambda items, i, token: items[i] is token  # noqa: E731
    truncate: Any = lambda items, size: items.__delitem__(slice(size, None))  # noqa: E731

# Declared in the .pxd file: as literals they would be Python integers, and as slow.
GOLDEN_RATIO: Final = 0x9E3779B97F4A7C15
LOW_HALF: Final = 0xFFFFFFFF


def scatter(token: Any) -> int:
    """32 well-mixed bits: Python hashes integers to themselves, which would pile up in the table."""
    code = hash(token)
    return (code * GOLDEN_RATIO >> 32) & LOW_HALF


class Vocabulary:
    """Tokens have dense indexes in order of arrival, so nothing visible depends on hash seeds.

    A place is a token's index and one of its cells, as the two halves of one integer.
    """

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.clock = classes.clock
        self.tokens: list[Any] = []
        self.known = 0
        self.totals = floats(classes.capacity)
        self.table = ints(8)  # a token's index + 1, or 0 where free
        self.codes = ints(4, "u4")
        self.heads = ints(4)
        self.hits = ints(4, "u1")  # sightings since the last eviction
        self.crowded = False
        self.owners = ints(8)
        self.links = ints(8)
        self.counts = floats(8)
        self.cells_used = self.gathered = 1
        self.free_cell = 0

    def probe(self, token: Any, code: int) -> int:
        """The table position that holds the token, or the free one where it belongs."""
        mask = len(self.table) - 1
        position = code & mask
        while self.table[position]:
            index = self.table[position] - 1
            if self.codes[index] == code and (is_surely(self.tokens, index, token) or self.tokens[index] == token):
                break
            position = (position + 1) & mask
        return position

    def find(self, token: Any) -> int:
        return self.table[self.probe(token, scatter(token))] - 1

    def prefetch(self, token: Any, step: int) -> int:
        """Start loading what a look-up will read. Steps 0 to 3 each follow the links that the one before loaded."""
        position = scatter(token) & (len(self.table) - 1)
        if step == 0:
            hint(cython.address(self.table[position]))
            return 0
        index = self.table[position] - 1
        if index < 0:
            return 0
        if step == 1:
            hint(cython.address(self.codes[index]))
            hint(cython.address(self.heads[index]))
            hint_entry(self.tokens, index)
            return 0
        cell = self.heads[index]
        if step == 2:
            hint_object(self.tokens, index)
        else:
            cell = self.links[cell]
        hint(cython.address(self.owners[cell]))
        hint(cython.address(self.links[cell]))
        hint(cython.address(self.counts[cell]))
        return 0

    def admit(self, token: Any) -> int:
        """The token's index, new if need be."""
        code = scatter(token)
        position = self.probe(token, code)
        if self.table[position]:
            return self.table[position] - 1
        index = len(self.tokens)
        if index == len(self.heads):
            self.resize_tokens(index + index // 4 + 16)
        self.tokens.append(token)
        self.codes[index] = code
        self.heads[index] = 0
        self.hits[index] = 0
        self.table[position] = index + 1
        if 3 * (index + 1) > 2 * len(self.table):
            self.rebuild_table()
        return index

    def resize_tokens(self, size: int) -> None:
        self.codes = resized(self.codes, size)
        self.heads = resized(self.heads, size)
        self.hits = resized(self.hits, size)

    def rebuild_table(self) -> None:
        size = 8
        while 2 * size < 3 * (len(self.tokens) + 1):
            size *= 2
        self.table = ints(size)
        for index in range(len(self.tokens)):
            position = self.codes[index] & (size - 1)
            while self.table[position]:
                position = (position + 1) & (size - 1)
            self.table[position] = index + 1

    def cell_of(self, index: int, slot: int) -> int:
        cell = self.heads[index]
        while cell and self.owners[cell] != slot:
            cell = self.links[cell]
        return cell

    def new_cell(self, index: int, slot: int) -> int:
        cell = self.free_cell
        if cell:
            self.free_cell = self.links[cell]
        else:
            cell = self.cells_used
            if cell == len(self.counts):
                size = cell + cell // 4 + 16
                self.owners = resized(self.owners, size)
                self.links = resized(self.links, size)
                self.counts = resized(self.counts, size)
            self.cells_used += 1
        self.owners[cell] = slot
        self.counts[cell] = 0.0
        self.links[cell] = self.heads[index]
        self.heads[index] = cell
        return cell

    def weight(self, index: int) -> float:
        total = 0.0
        cell = self.heads[index]
        while cell:
            total += self.counts[cell]
            cell = self.links[cell]
        return total

    def reserve(self, token: Any, slot: int) -> int:
        """The place of a token in a class, new and empty if need be."""
        return self.place_in(self.admit(token), slot)

    def place_in(self, index: int, slot: int) -> int:
        return (index << 32) | (self.cell_of(index, slot) or self.new_cell(index, slot))

    def locate(self, token: Any, slot: int) -> int:
        """The place of a token in a class, or -1."""
        index = self.find(token)
        cell = self.cell_of(index, slot) if index >= 0 else 0
        return (index << 32) | cell if cell else -1

    def cell_at(self, place: int) -> int:
        return place & LOW_HALF

    def add(self, place: int, slot: int, amount: float) -> int:
        """Count a token in a class. Returns 1 if that was the token's first weight, else 0."""
        index = place >> 32
        cell = self.cell_at(place)
        before = self.weight(index) if self.counts[cell] <= self.clock.floor else self.counts[cell]
        self.counts[cell] += amount
        self.totals[slot] += amount
        if before <= self.clock.floor and self.weight(index) > self.clock.floor:
            self.known += 1
        if self.crowded and self.hits[index] < 255:
            self.hits[index] += 1
        return before == 0

    def spread(self, token: Any) -> float:
        """Write the token's count in each class to `classes.row`. Returns their sum, 0 if it is unknown."""
        index = self.find(token)
        if index < 0:
            return 0.0
        for c in range(self.classes.size):
            self.classes.row[c] = 0.0
        total = 0.0
        cell = self.heads[index]
        while cell:
            self.classes.row[self.owners[cell]] = self.counts[cell]
            total += self.counts[cell]
            cell = self.links[cell]
        return total if total > self.clock.floor else 0.0

    def count(self, token: Any, slot: int) -> float:
        index = self.find(token)
        return self.counts[self.cell_of(index, slot)] if index >= 0 else 0.0

    def subtract(self, place: int, slot: int, amount: float) -> None:
        """Stops at zero, and leaves it to `prune` to remove the token."""
        if place < 0:
            return
        index = place >> 32
        cell = self.cell_at(place)
        self.known -= self.weight(index) > self.clock.floor
        held = self.counts[cell]
        self.counts[cell] = self.clock.subtract(held, amount)
        self.totals[slot] -= held - self.counts[cell]
        self.known += self.weight(index) > self.clock.floor
        if self.totals[slot] < 1e-6 * held:
            # Nearly all of the total cancelled, so what is left of it is mostly rounding error.
            self.recount(1.0)

    def prune(self, token: Any) -> int:
        """Remove the token if it has no weight left. Returns 1 if so, else 0."""
        index = self.find(token)
        if index < 0 or self.release_empty_cells(index):
            return 0
        self.remove(index)
        return 1

    def release_empty_cells(self, index: int) -> bool:
        """Returns whether the token has a cell left."""
        previous = 0
        cell = self.heads[index]
        while cell:
            following = self.links[cell]
            if self.counts[cell] > self.clock.dust:
                previous = cell
            else:
                if previous:
                    self.links[previous] = following
                else:
                    self.heads[index] = following
                self.counts[cell] = 0.0
                self.links[cell] = self.free_cell
                self.free_cell = cell
            cell = following
        return previous != 0

    def move(self, source: int, target: int) -> None:
        self.tokens[target] = self.tokens[source]
        self.codes[target] = self.codes[source]
        self.heads[target] = self.heads[source]
        self.hits[target] = self.hits[source]

    def position_of(self, index: int) -> int:
        mask = len(self.table) - 1
        position = self.codes[index] & mask
        while self.table[position] != index + 1:
            position = (position + 1) & mask
        return position

    def remove(self, index: int) -> None:
        """Drop a token that has no cells; the last token takes its index."""
        mask = len(self.table) - 1
        hole = self.position_of(index)
        position = (hole + 1) & mask
        while self.table[position]:
            # Later entries of the run move up, unless that would put them before their home.
            home = self.codes[self.table[position] - 1] & mask
            if (position - home) & mask >= (position - hole) & mask:
                self.table[hole] = self.table[position]
                hole = position
            position = (position + 1) & mask
        self.table[hole] = 0
        last = len(self.tokens) - 1
        if index != last:
            self.table[self.position_of(last)] = index + 1
            self.move(last, index)
        truncate(self.tokens, last)

    def recount(self, factor: float) -> None:
        """Scale every count, and add the totals up afresh."""
        for c in range(len(self.totals)):
            self.totals[c] = 0.0
        for index in range(len(self.tokens)):
            cell = self.heads[index]
            while cell:
                self.counts[cell] *= factor
                if self.counts[cell] > self.clock.dust:
                    self.totals[self.owners[cell]] += self.counts[cell]
                cell = self.links[cell]

    def drop_empty(self) -> None:
        """Drop the cells and tokens that have nothing."""
        self.known = kept = 0
        for index in range(len(self.tokens)):
            if self.release_empty_cells(index):
                self.known += self.weight(index) > self.clock.floor
                self.move(index, kept)
                kept += 1
        if kept < len(self.tokens):
            del self.tokens[kept:]
            self.rebuild_table()

    def sweep(self, factor: float) -> None:
        self.recount(factor)
        self.drop_empty()

    def evict(self, indexes: Ints) -> None:
        for i in range(len(indexes)):
            cell = self.heads[indexes[i]]
            while cell:
                self.counts[cell] = 0.0
                cell = self.links[cell]
        self.crowded = True
        np.asarray(self.hits)[:] = 0
        self.sweep(1.0)
        if len(self.heads) > 2 * len(self.tokens) + 16:
            self.shrink()

    def shrink(self) -> None:
        """Give memory back, or fields that are flooded in turn would each keep their peak."""
        self.resize_tokens(len(self.tokens))
        self.gather()

    def is_scattered(self) -> bool:
        """Whether chains are long, and enough cells have come since `gather` for another to pay."""
        return self.cells_used > max(2 * len(self.tokens), self.gathered + self.gathered // 4) + 500

    def gather(self) -> None:
        """Put each chain's cells side by side. It moves every place."""
        cells = self.chained_cells()[1]
        renumbered = np.zeros(len(self.links), "i4")
        renumbered[cells] = np.arange(1, len(cells) + 1, dtype="i4")
        kept = np.concatenate([[0], cells])
        heads = view(renumbered.take(np.asarray(self.heads)))
        links = view(renumbered.take(np.asarray(self.links).take(kept)))
        owners, counts = view(np.asarray(self.owners).take(kept)), view(np.asarray(self.counts).take(kept))
        self.heads, self.links, self.owners, self.counts = heads, links, owners, counts
        self.cells_used = self.gathered = len(counts)
        self.free_cell = 0

    def drop_class(self, slot: int) -> None:
        owners = np.asarray(self.owners)
        np.asarray(self.counts)[owners == slot] = 0.0
        owners[owners > slot] -= 1
        close_gap(self.totals, slot)
        self.drop_empty()

    def row_count(self) -> int:
        return len(self.tokens)

    def weights(self) -> Array:
        weights = floats(len(self.tokens))
        for index in range(len(self.tokens)):
            weights[index] = self.weight(index)
        return np.asarray(weights)

    def chained_cells(self) -> tuple[Array, Array]:
        """How many cells each token has, and all those cells, token by token."""
        lengths = ints(len(self.tokens))
        cells = ints(self.cells_used)
        used = 0
        for index in range(len(self.tokens)):
            cell = self.heads[index]
            while cell:
                cells[used] = cell
                used += 1
                lengths[index] += 1
                cell = self.links[cell]
        # NumPy crashes if memory runs out while it converts an index, so that is done here, or by `take`.
        return np.asarray(lengths), np.asarray(cells)[:used].astype(np.intp)

    def memory(self) -> int:
        arrays = size_of(self.table, self.codes, self.heads, self.hits, self.owners, self.links, self.counts)
        return arrays + sys.getsizeof(self.tokens) + sum(map(sys.getsizeof, self.tokens))

    def state(self) -> TokenState:
        lengths, cells = self.chained_cells()
        return TokenState(
            tokens=Keys(self.tokens),
            lengths=pack(lengths, "<i4"),
            classes=pack(np.asarray(self.owners)[cells], "<i4"),
            counts=pack(np.asarray(self.counts)[cells]),
            totals=pack(np.asarray(self.totals)[: self.classes.size]),
            hits=pack(np.asarray(self.hits)[: len(self.tokens)], "u1") if self.crowded else b"",
        )

    def absorb(self, state: TokenState, slots: Array, factor: float) -> None:
        tokens = state.tokens.items
        require_distinct(state.tokens, "tokens")
        lengths = unpack(state.lengths, len(tokens), "<i4", 0, len(slots))
        size = int(lengths.sum())
        owners = unpack(state.classes, size, "<i4", 0, len(slots) - 1)
        counts = unpack(state.counts, size)
        totals = unpack(state.totals, len(slots))
        hits = unpack(state.hits, len(tokens), "u1") if state.hits else None
        # The saved totals are kept for their last bits, so they must be what the counts add up to.
        added = np.bincount(owners, counts, len(slots))
        require(np.allclose(totals, added, rtol=0.01, atol=0), "token counts do not match their totals")
        expected = np.array(self.totals)
        np.add.at(expected, slots, totals * factor)
        was_empty = not self.tokens
        self.add_all(tokens, lengths, slots.take(owners), counts * factor)
        self.totals = expected
        if factor != 1:
            self.sweep(1.0)
        if hits is not None:
            self.crowded = True
            counted = np.bincount(np.repeat(np.arange(len(tokens)), lengths), counts, len(tokens)) > 0
            if was_empty and len(self.tokens) == counted.sum():
                np.asarray(self.hits)[: len(self.tokens)] = hits[counted]

    def deduct(self, state: TokenState, slots: Array, factor: float) -> None:
        indexes = np.repeat(np.arange(len(state.tokens.items)), np.frombuffer(state.lengths, "<i4"))
        owners, counts = slots[np.frombuffer(state.classes, "<i4")], np.frombuffer(state.counts, "<f8") * factor
        for index, slot, count in zip(indexes.tolist(), owners.tolist(), counts.tolist(), strict=True):
            token = state.tokens.items[index]
            self.subtract(self.locate(token, slot), slot, self.clock.covered(self.count(token, slot), count))
        self.sweep(1.0)

    def add_all(self, tokens: list[Any], lengths: Ints, slots: Ints, counts: Floats) -> None:
        """Add the next `lengths[i]` counts to token i. Backwards, so that chains keep their order."""
        start = 0
        for i in range(len(tokens)):
            index = -1
            for at in range(start + lengths[i] - 1, start - 1, -1):
                if counts[at] > self.clock.dust:
                    if index < 0:
                        index = self.admit(tokens[i])
                    self.add(self.place_in(index, slots[at]), slots[at], counts[at])
            start += lengths[i]
