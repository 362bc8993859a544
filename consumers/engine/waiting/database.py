"""The SQLite file that holds all of a process's waiting records."""

import contextlib
import os
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from crc32c import crc32c

from ...errors import ConsumerError, Interruption

FORMAT_VERSION = 3
_RESIDUE = 0x48674BC7  # the CRC-32C of any data that is followed by its own

_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS segments (
        log TEXT, id INTEGER, earliest INTEGER, latest INTEGER, size INTEGER, data BLOB, PRIMARY KEY (log, id));
    CREATE TABLE IF NOT EXISTS versions (shard INTEGER, token BLOB, saved_at REAL, data BLOB);
    CREATE INDEX IF NOT EXISTS versions_by_shard ON versions (shard);
    PRAGMA user_version = {FORMAT_VERSION};
"""


class DamagedStore(Interruption):
    """The next session rebuilds the waiting records from their topics, if those still have them."""


def checked(data: bytes) -> bytes:
    """SQLite notices damage to its own structure, but not to a value."""
    return data + crc32c(data).to_bytes(4, "little")


class Remains:
    """What SQLite keeps of rows that were erased.

    Its `secure_delete` is not enough: a row that once moved to another page can leave a copy behind.
    """

    def __init__(self) -> None:
        self.in_pages = False
        self.in_log = True  # as far as a new process knows

    def remove(self, run: Callable[[str], list[Any]]) -> None:
        """Between two transactions. While `export` reads, `in_log` stays true."""
        if self.in_pages:
            run("VACUUM")
            self.in_pages, self.in_log = False, True
        if self.in_log:
            [(patience,)] = run("PRAGMA busy_timeout")
            run("PRAGMA busy_timeout = 0")
            self.in_log = bool(run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0])
            run(f"PRAGMA busy_timeout = {patience}")


class Database:
    """A transaction is always open, which saves taking a lock for each read. With no path it is temporary."""

    def __init__(self, path: Path | None, cache_bytes: int, read_only: bool = False) -> None:
        self.path = path
        self.remains = Remains()
        self._cache_bytes = cache_bytes
        self._read_only = read_only
        self._connection: sqlite3.Connection | None = None

    def _connect(self) -> sqlite3.Connection:
        name = f"{self.path.absolute().as_uri()}?mode={'rw' if self._read_only else 'rwc'}" if self.path else ""
        return sqlite3.connect(
            name, uri=True, isolation_level=None, cached_statements=1024, check_same_thread=False
        )

    def _open(self) -> sqlite3.Connection:
        connection = self._connection = self._connect()
        if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            self.close()
            raise ConsumerError(f"{self.path} is from a newer release")
        connection.execute(f"PRAGMA cache_size = -{self._cache_bytes // 1024}")
        if not self._read_only:
            # The write-ahead log lets `export` read while the daemon writes.
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4000;"
                f"PRAGMA journal_size_limit = {32 << 20}; {_SCHEMA}"
            )
        connection.execute("BEGIN")
        return connection

    def run(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return (self._connection or self._open()).execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            (self._connection or self._open()).executemany(statement, rows)
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def commit(self, sync: bool) -> None:
        """With `sync`, all so far survives a power cut."""
        self.run("COMMIT")
        if sync:
            # A commit that writes something in this mode syncs the log, with all earlier commits.
            self.run("PRAGMA synchronous = FULL")
            self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
            self.run("PRAGMA synchronous = NORMAL")
        self.run("BEGIN")

    def purge(self) -> bool:
        """Commit, and leave no byte of what was erased. Returns whether that could be finished."""
        if self.remains.in_pages or self.remains.in_log:
            self.run("COMMIT")
            self.remains.remove(self.run)
            self.run("BEGIN")
        return not self.remains.in_log

    def remove_damaged(self) -> None:
        for file in self.path.parent.glob("damaged-*.sqlite*") if self.path else ():
            file.unlink()

    def verified(self, rows: list[Any]) -> bytes:
        """What `checked` gave, from the one row that a query must find. Its last four bytes are the checksum."""
        data = rows[0][0] if rows else None
        if type(data) is not bytes or crc32c(data) != _RESIDUE:
            raise self.damage("a block is missing, or fails its checksum")
        return data

    def _failure(self, error: sqlite3.Error) -> ConsumerError:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return self.damage(str(error))
        self.close()
        return ConsumerError(f"cannot keep waiting records in {self.path or 'a temporary file'}: {error}")

    def damage(self, detail: str) -> ConsumerError:
        """The file is set aside until a tenant is forgotten: it may be all that is left of those events."""
        self.close()
        problem = f"the waiting records in {self.path or 'a temporary file'} are damaged ({detail})"
        if self.path is None or self._read_only:
            return ConsumerError(problem)
        aside = self.path.with_name(f"damaged-{secrets.token_hex(4)}.sqlite")
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(FileNotFoundError):
                os.replace(f"{self.path}{suffix}", f"{aside}{suffix}")
        return DamagedStore(f"{problem}, so the file is now {aside.name}, and they will be rebuilt")

    def close(self) -> None:
        """What was not committed is dropped. It opens again when it is next used."""
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()
