"""The folder that a process keeps its tables in."""

import contextlib
import getpass
import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

import filelock

from ...errors import ConsumerError, UsageError
from .tables import Tables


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
        from .rocks import RocksTables  # only a daemon with late labels loads RocksDB

        return RocksTables(self._place / f"shard-{shard}", memory)

    def keep_only(self, shards: Collection[int]) -> None:
        for folder in self._place.glob("shard-*"):
            if folder.name not in [f"shard-{number}" for number in shards]:
                shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        if self._temporary:
            shutil.rmtree(self._place, ignore_errors=True)
        self._lock.release()
