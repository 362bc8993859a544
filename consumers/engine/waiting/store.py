"""One shard's waiting events and labels. A checkpoint names a version of them, to which the store can go back."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import msgspec

from .database import Database, checked
from .entries import HeldLabel, WaitingEvent
from .log import NEVER, Log, blocks_table, stored_entries

_BYTES_A_NAME = 64  # a fifth of the memory goes to the names of events whose wait has ended


class Version(msgspec.Struct, array_like=True):
    """Where each log ended, and the timestamps from which its entries were still held."""

    events_end: int = 0
    labels_end: int = 0
    oldest_event: int = -NEVER
    oldest_label: int = -NEVER


def _logs(shard: int) -> tuple[str, str]:
    return f"events_{shard}", f"labels_{shard}"


def _version(database: Database, row: int) -> Version:
    data = database.verified(database.run("SELECT data FROM versions WHERE rowid = ?", (row,)))
    return msgspec.msgpack.decode(data[:-4], type=Version)


def _row_of(database: Database, shard: int, token: bytes | None) -> int | None:
    rows = database.run("SELECT max(rowid) FROM versions WHERE shard = ? AND token = ?", (shard, token))
    row: int | None = rows[0][0]
    return row


def _drop(database: Database, shard: int) -> None:
    database.run("DELETE FROM versions WHERE shard = ?", (shard,))
    for log in _logs(shard):
        database.run(f"DROP TABLE IF EXISTS {blocks_table(log)}")
        database.run("DELETE FROM segments WHERE log = ?", (log,))


def keep_only(database: Database, shards: Collection[int]) -> None:
    for (table,) in database.run("SELECT name FROM sqlite_master WHERE name LIKE 'blocks_events_%'"):
        if (shard := int(table.rpartition("_")[2])) not in shards:
            _drop(database, shard)
            database.remains.in_pages = True  # its next owner may forget a tenant


def entries_of(database: Database, shard: int, token: bytes | None) -> Iterator[Any] | None:
    """All that was held in that version, or None if the database does not have it. It closes the database."""
    if (row := _row_of(database, shard, token)) is None:
        database.close()
        return None
    version, (events, labels) = _version(database, row), _logs(shard)

    def entries() -> Iterator[Any]:
        with contextlib.closing(database):
            yield from stored_entries(database, events, version.events_end, version.oldest_event)
            yield from stored_entries(database, labels, version.labels_end, version.oldest_label)

    return entries()


class Store:
    """It opens as the version with this token, or else empty. Nothing that a kept checkpoint needs is deleted."""

    def __init__(self, database: Database, shard: int, token: bytes | None, memory: int) -> None:
        self._database = database
        self._shard = shard
        row = _row_of(database, shard, token)
        self.has_version = row is not None
        # A row with no token says that entries were erased, also from the versions before it.
        erasures = "SELECT 1 FROM versions WHERE shard = ? AND rowid > ? AND token IS NULL"
        self.may_lack_entries = bool(database.run(erasures, (shard, row)))
        if row is None:
            database.remains.in_pages |= bool(database.run("SELECT 1 FROM versions WHERE shard = ?", (shard,)))
            _drop(database, shard)
        else:
            database.run("DELETE FROM versions WHERE shard = ? AND rowid > ? AND token NOT NULL", (shard, row))
        version, (events, labels) = Version() if row is None else _version(database, row), _logs(shard)
        waiting_from = version.oldest_event
        self.events = Log(database, events, version.events_end, waiting_from, waiting_from, memory // _BYTES_A_NAME)
        self.labels = Log(database, labels, version.labels_end, version.oldest_label, waiting_from, 0)
        self.released = Version()

    def fill(self, entries: Iterable[Any], oldest: tuple[int, int], on_progress: Callable[[], None]) -> None:
        """With those of a backup, or of another store."""
        self.may_lack_entries = True
        for entry in entries:
            is_due_later = entry.timestamp >= oldest[0]
            if type(entry) is WaitingEvent:
                self.events.append(entry, is_due_later)
            else:
                self.labels.append(entry, is_due_later and type(entry) is HeldLabel and entry.is_unmatched)
            on_progress()

    def erase(self, owner: int) -> Iterator[Any]:
        """Gives that tenant's events as it erases them, and then its labels. `purge` must follow."""
        self._database.run("INSERT INTO versions (shard) VALUES (?)", (self._shard,))
        self._database.remains.in_pages = True
        self._database.remove_damaged()
        yield from self.events.erase(owner)
        yield from self.labels.erase(owner)

    def purge(self) -> bool:
        return self._database.purge()

    def save(self, oldest: tuple[int, int], now: float, sync: bool, token: bytes | None = None) -> bytes:
        """Make a version of all that it holds. Its token is random: two runs may go on from one checkpoint."""
        token = token or os.urandom(16)
        data = checked(msgspec.msgpack.encode(Version(self.events.seal(), self.labels.seal(), *oldest)))
        self._database.run("INSERT INTO versions VALUES (?, ?, ?, ?)", (self._shard, token, now, data))
        self._database.commit(sync)
        return token

    def release(self, since: float) -> None:
        """No checkpoint from before this time is kept."""
        first = "SELECT rowid FROM versions WHERE shard = ? AND saved_at >= ? ORDER BY rowid LIMIT 1"
        for (row,) in self._database.run(first, (self._shard, since)):
            self._database.run("DELETE FROM versions WHERE shard = ? AND rowid < ?", (self._shard, row))
            self.released = _version(self._database, row)

    def release_all_before(self, oldest: tuple[int, int]) -> None:
        """For a host that saves no checkpoints."""
        self.released = Version(0, 0, *oldest)

    def sweep(self, oldest: tuple[int, int]) -> bool:
        """Delete a little of what is no longer needed. Returns whether there may be more."""
        released = self.released
        return self.events.sweep(oldest[0], released.oldest_event) or self.labels.sweep(
            oldest[1], released.oldest_label
        )
