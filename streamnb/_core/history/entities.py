# cython: boundscheck=True
"""Which row belongs to which entity, and which entity has been idle longest. An entity is a 64-bit key."""

import secrets

import numpy as np

from ..arrays import ints, resized, size_of
from ..state import require

_FIRST_ROOM = 16


class Entities:
    """A hash table with chains, and a list in the order of use. Both link rows by number, and -1 ends them."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = self.evicted = 0
        self.oldest = self.newest = -1
        self.keys = ints(_FIRST_ROOM, "i8")
        self.older, self.newer, self.chain = ints(_FIRST_ROOM), ints(_FIRST_ROOM), ints(_FIRST_ROOM)
        self.multiplier = secrets.randbits(30) * 2 + 1  # so that nobody can choose ids that share a chain
        self.rehash(_FIRST_ROOM)

    def head_of(self, key: int) -> int:
        return ((key & 0x7FFFFFFF) * self.multiplier & 0x7FFFFFFF) * len(self.heads) >> 31

    def find(self, key: int) -> int:
        row: int = self.heads[self.head_of(key)]
        while row >= 0 and self.keys[row] != key:
            row = self.chain[row]
        return row

    def use(self, row: int) -> None:
        if row == self.newest:
            return
        self.link(self.older[row], self.newer[row])
        self.append(row)

    def append(self, row: int) -> None:
        self.older[row], self.newer[row] = self.newest, -1
        if self.newest >= 0:
            self.newer[self.newest] = row
        else:
            self.oldest = row
        self.newest = row

    def add(self, key: int) -> int:
        """Its row: a new one, or at the limit that of the entity which has been idle longest."""
        if self.size < self.limit:
            self.make_room()
            row = self.size
            self.size += 1
            self.append(row)
        else:
            row = self.oldest
            self.unchain(row)
            self.use(row)
            self.evicted += 1
        self.keys[row] = key
        self.enchain(row)
        return row

    def remove(self, row: int) -> int:
        """The last row takes its place. Returns that one's former number."""
        self.unchain(row)
        self.link(self.older[row], self.newer[row])
        self.size -= 1
        last = self.size
        if row != last:
            self.unchain(last)
            self.keys[row] = self.keys[last]
            self.link(self.older[last], row)
            self.link(row, self.newer[last])
            self.enchain(row)
        return last

    def link(self, before: int, after: int) -> None:
        if before >= 0:
            self.newer[before] = after
        else:
            self.oldest = after
        if after >= 0:
            self.older[after] = before
        else:
            self.newest = before

    def enchain(self, row: int) -> None:
        head = self.head_of(self.keys[row])
        self.chain[row] = self.heads[head]
        self.heads[head] = row

    def unchain(self, row: int) -> None:
        head = self.head_of(self.keys[row])
        before = self.heads[head]
        if before == row:
            self.heads[head] = self.chain[row]
            return
        while self.chain[before] != row:
            before = self.chain[before]
        self.chain[before] = self.chain[row]

    def make_room(self) -> None:
        if self.size == len(self.keys):
            room = min(self.size + self.size // 4 + _FIRST_ROOM, self.limit)
            self.older, self.newer = resized(self.older, room), resized(self.newer, room)
            self.chain, self.keys = resized(self.chain, room), resized(self.keys, room)
        if self.size == len(self.heads):
            self.rehash(2 * self.size)

    def rehash(self, heads: int) -> None:
        self.heads = np.full(heads, -1, "i4")
        for row in range(self.size):
            self.enchain(row)

    def memory(self) -> int:
        return size_of(self.keys, self.older, self.newer, self.chain, self.heads)

    def state(self) -> tuple[bytes, bytes]:
        """Each row's key, and the row that was used before it."""
        keys, older = np.asarray(self.keys, "<i8"), np.asarray(self.older, "<i4")
        return keys[: self.size].tobytes(), older[: self.size].tobytes()

    def restore(self, keys: bytes, older: bytes, evicted: int) -> None:
        own, links = np.frombuffer(keys, "<i8").astype("i8"), np.frombuffer(older, "<i4").astype("i4")
        size = len(own)
        require(len(links) == size and ((links >= -1) & (links < size)).all(), "the entities' links are wrong")
        if size > self.limit:
            raise ValueError(f"max_entities is {self.limit:,}, and {size:,} are held already")
        after = np.full(size + 1, -1, "i4")  # the last stands for -1, so it names the oldest
        after[links] = np.arange(size)
        self.keys, self.older, self.newer, self.chain = own, links, after[:size], ints(size)
        self.size, self.evicted, self.oldest = size, evicted, after[size]
        row, reached = self.oldest, 0
        while row >= 0:
            self.newest, row = row, self.newer[row]
            reached += 1
        require(reached == size, "the entities' links are wrong")
        self.rehash(max(size + size // 2, _FIRST_ROOM))
