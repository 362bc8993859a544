"""The ordered tables that hold waiting records, and the folders that they lie in."""

import contextlib
import getpass
import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Protocol

import filelock

from ...errors import ConsumerError, Interruption, UsageError

ROWS, NAMES, JOURNAL = TABLES = "rows", "names", "journal"
NAME_BYTES = 12  # each key of `NAMES` begins with a name of this length


class DamagedStore(Interruption):
    """The tables were emptied, so the next session rebuilds them."""


class Tables(Protocol):
    def write(
        self, puts: Mapping[str, Iterable[tuple[bytes, bytes]]], deletes: Mapping[str, Iterable[bytes]]
    ) -> None:
        """All or nothing, also if the process is killed. Deletes come first."""

    def get(self, table: str, key: bytes) -> bytes | None: ...

    def keys(self, table: str, low: bytes, high: bytes, limit: int, backwards: bool = False) -> list[bytes]:
        """From `low`, and below `high`. A limit of 0 is none."""

    def entries(self, name: bytes, limit: int) -> list[bytes]:
        """What follows the name in its first few keys of `NAMES`."""

    def clear(self) -> None: ...

    def close(self) -> None: ...


class Spill(Protocol):
    """One process's tables, by shard."""

    def open(self, shard: int, memory: int) -> Tables: ...

    def keep_only(self, shards: Collection[int]) -> None: ...

    def close(self) -> None: ...


class SpillDir:
    """Processes may share a folder: each locks a numbered place in it, which a restart finds again."""

    def __init__(self, folder: Path, temporary: bool = False) -> None:
        self._temporary = temporary
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            for number in itertools.count():
                self._lock = filelock.FileLock(folder / f"waiting-{number}.lock", thread_local=False)
                with contextlib.suppress(filelock.Timeout):
                    self._lock.acquire(blocking=False)
                    break
            self._place = folder / f"waiting-{number}"
            self._place.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"cannot keep waiting records in {folder}: {error.strerror}; see --spill-dir"
            ) from None
        # The records are pickled, so nobody else may have written them.
        for path in (self._place, folder) if temporary else (self._place,):
            if os.name == "posix" and path.stat().st_uid not in (0, os.getuid()):
                raise ConsumerError(f"{path} belongs to another user; remove it, or give --spill-dir")

    @classmethod
    def in_temporary_folder(cls, deployment: str) -> "SpillDir":
        """Not a random name, or each crash would leave one behind."""
        user = os.getuid() if os.name == "posix" else getpass.getuser()
        name = hashlib.sha256(f"{user} {deployment}".encode()).hexdigest()[:16]
        return cls(Path(tempfile.gettempdir(), f"streamnb-{name}"), temporary=True)

    def open(self, shard: int, memory: int) -> Tables:
        from .rocks import RocksTables

        return RocksTables(self._place / f"shard-{shard}", memory)

    def keep_only(self, shards: Collection[int]) -> None:
        for folder in self._place.glob("shard-*"):
            if folder.name not in [f"shard-{number}" for number in shards]:
                shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        if self._temporary:
            shutil.rmtree(self._place, ignore_errors=True)
        self._lock.release()
