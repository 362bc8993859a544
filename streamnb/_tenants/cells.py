"""A tenant's counts of (key, class) pairs, in one `bytearray`, since there may be a million such tables.

A cell is two doubles: a tag, which is a key and then 16 bits for the class, and a value. Tag 0 marks a free cell.
The cells of a key lie along that key's own path through the table (double hashing), so reading them ends at the
first free one. The first cell is a header, whose value is the number of cells in use.
"""

import functools
import math
from typing import Any, Final

import cython

from .._core.arrays import floats
from .._core.state import MAX_STORED, require

if not cython.compiled:
    from .._core.columns.vocabulary import hint

    as_int = int
    doubles: Any = lambda cells: memoryview(cells).cast("d")  # noqa: E731 (inline in the .pxd file)

# A key is 34 bits of a hash, and then 3 that say what its values are.
WEIGHT: Final = 1  # of the class's samples
TOKEN_COUNT: Final = 2
RECENT: Final = 3  # labels that fade as later ones come, and not with the clock
MOMENT: Final = 4  # and the next two: the sums of a number's powers 0, 1 and 2
HASH_BITS: Final = 0x3FFFFFFF8
CLASS_LIMIT: Final = 0x10000
LARGEST_TAG: Final = 9007199254740992.0  # 2**53
CELL_BYTES: Final = 16
FORGOTTEN: Final = 0.01  # a recent label that has faded below this is dropped
# Declared in the .pxd file: as literals they would be Python integers, and as slow.
SPREAD: Final = 0x9E3779B97F4A7C15
LOW_HALF: Final = 0xFFFFFFFF


def cell_key(code: int, sort: int) -> int:
    return (code & HASH_BITS) | sort


@functools.lru_cache(4096)
def prime_from(number: int) -> int:
    """In a table of a prime size, any step visits every cell."""
    while any(number % divisor == 0 for divisor in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def new_cells(count: int) -> bytearray:
    """Room for that many cells, and a third more."""
    return bytearray(CELL_BYTES * (1 + prime_from(count + count // 2 + 11)))


class Cells:
    """Works on one table at a time. Only `open` and `absorb` can fail."""

    def __init__(self) -> None:
        self.row = floats(0)  # what `read` found, by class
        self.step = self.position = 0
        self.open(new_cells(0), 0)

    def open(self, cells: bytearray, classes: int) -> int:
        if len(self.row) < classes:
            self.row = floats(2 * classes)
        self.cells, self.data = cells, doubles(cells)
        self.size, self.classes = len(cells) // CELL_BYTES - 1, classes
        return 0

    def used(self) -> int:
        return as_int(self.data[1])

    def has_room(self, count: int) -> bool:
        return 20 * (self.used() + count) <= 17 * self.size

    def first(self, key: int) -> int:
        """The first place on the key's path. A place is the index of a tag, which its value follows."""
        code = key * SPREAD
        self.position = (((code >> 32) & LOW_HALF) * self.size) >> 32
        self.step = 1 + ((((code >> 8) & LOW_HALF) * (self.size - 1)) >> 32)
        return 2 * self.position + 2

    def following(self) -> int:
        self.position += self.step
        if self.position >= self.size:
            self.position -= self.size
        return 2 * self.position + 2

    def prefetch(self, key: int) -> None:
        hint(cython.address(self.data[self.first(key)]))
        for _ in range(3):
            hint(cython.address(self.data[self.following()]))

    def read(self, key: int) -> float:
        """Put the key's values in `row`, and return their sum."""
        for own in range(self.classes):
            self.row[own] = 0.0
        at, least = self.first(key), key * CLASS_LIMIT
        while self.data[at]:
            own = as_int(self.data[at]) - least
            if 0 <= own < self.classes:
                self.row[own] = self.data[at + 1]
            at = self.following()
        total = 0.0
        for own in range(self.classes):  # in this order, so that the table's layout does not show in the rounding
            total += self.row[own]
        return total

    def find(self, key: int, own: int) -> int:
        """The cell's place, or the free one where it belongs."""
        at, tag = self.first(key), key * CLASS_LIMIT + own
        while self.data[at] and self.data[at] != tag:
            at = self.following()
        return at

    def value(self, key: int, own: int) -> float:
        value: float = self.data[self.find(key, own) + 1]
        return value

    def add(self, key: int, own: int, amount: float) -> None:
        """The table must have room."""
        at = self.find(key, own)
        if not self.data[at]:
            self.data[at] = key * CLASS_LIMIT + own
            self.data[1] += 1
        self.data[at + 1] += amount

    def set(self, key: int, own: int, value: float) -> None:
        """Of a cell that exists."""
        at = self.find(key, own)
        if self.data[at]:
            self.data[at + 1] = value

    def fade(self, key: int, factor: float) -> None:
        at, least = self.first(key), key * CLASS_LIMIT
        while self.data[at]:
            if 0 <= as_int(self.data[at]) - least < CLASS_LIMIT:
                value = self.data[at + 1] * factor
                self.data[at + 1] = value if value >= FORGOTTEN else 0.0
            at = self.following()

    def absorb(self, source: bytearray, owns: list[int], factor: float, dust: float) -> None:
        """Add a table, or its saved cells, whose class i is `owns[i]` here, or is dropped if that is -1."""
        require(len(source) % CELL_BYTES == 0, "an array has the wrong length")
        data = doubles(source)
        for cell in range(len(source) // CELL_BYTES):
            tag, value = data[2 * cell], data[2 * cell + 1]
            if tag == 0:
                continue
            is_valid = 0 < tag < LARGEST_TAG and as_int(tag) % CLASS_LIMIT < len(owns) and abs(value) <= MAX_STORED
            key = as_int(tag) // CLASS_LIMIT if is_valid else 0
            if key & 7 == 0 or (value < 0 and key & 7 <= MOMENT) or not self.has_room(1):
                require(False, "a tenant's count is out of range")
            own = owns[as_int(tag) % CLASS_LIMIT]
            value *= 1.0 if key & 7 == RECENT else factor
            if own >= 0 and abs(value) > dust:
                self.add(key, own, value)


def cell_count(cells: bytearray) -> int:
    """Of a table or its saved cells: those that hold something."""
    data, count = doubles(cells), 0
    for cell in range(len(cells) // CELL_BYTES):
        count += data[2 * cell] != 0 and data[2 * cell + 1] != 0
    return count
