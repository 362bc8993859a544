"""Where a process keeps its waiting records, and how those of a checkpoint are found again."""

import contextlib
import getpass
import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from ..engine.waiting.database import Database
from ..engine.waiting.store import entries_of
from ..errors import ConsumerError, UsageError
from . import migration
from .shard import Shard

_FILE = "waiting.sqlite"
_CACHE_SHARE = 16  # of the memory: the system's cache serves the blocks, and this one the way to them


def saved_waiting(shard: Shard, number: int, state_dir: Path | None) -> Iterator[Any] | None:
    """The records that were waiting at that checkpoint, from a store that another process may be writing."""
    folder = shard.join.folder or (state_dir and state_dir / "waiting-0")
    if folder is None or shard.join.version is None:
        return None
    if (path := Path(folder, _FILE)).exists():
        entries = entries_of(Database(path, 8 << 20, read_only=True), number, shard.join.version)
        if entries is not None:
            return entries
    return migration.waiting_records(state_dir, number, shard.join.version, shard.identity) if state_dir else None


class WaitingFolder:
    """Workers may share one: each locks a numbered place in it, which a restart finds again.

    Outside a state directory it is a private folder, named after the deployment, so that no crash leaves one more.
    """

    def __init__(self, state_dir: Path | None, spill_dir: Path | None, deployment: str, memory: int) -> None:
        user = os.getuid() if os.name == "posix" else getpass.getuser()
        own_name = "streamnb-" + hashlib.sha256(f"{user} {deployment}".encode()).hexdigest()[:16]
        folder = state_dir if state_dir and not spill_dir else Path(spill_dir or tempfile.gettempdir(), own_name)
        self._state_dir, self._spill_dir = state_dir, spill_dir
        try:
            for path in (folder.parent, folder):
                path.mkdir(0o700, parents=True, exist_ok=True)
            if folder != state_dir and os.name == "posix" and folder.stat().st_uid != user:
                raise ConsumerError(f"{folder} belongs to another user; remove it, or give another --spill-dir")
            for number in itertools.count():
                self._lock = filelock.FileLock(folder / f"waiting-{number}.lock", thread_local=False, mode=0o600)
                with contextlib.suppress(filelock.Timeout):
                    self._lock.acquire(blocking=False)
                    break
            self._place = folder / f"waiting-{number}"
            self._place.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"cannot keep waiting records in {folder}: {error.strerror}; see --spill-dir"
            ) from None
        self.database = Database(self._place / _FILE, max(memory // _CACHE_SHARE, 1 << 20))
        # What a single process's checkpoints need, to find it from their state directory.
        self.location = str(self._place.absolute()) if state_dir and spill_dir else None

    def elsewhere(self, shard: Shard, number: int) -> Iterator[Any] | None:
        """The shard's waiting records, if this folder lacks them: in a backup, or where it ran before."""
        if shard.carried is not None:
            return shard.carried()
        found = saved_waiting(shard, number, self._state_dir)
        if found is None and self._spill_dir and shard.join.version:
            return migration.waiting_records(self._spill_dir, number, shard.join.version, shard.identity)
        return found

    def remove_migrated(self, number: int) -> None:
        """The store of an earlier release that `elsewhere` read, now that this one has its records."""
        if self._state_dir:
            for path in migration.stores_in(self._state_dir, number):
                shutil.rmtree(path, ignore_errors=True)

    def remove_former(self, shard: Shard) -> None:
        """The store from before --spill-dir was changed, where no forgetting would reach a tenant."""
        if self._state_dir:
            former = Path(shard.join.folder or self._state_dir / "waiting-0")
            if former.resolve() != self._place.resolve():
                shutil.rmtree(former, ignore_errors=True)

    def close(self) -> None:
        self.database.close()
        if not (self._state_dir or self._spill_dir):
            shutil.rmtree(self._place, ignore_errors=True)
        self._lock.release()
