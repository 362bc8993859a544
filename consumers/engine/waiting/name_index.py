# cython: boundscheck=True, wraparound=True
"""A hash table from a name to its latest entry, in about 13 bytes a name. A dict would take ten times that."""

from array import array
from typing import Final

_FIRST_SIZE: Final = 64


def hash_of(name: bytes) -> int:
    """Names are digests already. Two that share these 32 bits share a place, and their entries tell them apart."""
    code = 0
    for i in range(4):
        code = code << 8 | name[i]
    return code or 1


class NameIndex:
    """Linear probing. Slot i has a hash at 2i, which is 0 if the slot is free, and its 32-bit value at 2i + 1."""

    def __init__(self, expected: int) -> None:
        self._count = 0
        self._allocate(_FIRST_SIZE + expected + expected // 2)

    def _allocate(self, size: int) -> None:
        self._slots = array("I", [0]) * (2 * size)
        self._size = size

    def _home(self, code: int) -> int:
        return code * self._size >> 32

    def _slot_of(self, code: int) -> int:
        """Its own, or the free one where it belongs."""
        i = self._home(code)
        while self._slots[2 * i] != 0 and self._slots[2 * i] != code:
            i = i + 1 if i + 1 < self._size else 0
        return i

    def get(self, code: int) -> int:
        """-1 if it has none."""
        i = self._slot_of(code)
        if self._slots[2 * i] == 0:
            return -1
        return self._slots[2 * i + 1]

    def put(self, code: int, value: int) -> None:
        if 5 * self._count >= 4 * self._size:
            self._grow()
        i = self._slot_of(code)
        self._count += self._slots[2 * i] == 0
        self._slots[2 * i], self._slots[2 * i + 1] = code, value

    def _grow(self) -> None:
        slots, size = self._slots, self._size
        self._allocate(size + size // 2)
        for old in range(size):
            if slots[2 * old] != 0:
                i = self._slot_of(slots[2 * old])
                self._slots[2 * i], self._slots[2 * i + 1] = slots[2 * old], slots[2 * old + 1]

    def remove(self, code: int) -> None:
        """Later slots of the same run move up, so that no search ends at the gap before it has seen them."""
        gap = i = self._slot_of(code)
        self._count -= self._slots[2 * gap] != 0
        while self._slots[2 * gap] != 0:
            i = i + 1 if i + 1 < self._size else 0
            if self._slots[2 * i] == 0:
                self._slots[2 * gap] = 0
            elif self._distance(self._home(self._slots[2 * i]), i) >= self._distance(gap, i):
                self._slots[2 * gap], self._slots[2 * gap + 1] = self._slots[2 * i], self._slots[2 * i + 1]
                gap = i

    def _distance(self, start: int, end: int) -> int:
        return end - start if end >= start else end + self._size - start
