# cython: boundscheck=True, wraparound=True
"""An append-only log of entries, which can be found by name and taken in the order of their timestamps.

Entries are written in blocks of about one disk page, so that reading any of them takes one read. An entry's address
is its block's number and its place there. An index in memory has each name's latest address, and each entry links
to the one before with its name. A run of blocks is a segment, which has a list of its names and timestamps:
enough to load the index without reading the blocks.
"""

import collections
import heapq
import itertools
import struct
from array import array
from collections.abc import Iterator
from typing import Any, Final

import cython
import msgspec

from ...errors import ConsumerError
from .database import Database, checked
from .entries import Erased, Name, decode, encode, erased
from .name_index import NameIndex

if not cython.compiled:
    from .entries import encode_entry
    from .name_index import hash_of

BLOCK_ENTRIES: Final = 32
SEGMENT_BLOCKS: Final = 256
NEVER: Final = 1 << 62  # later than any timestamp
_BLOCK_BYTES: Final = 4000
_UNWRITTEN_BLOCKS: Final = 64
_READ_AHEAD_ENTRIES: Final = 2048
_INDEX_MASK: Final = 0xFFFFFFFF  # the index has only the low bits of an address


class Segment(msgspec.Struct, gc=False):
    """Its list has three numbers for each name: the hash, the address, and the timestamp if that entry waits."""

    id: int
    earliest: int = NEVER  # of the entries that wait
    latest: int = -NEVER
    size: int = 0

    def turn(self) -> tuple[int, int]:
        """None of its entries comes before this in the queue, which goes by timestamp and then by address."""
        return self.earliest, self.id * SEGMENT_BLOCKS * BLOCK_ENTRIES


def blocks_table(log: str) -> str:
    return f"blocks_{log}"


def _block_of(entries: list[bytes]) -> bytes:
    """Their number, where each but the first begins, and the entries. A large entry has a block to itself."""
    starts = itertools.accumulate(map(len, entries[:-1]))
    return checked(b"".join([struct.pack(f"<B{len(entries) - 1}H", len(entries), *starts), *entries]))


def _bytes_in(block: bytes, place: int) -> bytes:
    first = 2 * block[0] - 1
    start = first + (block[2 * place - 1] + 256 * block[2 * place] if place else 0)
    end = first + block[2 * place + 1] + 256 * block[2 * place + 2] if place + 1 < block[0] else len(block) - 4
    return block[start:end]


def _entry_in(block: bytes, place: int) -> Any:
    return decode(_bytes_in(block, place))


def stored_entries(database: Database, log: str, end: int, oldest: int) -> Iterator[Any]:
    """The entries below block `end` with timestamps from `oldest` on, in the order in which they came."""
    segments = "SELECT id FROM segments WHERE log = ? AND latest >= ? ORDER BY id"
    for (segment,) in database.run(segments, (log, oldest)):
        for block in range(segment * SEGMENT_BLOCKS, min((segment + 1) * SEGMENT_BLOCKS, end)):
            rows = database.run(f"SELECT data FROM {blocks_table(log)} WHERE id = ?", (block,))
            data = database.verified(rows)
            entries = [_entry_in(data, place) for place in range(data[0])]
            yield from [entry for entry in entries if entry.timestamp >= oldest and type(entry) is not Erased]


class Log:
    """It opens as it was when `seal` returned `end`. Entries are held from the timestamp `oldest` on.

    The index keeps up to `remembered` names of older ones, to tell a name that has gone from one that never came.
    """

    def __init__(
        self, database: Database, name: str, end: int, oldest: int, waiting_from: int, remembered: int
    ) -> None:
        self._database = database
        self._name = name
        self._table = blocks_table(name)
        self._select = f"SELECT data FROM {self._table} WHERE id = ?"
        self._remembered = remembered
        self._end = end  # the number of the open block
        self._block: list[bytes] = []
        self._block_bytes = 0
        self._unwritten: dict[int, bytes] = {}
        self._last_read, self._last_block = -1, b""
        self._read_ahead: dict[int, Any] = {}
        self._waiting_from = waiting_from
        self._go_back()
        self._load(oldest)

    def _go_back(self) -> None:
        run, last = self._database.run, self._end // SEGMENT_BLOCKS
        run(f"CREATE TABLE IF NOT EXISTS {self._table} (id INTEGER PRIMARY KEY, data BLOB)")
        run(f"DELETE FROM {self._table} WHERE id >= ?", (self._end,))
        run("DELETE FROM segments WHERE log = ? AND id * ? >= ?", (self._name, SEGMENT_BLOCKS, self._end))
        self._first_block = run(f"SELECT coalesce(min(id), ?) FROM {self._table}", (self._end,))[0][0]
        rows = run("SELECT id, earliest, latest, size FROM segments WHERE log = ? ORDER BY id", (self._name,))
        self._stored = collections.deque([Segment(*row) for row in rows])
        self._open, self._listed = Segment(last), array("q")
        if self._end % SEGMENT_BLOCKS:
            listed = self._read_list(last)
            self._open = self._stored.pop()
            kept = [i for i in range(0, len(listed), 3) if listed[i + 1] < self._end * BLOCK_ENTRIES]
            self._listed, self._open.size = listed[: 3 * len(kept)], len(kept)

    def _load(self, oldest: int) -> None:
        self._held: collections.deque[Segment] = collections.deque(self._stored)
        self._ended: collections.deque[Segment] = collections.deque()
        self._ended_names = 0
        self._note_ended(oldest)
        while self._ended_names > self._remembered:
            self._ended_names -= self._ended.popleft().size
        segments = [*self._ended, *self._held, self._open]
        self._index = NameIndex(sum([segment.size for segment in segments]))
        for segment in segments:
            listed = self._list_of(segment.id)
            for i in range(0, len(listed), 3):
                if listed[i]:
                    self._index.put(listed[i], listed[i + 1] & _INDEX_MASK)
        self._newest = max([segment.latest for segment in segments])
        # Entries are queued a segment at a time, when the earliest of that segment is next.
        self._queue: list[tuple[int, int]] = []
        self._unqueued = sorted([s.turn() for s in self._held if s.earliest < NEVER and s.latest >= oldest])
        self._open_is_queued = False

    def _read_list(self, segment: int) -> Any:
        rows = self._database.run("SELECT data FROM segments WHERE log = ? AND id = ?", (self._name, segment))
        numbers = array("q")
        numbers.frombytes(self._database.verified(rows)[:-4])
        return numbers

    def _list_of(self, segment: int) -> Any:
        return self._listed if segment == self._open.id else self._read_list(segment)

    def append(self, entry: Any, waits: bool) -> None:
        """An entry that `waits` is given by `take_first` in its turn."""
        timestamp, names = entry.timestamp, entry.names
        self._newest = max(self._newest, timestamp)
        links, newest = [], timestamp
        for name in names:
            links.append(link := self.latest(name))
            if link >= 0:
                newest = self._newest
        entry.links, entry.newest = links, newest
        data = encode_entry(entry)
        if len(self._block) == BLOCK_ENTRIES or self._block_bytes + len(data) > _BLOCK_BYTES:
            self._close_block()
        address = self._end * BLOCK_ENTRIES + len(self._block)
        self._block.append(data)
        self._block_bytes += len(data)
        segment = self._open
        if timestamp > segment.latest:
            segment.latest = timestamp
        if waits and timestamp < segment.earliest:
            segment.earliest = timestamp
        if waits and self._open_is_queued:
            heapq.heappush(self._queue, (timestamp, address))
        for i in range(max(len(names), 1)):
            code = hash_of(names[i]) if names else 0
            if code:
                self._index.put(code, address & _INDEX_MASK)
            self._listed.fromlist([code, address, timestamp if waits and i == 0 else NEVER])

    def _close_block(self) -> None:
        if not self._block:
            return
        self._unwritten[self._end] = _block_of(self._block)
        self._block, self._block_bytes = [], 0
        self._end += 1
        if self._end % SEGMENT_BLOCKS == 0:
            self._close_segment()
        if len(self._unwritten) >= _UNWRITTEN_BLOCKS:
            self._write_blocks()
            self._database.commit(False)

    def _close_segment(self) -> None:
        segment, first = self._open, (self._ended or self._held or [self._open])[0]
        if (segment.id + 2 - first.id) * SEGMENT_BLOCKS * BLOCK_ENTRIES > _INDEX_MASK:
            raise ConsumerError("over 130 million blocks of records are waiting: use more partitions and workers")
        self._write_list()
        self._stored.append(segment)
        self._held.append(segment)
        if not self._open_is_queued and segment.earliest < NEVER:
            heapq.heappush(self._unqueued, segment.turn())
        self._open, self._listed, self._open_is_queued = Segment(segment.id + 1), array("q"), False

    def _write_blocks(self) -> None:
        self._database.run_many(f"INSERT INTO {self._table} VALUES (?, ?)", self._unwritten.items())
        self._unwritten = {}

    def _write_list(self) -> None:
        segment = self._open
        segment.size = len(self._listed) // 3
        row = self._name, *msgspec.structs.astuple(segment), checked(self._listed.tobytes())
        self._database.run("INSERT OR REPLACE INTO segments VALUES (?, ?, ?, ?, ?, ?)", row)

    def seal(self) -> int:
        """Write all so far. Returns the `end` that opens the log as it is now."""
        if self._block or self._unwritten or self._open.size * 3 != len(self._listed):
            self._close_block()
            self._write_blocks()
            if self._listed:
                self._write_list()
        return self._end

    def entries(self, oldest: int) -> Iterator[Any]:
        return stored_entries(self._database, self._name, self.seal(), oldest)

    def erase(self, owner: int) -> Iterator[Any]:
        """Blank that tenant's entries, in every version. Gives each as it was."""
        self.seal()
        run, table = self._database.run, self._table
        for (number,) in run(f"SELECT id FROM {table} WHERE instr(data, ?)", (encode(owner),)):
            block = self._database.verified(run(self._select, (number,)))
            entries = [_entry_in(block, place) for place in range(block[0])]
            own = [getattr(entry, "owner", 0) == owner for entry in entries]
            kept = [encode(erased(entries[i])) if own[i] else _bytes_in(block, i) for i in range(block[0])]
            run(f"UPDATE {table} SET data = ? WHERE id = ?", (_block_of(kept), number))
            self._last_read, self._last_block, self._read_ahead = -1, b"", {}
            yield from itertools.compress(entries, own)

    def latest(self, name: Name) -> int:
        """The address of the last entry that may have this name, or -1."""
        low = self._index.get(hash_of(name))
        end = (self._end + 1) * BLOCK_ENTRIES
        return -1 if low < 0 else end - ((end - low) & _INDEX_MASK)

    def before(self, entry: Any, name: Name) -> int:
        """The same, among those that came before this one."""
        names = entry.names
        address: int = entry.links[0 if hash_of(names[0]) == hash_of(name) else 1]
        return address

    def entry(self, address: int) -> Any:
        """None for -1, and for one that has been deleted."""
        number = address // BLOCK_ENTRIES
        if address < 0 or number < self._first_block:
            return None
        if number == self._end:
            return decode(self._block[address % BLOCK_ENTRIES])
        if self._read_ahead and (entry := self._read_ahead.pop(address, None)) is not None:
            return entry
        if number != self._last_read:
            database = self._database
            self._last_block = self._unwritten.get(number) or database.verified(
                database.run(self._select, (number,))
            )
            self._last_read = number
        return _entry_in(self._last_block, address % BLOCK_ENTRIES)

    def read_ahead(self, names: list[Name]) -> None:
        """Fetch the latest entry of each, for `entry` to give soon. Together they are read much quicker."""
        written = (self._end - len(self._unwritten)) * BLOCK_ENTRIES
        addresses = [self.latest(name) for name in names]
        addresses = [address for address in addresses if self._first_block * BLOCK_ENTRIES <= address < written]
        if len(addresses) > 1:
            query = f"SELECT id, data FROM {self._table} WHERE id IN ({'?,' * (len(addresses) - 1)}?)"
            blocks = dict(self._database.run(query, [address // BLOCK_ENTRIES for address in addresses]))
            if len(self._read_ahead) > _READ_AHEAD_ENTRIES:
                self._read_ahead.clear()
            for address in addresses:
                block = self._database.verified([(blocks.get(address // BLOCK_ENTRIES),)])
                self._read_ahead[address] = _entry_in(block, address % BLOCK_ENTRIES)

    def first_waiting(self) -> int:
        """The timestamp of the entry whose wait ends next, or `NEVER`."""
        while True:
            first = self._queue[0] if self._queue else (NEVER, 0)
            if self._unqueued and self._unqueued[0] <= first:
                self._enqueue(heapq.heappop(self._unqueued)[1] // (SEGMENT_BLOCKS * BLOCK_ENTRIES))
            elif not self._open_is_queued and self._open.earliest < first[0]:
                self._open_is_queued = True
                self._enqueue(self._open.id)
            else:
                return first[0]

    def _enqueue(self, segment: int) -> None:
        listed = self._list_of(segment)
        for i in range(0, len(listed), 3):
            if self._waiting_from <= listed[i + 2] < NEVER:
                heapq.heappush(self._queue, (listed[i + 2], listed[i + 1]))

    def take_first(self) -> Any:
        """Call `first_waiting` before."""
        return self.entry(heapq.heappop(self._queue)[1])

    def _note_ended(self, oldest: int) -> None:
        while self._held and self._held[0].latest < oldest:
            self._ended_names += self._held[0].size
            self._ended.append(self._held.popleft())

    def sweep(self, oldest: int, released: int) -> bool:
        """Let go of one segment: from memory if it is before `oldest`, from the disk if before `released`.

        Returns whether there was one.
        """
        self._note_ended(oldest)
        if self._ended_names > self._remembered:
            segment = self._ended.popleft()
            self._ended_names -= segment.size
            listed = self._read_list(segment.id)
            for i in range(0, len(listed), 3):
                if listed[i] and self._index.get(listed[i]) == listed[i + 1] & _INDEX_MASK:
                    self._index.remove(listed[i])
            return True
        indexed_from = (self._ended or self._held or [self._open])[0].id
        first = self._first_block // SEGMENT_BLOCKS
        if self._stored and self._stored[0].id < min(first, indexed_from):
            self._database.run(
                "DELETE FROM segments WHERE log = ? AND id = ?", (self._name, self._stored.popleft().id)
            )
            return True
        if first < self._open.id and self._stored[first - self._stored[0].id].latest < released:
            self._first_block = (first + 1) * SEGMENT_BLOCKS
            self._database.run(f"DELETE FROM {self._table} WHERE id < ?", (self._first_block,))
            return True
        return False
