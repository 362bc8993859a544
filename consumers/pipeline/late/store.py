# cython: boundscheck=True, wraparound=True
"""Waiting records: rows in the order of time, and entries that list them by name.

Nothing changes once it is added, and nothing is deleted until a saved checkpoint has no more use for it. A journal
has what was added since, so the store can go back to the checkpoint's version, however far it ran ahead.
"""

import os
from collections.abc import Iterable

import msgspec

from .positions import END, POSITION_BYTES, Position, start_of
from .tables import JOURNAL, NAME_BYTES, NAMES, ROWS, TABLES, DamagedStore, Tables

Name = bytes
# One byte for its kind, a position, and whatever else. Its key in `NAMES` is its name and itself.
Entry = bytes

CHUNK = 1000
_FEW_ENTRIES = 16
_BYTES_A_NAME = 3000  # two generations of about 300, in a fifth of the memory
_KINDS = [bytes([kind]) for kind in range(256)]


def time_at(data: bytes, start: int) -> int:
    """The timestamp of the position that begins there."""
    time = 0
    for i in range(start, start + 8):
        time = time << 8 | data[i]
    return time


class _Change(msgspec.Struct, array_like=True):
    token: bytes  # tells apart two runs that went on from one checkpoint
    rows: list[Position]
    listed: list[bytes]
    unlisted: list[bytes]


class Store:
    """Most names have one event and at most one label, so all of a name's entries are read and cached at once."""

    def __init__(self, tables: Tables, memory: int) -> None:
        self._tables = tables
        self._sequence = 0  # of the journal's last change; 0 while there is no version to go back to
        self._rows: dict[Position, bytes] = {}
        self._listed: list[bytes] = []
        self._unlisted: set[bytes] = set()
        self._cached: dict[Name, list[Entry]] = {}
        self._cached_before: dict[Name, list[Entry]] = {}
        self._cache_size = memory // _BYTES_A_NAME
        self._crowded: dict[Name, list[Entry]] = {}  # what is not written yet of names with too many to cache
        self._grown: set[Name] = set()
        self._garbage: dict[str, bytes] = {}
        self._swept = {JOURNAL: b"", ROWS: b"", NAMES: os.urandom(1)}
        self._entries_to_sweep = 0
        self._released: dict[int, int] = {}

    def go_back_to(self, version: bytes | None) -> bool:
        """Returns whether it had that version. If not, it is empty now."""
        change = None if version is None else self._change(version[:8])
        if version is None or change is None or change.token != version[8:]:
            if [key for table in TABLES for key in self._tables.keys(table, b"", END, 1)]:
                self._tables.clear()
            return False
        for key in self._tables.keys(JOURNAL, version, END, 0, True):
            change = self._change(key)
            assert change is not None
            relisted = dict.fromkeys(change.unlisted, b"").items()
            self._tables.write({NAMES: relisted}, {ROWS: change.rows, NAMES: change.listed, JOURNAL: [key]})
        self._sequence = int.from_bytes(version[:8])
        return True

    def _change(self, key: bytes) -> _Change | None:
        data = self._tables.get(JOURNAL, key)
        return None if data is None else msgspec.msgpack.decode(data, type=_Change)

    def add_row(self, at: Position, value: bytes) -> None:
        self._rows[at] = value

    def row(self, at: Position) -> bytes:
        value = self._rows.get(at) or self._tables.get(ROWS, at)
        if value is None:
            self._tables.clear()
            raise DamagedStore("a waiting record is missing on disk, so all will be rebuilt")
        return value

    def positions(self, low: Position) -> list[Position]:
        """Of the next chunk of rows."""
        self.flush()
        return self._tables.keys(ROWS, low, END, CHUNK)

    def add_entry(self, name: Name, kind: int, rest: bytes) -> None:
        entry, entries = _KINDS[kind] + rest, self._in_memory(name)
        entries.append(entry)
        self._listed.append(name + entry)
        if len(entries) > _FEW_ENTRIES:
            self._grown.add(name)

    def remove_entry(self, name: Name, entry: Entry) -> None:
        entries, key = self._in_memory(name), name + entry
        if entry in entries:
            entries.remove(entry)
        self._unlisted.add(key)

    def entries(self, name: Name, kind: int, first: int, last: int, limit: int) -> list[Entry]:
        """With timestamps from `first` to `last`, in order. A limit above 0 takes the first few."""
        found = []
        for entry in self._in_memory(name):
            if entry[0] == kind and first <= time_at(entry, 1) <= last:
                found.append(entry)
        if name in self._crowded:
            found += self._on_disk(name, kind, first, last, limit, False)
        if len(found) > 1:
            found.sort()
        return found[:limit] if 0 < limit < len(found) else found

    def last_entry(self, name: Name, kind: int, first: int, last: int) -> Entry:
        """Empty if there is none. For kinds that are never removed."""
        found = b""
        for entry in self._in_memory(name):
            if entry[0] == kind and first <= time_at(entry, 1) <= last and entry > found:
                found = entry
        if name in self._crowded:
            found = max(self._on_disk(name, kind, first, last, 1, True) + [found])
        return found

    def _in_memory(self, name: Name) -> list[Entry]:
        entries = self._cached.get(name)
        if entries is not None:
            return entries
        if name in self._crowded:
            return self._crowded[name]
        entries = self._cached_before.pop(name, None)
        if entries is None:
            entries = self._tables.entries(name, _FEW_ENTRIES)
            if len(entries) == _FEW_ENTRIES:
                return self._crowded.setdefault(name, [])
        self._cached[name] = entries
        return entries

    def _on_disk(self, name: Name, kind: int, first: int, last: int, limit: int, backwards: bool) -> list[Entry]:
        prefix = name + _KINDS[kind]
        keys = self._tables.keys(NAMES, prefix + start_of(first), prefix + start_of(last + 1), limit, backwards)
        return [key[NAME_BYTES:] for key in keys if key not in self._unlisted]

    def flush(self) -> None:
        if self._rows or self._listed or self._unlisted:
            self._write(self._sequence > 0)
        for name in self._grown:
            self._cached.pop(name, None)
        self._crowded, self._grown = {}, set()
        if len(self._cached) > self._cache_size:
            self._cached_before, self._cached = self._cached, {}

    def version(self) -> bytes:
        """A name for all that it holds now."""
        self.flush()
        return self._write(True)

    def _write(self, journal: bool) -> bytes:
        listed, unlisted = self._listed, self._unlisted
        if unlisted:
            listed, unlisted = [key for key in listed if key not in unlisted], unlisted.difference(listed)
        listed.sort()
        puts: dict[str, Iterable[tuple[bytes, bytes]]] = {
            ROWS: self._rows.items(),
            NAMES: dict.fromkeys(listed, b"").items(),
        }
        self._sequence += journal
        key, token = self._sequence.to_bytes(8), os.urandom(8)
        if journal:
            puts[JOURNAL] = [(key, msgspec.msgpack.encode(_Change(token, [*self._rows], listed, [*unlisted])))]
        self._tables.write(puts, {NAMES: unlisted})
        # Entries lie in no order of time, so the sweep goes round all of them, twice as fast as they come.
        self._entries_to_sweep += 2 * len(listed) if self._released else 0
        self._rows, self._listed, self._unlisted = {}, [], set()
        return key + token

    def release(self, version: bytes, oldest_row: int, oldest_entries: dict[int, int]) -> None:
        """A checkpoint with this version is saved, so what is older may go. Entries are given by their kind."""
        # The journal first: no earlier version may be found once its rows are gone.
        self._garbage = {JOURNAL: version[:8], ROWS: start_of(oldest_row)}
        self._released = oldest_entries

    def has_garbage(self) -> bool:
        return bool(self._garbage) or self._entries_to_sweep >= CHUNK

    def sweep(self) -> None:
        """Delete a chunk of what was released."""
        table, high = next(iter(self._garbage.items()), (NAMES, END))
        keys = self._tables.keys(table, self._swept[table], high, CHUNK)
        has_more = len(keys) == CHUNK
        self._swept[table] = keys[-1] + b"\0" if has_more else b"" if table == NAMES else high
        if table == NAMES:
            self._entries_to_sweep -= CHUNK
            keys = self._released_among(keys)
        elif not has_more:
            del self._garbage[table]
        if keys:
            self._tables.write({}, {table: keys})

    def _released_among(self, keys: list[bytes]) -> list[bytes]:
        released, start = [], NAME_BYTES
        for key in keys:
            if time_at(key, start + 1) < self._released[key[start]]:
                released.append(key)
        return released

    def close(self) -> None:
        self._tables.close()


def position_in(entry: Entry) -> Position:
    return entry[1 : 1 + POSITION_BYTES]
