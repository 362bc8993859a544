# cython: boundscheck=True, wraparound=True
"""The tables on RocksDB, which checks every block that it reads, and writes little for keys in random order."""

import contextlib
import errno
import logging
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import rocksdict

from ...errors import ConsumerError
from .tables import NAME_BYTES, NAMES, TABLES, DamagedStore

log = logging.getLogger("streamnb")

_LEAST_MEMORY = 8 << 20
# Failures that say nothing against what is stored.
_OF_THE_MACHINE = [
    os.strerror(code)
    for code in (
        errno.ENOSPC,
        errno.EFBIG,
        errno.EDQUOT,
        errno.EMFILE,
        errno.ENFILE,
        errno.EACCES,
        errno.EROFS,
        errno.EIO,
    )
]


def _options(table: str, memory: int, cache: Any) -> Any:
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    options.create_missing_column_families(True)
    # Up to two buffers for each of three tables. The rest is for the caches and the files' indexes.
    options.set_write_buffer_size(memory // 16)
    options.set_max_total_wal_size(memory // 2)  # what a restart after a kill has to read
    options.set_max_open_files(256)
    options.set_keep_log_file_num(2)
    options.set_max_log_file_size(1 << 20)
    blocks = rocksdict.BlockBasedOptions()
    blocks.set_block_cache(cache)
    if table == NAMES:
        options.set_compression_type(rocksdict.DBCompressionType.none())
        options.set_prefix_extractor(rocksdict.SliceTransform.create_fixed_prefix(NAME_BYTES))
        options.set_memtable_prefix_bloom_ratio(0.05)
        blocks.set_bloom_filter(8, False)
    else:
        options.set_compression_type(rocksdict.DBCompressionType.lz4())
    options.set_block_based_table_factory(blocks)
    return options


class RocksTables:
    def __init__(self, folder: Path, memory: int) -> None:
        self._folder = folder
        self._memory = max(memory, _LEAST_MEMORY)
        self._db: Any = None
        self._tables: dict[str, Any] = {}
        self._handles: dict[str, Any] = {}
        self._cursors: dict[str, Any] = {}  # each sees the tables as they were when it was made
        try:
            self._open()
        except Exception as error:
            if not isinstance(failure := self._failure(error), DamagedStore):
                raise failure from None
            log.warning("%s", failure)
            self.clear()

    def _open(self) -> None:
        cache = rocksdict.Cache(self._memory // 8)
        families = {table: _options(table, self._memory, cache) for table in TABLES}
        self._db = rocksdict.Rdict(str(self._folder), _options("", self._memory, cache), families)
        self._tables = {table: self._db.get_column_family(table) for table in TABLES}
        self._handles = {table: self._db.get_column_family_handle(table) for table in TABLES}

    def _failure(self, error: Exception) -> ConsumerError:
        """The binding raises plain exceptions, so only their text tells a full disk from damage."""
        for cause in _OF_THE_MACHINE:
            if cause in str(error):
                return ConsumerError(f"cannot keep waiting records in {self._folder}: {cause}")
        self._remove()
        return DamagedStore(f"the waiting records in {self._folder} are damaged, and will be rebuilt: {error}")

    def write(
        self, puts: Mapping[str, Iterable[tuple[bytes, bytes]]], deletes: Mapping[str, Iterable[bytes]]
    ) -> None:
        self._cursors.clear()
        batch = rocksdict.WriteBatch(raw_mode=True)
        for table, keys in deletes.items():
            batch.set_default_column_family(self._handles[table])
            for key in keys:
                batch.delete(key)
        for table, pairs in puts.items():
            batch.set_default_column_family(self._handles[table])
            for key, value in pairs:
                batch.put(key, value)
        try:
            self._db.write(batch)
        except Exception as error:
            del batch  # it holds the database open
            raise self._failure(error) from None

    def get(self, table: str, key: bytes) -> bytes | None:
        try:
            value: bytes | None = self._tables[table].get(key)
        except Exception as error:
            raise self._failure(error) from None
        return value

    def keys(self, table: str, low: bytes, high: bytes, limit: int, backwards: bool = False) -> list[bytes]:
        cursor = self._cursor(table, table == NAMES and len(low) > NAME_BYTES and high.startswith(low[:NAME_BYTES]))
        found: list[bytes] = []
        try:
            cursor.seek_for_prev(high) if backwards else cursor.seek(low)
            while (key := cursor.key()) is not None:
                if low <= key < high:
                    found.append(key)
                    if len(found) == limit:
                        break
                elif not (backwards and key == high):
                    break
                cursor.prev() if backwards else cursor.next()
            else:
                cursor.status()
        except Exception as error:
            del cursor  # it holds the database open
            raise self._failure(error) from None
        return found

    def entries(self, name: bytes, limit: int) -> list[bytes]:
        cursor = self._cursors.get("one name") or self._cursor(NAMES, True)
        found: list[bytes] = []
        try:
            cursor.seek(name)
            while len(found) < limit and (key := cursor.key()) is not None:
                found.append(key[NAME_BYTES:])
                cursor.next()
            cursor.status()
        except Exception as error:
            del cursor
            raise self._failure(error) from None
        return found

    def _cursor(self, table: str, within_one_name: bool) -> Any:
        """Within one name it skips the files that a Bloom filter rules out."""
        purpose = "one name" if within_one_name else table
        if purpose not in self._cursors:
            options = rocksdict.ReadOptions()
            options.set_prefix_same_as_start(within_one_name)
            options.set_total_order_seek(not within_one_name)
            self._cursors[purpose] = self._tables[table].iter(options)
        return self._cursors[purpose]

    def clear(self) -> None:
        self._remove()
        try:
            self._open()
        except Exception as error:
            raise ConsumerError(f"cannot keep waiting records in {self._folder}: {error}") from None

    def _remove(self) -> None:
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def close(self) -> None:
        self._cursors, self._tables, self._handles = {}, {}, {}
        db, self._db = self._db, None
        if db is not None:
            # What could not be written is found missing at the next start.
            with contextlib.suppress(Exception):
                db.close()
