"""A sample that has been read and checked: a flat list of observations."""

from typing import Any, Final

import cython

from ..arrays import floats, ints, resized
from .fields import Field

if not cython.compiled:
    is_same: Any = lambda ours, theirs, i: ours[i] is theirs[i]  # noqa: E731 (inline in the .pxd file)

NUMBER: Final = 0
TOKEN: Final = 1
IGNORED: Final = 2
POINT: Final = 3  # a vector


class Sample:
    """Reused from sample to sample. An observation's number and item are what its column takes."""

    def __init__(self) -> None:
        self.size = 0
        self.fields: list[Any] = [None] * 16
        self.items: list[Any] = [None] * 16
        self.roles = ints(16)
        self.numbers = floats(16)
        self.places = ints(16, "i8")  # where each is counted, once it has been reserved

    def add(self, field: Field, role: int, number: float, item: Any) -> int:
        i = self.size
        if i + 1 == len(self.roles):
            self.grow()  # early, so that position `size` can always be read
        if self.fields[i] is not field:
            self.fields[i] = field
        if self.items[i] is not item:
            self.items[i] = item
        self.roles[i] = role
        self.numbers[i] = number
        self.size += 1
        return 0

    def copy(self, other: "Sample") -> None:
        while len(self.roles) < len(other.roles):
            self.grow()
        for i in range(other.size):
            if not is_same(self.fields, other.fields, i) or not is_same(self.items, other.items, i):
                self.fields[i], self.items[i] = other.fields[i], other.items[i]
            self.roles[i], self.numbers[i] = other.roles[i], other.numbers[i]
        self.size = other.size

    def equals(self, other: "Sample") -> bool:
        if self.size != other.size:
            return False
        for i in range(self.size):
            if not is_same(self.fields, other.fields, i) or self.roles[i] != other.roles[i]:
                return False
            if self.numbers[i] != other.numbers[i]:
                return False
            if not is_same(self.items, other.items, i):
                ours, theirs = self.items[i], other.items[i]
                if not (type(ours) is str and type(theirs) is str and ours == theirs):
                    return False
        return True

    def grow(self) -> None:
        size = 2 * len(self.roles)
        self.fields += [None] * (size - len(self.fields))
        self.items += [None] * (size - len(self.items))
        self.numbers = resized(self.numbers, size)
        self.places = resized(self.places, size)
        # Last, since its length stands for all: a growth that failed is tried again.
        self.roles = resized(self.roles, size)

    def field(self, i: int) -> Field:
        field: Field = self.fields[i]
        return field
