"""Sparse rows of numbers under 64-bit keys.

Unlike a `Vocabulary`, this holds no Python objects and keeps a row's cells side by side, which suits the
dozens of look-ups that each text needs.
"""

import secrets
from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, Ints, floats, ints, resized, size_of
from ..state import MAX_STORED, RowsState, hand_over, pack, require, unpack

if not cython.compiled:
    from .vocabulary import hint

    room_for: Any = lambda length: 1 << max(length - 1, 0).bit_length()  # noqa: E731 (inline in the .pxd file)

# Random, so that no sender can choose keys that collide. Rows stay in order of arrival, so no result depends on it.
MULTIPLIER: Final = secrets.randbits(64) | 1
LOW_HALF: Final = 0xFFFFFFFF
SPARE_POSITIONS: Final = 50_000  # keys seldom collide in a sparse table, which costs little while it is small


class Rows:
    """A row has room for the next power of two of cells, and moves to the end when that is full."""

    def __init__(self) -> None:
        self.size = self.used = 0
        # A row's index + 1, or 0 where free. The bits that this leaves over have some of its key's hash.
        self.table = ints(8)
        self.keys = ints(4, "u8")
        self.starts = ints(4)
        self.lengths = ints(4)
        self.hits = ints(4, "u1")  # sightings since the last eviction
        self.owners = ints(8)
        self.values = floats(8)

    def home(self, key: int, mask: int) -> int:
        """These bits of a 31-bit hash."""
        key = cython.cast(cython.ulonglong, key)  # uncompiled, it may be NumPy's, which would overflow
        code = (key ^ (key >> 29)) * MULTIPLIER
        code = (code ^ (code >> 32)) * MULTIPLIER
        return (code >> 33) & (LOW_HALF >> 1) & mask

    def probe(self, key: int) -> int:
        mask = len(self.table) - 1
        code = self.home(key, -1)
        position = code & mask
        while self.table[position] and (
            self.table[position] ^ code > mask or self.keys[(self.table[position] & mask) - 1] != key
        ):
            position = (position + 1) & mask
        return position

    def find(self, key: int) -> int:
        """The row's index, or -1."""
        return (self.table[self.probe(key)] & (len(self.table) - 1)) - 1

    def prefetch(self, keys: Ints, start: int, stop: int) -> None:
        """A look-up is a chain of cache misses. Taking all keys a step at a time lets their misses overlap."""
        mask = len(self.table) - 1
        for i in range(start, stop):
            hint(cython.address(self.table[self.home(keys[i], mask)]))
        for i in range(start, stop):
            code = self.home(keys[i], -1)
            entry = self.table[code & mask]
            entry = entry if entry ^ code <= mask else self.table[(code + 1) & mask]
            index = max((entry & mask) - 1, 0)
            hint(cython.address(self.keys[index]))
            first, last = self.starts[index], self.starts[index] + max(self.lengths[index] - 1, 0)
            hint(cython.address(self.owners[first]))
            hint(cython.address(self.owners[last]))
            hint(cython.address(self.values[first]))
            hint(cython.address(self.values[(first + last) >> 1]))
            hint(cython.address(self.values[last]))

    def cell_of(self, index: int, owner: int) -> int:
        """Where the row's value for this owner is, or -1."""
        if index >= 0:
            for cell in range(self.starts[index], self.starts[index] + self.lengths[index]):
                if self.owners[cell] == owner:
                    return cell
        return -1

    def reserve(self, key: int, owner: int) -> int:
        """The place of a cell, new and zero if need be: its row's index and its position in that, as two halves."""
        index = self.find(key)
        cell = self.cell_of(index, owner)
        if cell >= 0:
            return (index << 32) | (cell - self.starts[index])
        return self.add_cell(index, key, owner)

    def add_cell(self, index: int, key: int, owner: int) -> int:
        """To the key's row, or with an index of -1 to a new one. Returns its place."""
        if index < 0 and self.size == len(self.keys):
            self.grow_keys()
        length = self.lengths[index] if index >= 0 else 0
        is_full = length & (length - 1) == 0
        if is_full and self.used + room_for(length + 1) > len(self.values):
            self.repack(room_for(length + 1))
        if index < 0:
            index = self.size
            self.size += 1
            self.keys[index] = key
            self.table[self.probe(key)] = self.home(key, -len(self.table)) | (index + 1)
        if is_full:
            for i in range(length):
                self.owners[self.used + i] = self.owners[self.starts[index] + i]
                self.values[self.used + i] = self.values[self.starts[index] + i]
            self.starts[index] = self.used
            self.used += room_for(length + 1)
        cell = self.starts[index] + length
        self.lengths[index] += 1
        self.owners[cell] = owner
        self.values[cell] = 0.0
        return (index << 32) | length

    def cell_at(self, place: int) -> int:
        return self.starts[place >> 32] + (place & LOW_HALF)

    def grow_keys(self) -> None:
        size = self.size + self.size // 2 + 8
        keys, hits = resized(self.keys, size), resized(self.hits, size)
        starts, lengths = resized(self.starts, size), resized(self.lengths, size)
        table = ints(room_for(size + max(size // 3, min(2 * size, SPARE_POSITIONS))))
        mask = len(table) - 1
        for index in range(self.size):
            position = self.home(keys[index], mask)
            while table[position]:
                position = (position + 1) & mask
            table[position] = self.home(keys[index], ~mask) | (index + 1)
        self.keys, self.hits, self.starts, self.lengths, self.table = keys, hits, starts, lengths, table

    def repack(self, spare: int) -> None:
        """Close the gaps that moved rows left, and make room."""
        needed = spare
        for index in range(self.size):
            needed += room_for(self.lengths[index])
        if needed >= 1 << 30:
            raise MemoryError("too many counts for one field")
        owners, values = ints(needed + needed // 2), floats(needed + needed // 2)
        used = 0
        for index in range(self.size):
            for i in range(self.lengths[index]):
                owners[used + i] = self.owners[self.starts[index] + i]
                values[used + i] = self.values[self.starts[index] + i]
            self.starts[index] = used
            used += room_for(self.lengths[index])
        self.owners, self.values, self.used = owners, values, used

    def cells(self) -> tuple[Array, Array, Array]:
        """How many values other than zero each row has, and their owners and those values, row by row."""
        lengths, owners, values = ints(self.size), ints(self.used), floats(self.used)
        used = 0
        for index in range(self.size):
            for cell in range(self.starts[index], self.starts[index] + self.lengths[index]):
                if self.values[cell] != 0:
                    owners[used] = self.owners[cell]
                    values[used] = self.values[cell]
                    lengths[index] += 1
                    used += 1
        return np.asarray(lengths), np.asarray(owners)[:used], np.asarray(values)[:used]

    def add_cells(self, keys: Ints, lengths: Ints, owners: Ints, values: Floats) -> None:
        """Add the next `lengths[i]` values to the row of key i."""
        start = 0
        for i in range(len(keys)):
            for at in range(start, start + lengths[i]):
                if values[at] != 0:
                    cell = self.cell_at(self.reserve(keys[i], owners[at]))
                    self.values[cell] += values[at]
            start += lengths[i]

    def refill(self, lengths: Array, owners: Array, values: Array) -> None:
        """Replace the contents by changed `cells`. Rows left with only zeros go."""
        keys, hits = np.asarray(self.keys)[: self.size], np.asarray(self.hits)[: self.size]
        kept = np.bincount(np.repeat(np.arange(len(keys)), lengths), values != 0, len(keys)) > 0
        fresh = Rows()
        fresh.add_cells(keys, lengths, owners, values)
        np.asarray(fresh.hits)[: fresh.size] = hits[kept]
        self.size, self.used, self.table = fresh.size, fresh.used, fresh.table
        self.keys, self.hits, self.starts = fresh.keys, fresh.hits, fresh.starts
        self.lengths, self.owners, self.values = fresh.lengths, fresh.owners, fresh.values

    def rows_state(self) -> RowsState:
        lengths, owners, values = self.cells()
        kept = slice(None) if lengths.all() else lengths > 0
        keys, hits = np.asarray(self.keys)[: self.size][kept], np.asarray(self.hits)[: self.size][kept]
        return RowsState(
            pack(keys, "<u8"),
            pack(lengths[kept], "<i4"),
            hand_over(owners, "<i4"),
            hand_over(values),
            pack(hits, "u1"),
        )

    def add_state(self, state: RowsState, slots: Array, factor: float, low: float) -> None:
        """Add saved rows, whose owner i is `slots[i]` here, and whose values must be at least `low`."""
        size = len(state.keys) // 8
        keys = unpack(state.keys, size, "<u8")
        lengths = unpack(state.lengths, size, "<i4", 1, len(slots))
        owners = unpack(state.owners, int(lengths.sum()), "<i4", 0, len(slots) - 1)
        values = unpack(state.values, len(owners), low=low, high=MAX_STORED)
        hits, was_empty = unpack(state.hits, size, "u1"), not self.size
        self.add_cells(keys, lengths, slots.take(owners), values * factor)
        if was_empty and factor == 1:
            require(self.size == size, "a key is repeated or empty")
            np.asarray(self.hits)[:size] = hits

    def memory(self) -> int:
        return size_of(self.table, self.keys, self.starts, self.lengths, self.hits, self.owners, self.values)
