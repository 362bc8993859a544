"""Waiting records, by time and by name.

Rows never change, and are deleted only once a saved checkpoint has no more use for them. A journal lists what was
added since, so the store can go back to the version that the checkpoint names, however far it had run ahead.
"""

import bisect
import heapq
import os
import struct
from collections.abc import Iterable, Sequence

import msgspec

from .tables import EVENTS, JOURNAL, LABELS, NAMES, PREFIX_BYTES, DamagedStore, Tables

# A row's key: timestamp, whether it is of the label topic, partition number and offset. It sorts as these do.
Position = bytes
position = struct.Struct(">Q?IQ").pack
parts_of = struct.Struct(">Q?IQ").unpack

END = b"\xff" * 32
_CHUNK = 1000


def time_of(at: Position) -> int:
    return int.from_bytes(at[:8])


def start_of(timestamp: int) -> Position:
    """Below every row with that timestamp."""
    return min(max(timestamp, 0), 2**64 - 1).to_bytes(8)


class _Entry(msgspec.Struct, array_like=True):
    token: bytes  # tells apart two runs that went on from one checkpoint
    added: dict[str, list[Position]]
    unlisted: list[bytes]


class Store:
    """A row is listed in `NAMES` under some prefixes, which its value begins with."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._sequence = 0  # of the journal's last entry; 0 while there is no version to go back to
        self._rows: dict[str, dict[Position, bytes]] = {EVENTS: {}, LABELS: {}}
        self._listed: dict[bytes, list[Position]] = {}
        self._unlisted: set[bytes] = set()
        self._swept = dict.fromkeys((JOURNAL, EVENTS, LABELS), b"")
        self._garbage: dict[str, bytes] = {}

    def go_back_to(self, version: bytes | None) -> bool:
        """Returns whether it had that version. If not, it is empty now."""
        entry = None if version is None else self._entry(version[:8])
        if version is None or entry is None or entry.token != version[8:]:
            if any(self._tables.keys(table, b"", END, 1) for table in self._swept):
                self._tables.clear()
            return False
        for key in self._tables.keys(JOURNAL, version, END, 0, backwards=True):
            entry = self._entry(key)
            assert entry is not None
            # Listed first: the entry may have added a row and unlisted it too.
            self._tables.write({NAMES: [(listing, b"") for listing in entry.unlisted]}, {})
            self._delete(entry.added, [key])
        self._sequence = int.from_bytes(version[:8])
        return True

    def _entry(self, key: bytes) -> _Entry | None:
        data = self._tables.get(JOURNAL, key)
        return None if data is None else msgspec.msgpack.decode(data, type=_Entry)

    def add(self, table: str, at: Position, prefixes: Sequence[bytes], content: bytes) -> None:
        self._rows[table][at] = b"%c%b%b" % (len(prefixes), b"".join(prefixes), content)
        for prefix in prefixes:
            if prefix in self._listed:
                bisect.insort(self._listed[prefix], at)
            else:
                self._listed[prefix] = [at]

    def row(self, table: str, at: Position) -> tuple[list[bytes], bytes]:
        value = self._rows[table].get(at) or self._tables.get(table, at)
        if value is None:
            self._tables.clear()
            raise DamagedStore("a waiting record is missing on disk, so all will be rebuilt")
        end = 1 + value[0] * PREFIX_BYTES
        return [value[i : i + PREFIX_BYTES] for i in range(1, end, PREFIX_BYTES)], value[end:]

    def listed(self, prefix: bytes, low: Position, high: Position, limit: int = 0) -> list[Position]:
        """From `low` and below `high`, in order; with a limit, the first few."""
        found = self._tables.keys(NAMES, prefix + low, prefix + high, limit)
        if found:
            found = [key[PREFIX_BYTES:] for key in found if key not in self._unlisted]
        if recent := self._listed.get(prefix):
            first, last = bisect.bisect_left(recent, low), bisect.bisect_left(recent, high)
            found = sorted(found + recent[first : min(last, first + limit) if limit else last])[: limit or None]
        return found

    def last_listed(self, prefix: bytes, low: Position, high: Position) -> Position | None:
        """For prefixes that are never unlisted."""
        found = self._tables.keys(NAMES, prefix + low, prefix + high, 1, True)
        last = found[0][PREFIX_BYTES:] if found else None
        if (recent := self._listed.get(prefix)) and (count := bisect.bisect_left(recent, high)):
            return max(recent[count - 1], last or b"") if recent[count - 1] >= low else last
        return last

    def unlist(self, prefix: bytes, at: Position) -> None:
        if at in self._listed.get(prefix, ()):
            self._listed[prefix].remove(at)
        else:
            self._unlisted.add(prefix + at)

    def positions(self, table: str, low: Position) -> list[Position]:
        """The next few."""
        self.flush()
        return self._tables.keys(table, low, END, _CHUNK)

    def flush(self) -> None:
        if self._rows[EVENTS] or self._rows[LABELS] or self._unlisted:
            self._write(journal=self._sequence > 0)

    def version(self) -> bytes:
        """A name for all that it holds now."""
        return self._write(journal=True)

    def _write(self, journal: bool) -> bytes:
        puts: dict[str, Iterable[tuple[bytes, bytes]]] = {table: rows.items() for table, rows in self._rows.items()}
        puts[NAMES] = sorted([(prefix + at, b"") for prefix, listed in self._listed.items() for at in listed])
        entry = _Entry(os.urandom(8), {table: list(rows) for table, rows in self._rows.items()}, [*self._unlisted])
        self._sequence += journal
        key = self._sequence.to_bytes(8)
        if journal:
            puts[JOURNAL] = [(key, msgspec.msgpack.encode(entry))]
        self._tables.write(puts, {NAMES: self._unlisted})
        self._rows, self._listed, self._unlisted = {EVENTS: {}, LABELS: {}}, {}, set()
        return key + entry.token

    def release(self, version: bytes, oldest: tuple[int, int]) -> None:
        """A checkpoint with this version is saved, so what came before it may go."""
        # The journal first: no earlier version may be found once its rows are gone.
        self._garbage = {JOURNAL: version[:8], EVENTS: start_of(oldest[0]), LABELS: start_of(oldest[1])}

    @property
    def has_garbage(self) -> bool:
        return bool(self._garbage)

    def sweep(self) -> None:
        """Delete a chunk of what was released."""
        table, high = next(iter(self._garbage.items()))
        keys = self._tables.keys(table, self._swept[table], high, _CHUNK)
        if keys:
            self._delete({}, keys) if table == JOURNAL else self._delete({table: keys}, [])
        self._swept[table] = keys[-1] if len(keys) == _CHUNK else high
        if len(keys) < _CHUNK:
            del self._garbage[table]

    def _delete(self, rows: dict[str, list[Position]], entries: list[bytes]) -> None:
        listings = [
            prefix + at for table, found in rows.items() for at in found for prefix in self.row(table, at)[0]
        ]
        self._tables.write({}, {**rows, NAMES: listings, JOURNAL: entries})

    def close(self) -> None:
        self._tables.close()


class Upcoming:
    """The rows of `EVENTS` in order, with the next few in memory. It must be told of each new one."""

    def __init__(self, store: Store, start: Position) -> None:
        self._store = store
        self._heap: list[Position] = []
        self._loaded_until = start

    def note(self, at: Position) -> None:
        if at < self._loaded_until:
            heapq.heappush(self._heap, at)
            if len(self._heap) > 2 * _CHUNK:
                self._heap.sort()
                self._loaded_until = self._heap[_CHUNK]
                del self._heap[_CHUNK:]

    def first(self) -> Position:
        """`END` if there is none."""
        if not self._heap and self._loaded_until != END:
            self._heap = self._store.positions(EVENTS, self._loaded_until)
            self._loaded_until = self._heap[-1] + b"\0" if len(self._heap) == _CHUNK else END
        return self._heap[0] if self._heap else END

    def drop_first(self) -> None:
        heapq.heappop(self._heap)
