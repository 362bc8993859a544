"""The shard store of a single process: numbered checkpoint files in a folder."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from streamnb import SnapshotError
from streamnb._hosting import NewerFormat, write_atomically

from ..errors import ConsumerError
from .shard import Shard

log = logging.getLogger("streamnb")


class StateDir:
    """Keeps the newest checkpoint and the last good one before it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._last_good: Path | None = None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / "lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise ConsumerError(f"the state directory {self.path} is locked: another process is using it") from None
        try:
            for leftover in self.path.glob(".checkpoint-*.partial"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def _files(self) -> list[Path]:
        return sorted(self.path.glob(f"checkpoint-{'[0-9]' * 12}.shard"), reverse=True)

    def load(self) -> Shard | None:
        """The newest checkpoint that is whole; None only if there has never been one."""
        files = self._files()
        for file in files:
            try:
                shard = Shard.from_bytes(file.read_bytes())
            except FileNotFoundError:
                if self._files() != files:  # a running daemon replaced it
                    return self.load()
                raise
            except NewerFormat as error:
                raise ConsumerError(f"{file}: {error}") from None
            except SnapshotError as error:
                log.warning("%s is damaged, so the checkpoint before it is tried: %s", file, error)
            else:
                self._last_good = file
                return shard
        if files:
            raise ConsumerError(f"every checkpoint in {self.path} is damaged; remove them to learn from the start")
        return None

    def save(self, number: int, data: bytes) -> None:
        older = self._files()
        generation = int(older[0].stem.partition("-")[2]) + 1 if older else 1
        file = self.path / f"checkpoint-{generation:012d}.shard"
        try:
            write_atomically(file, data)
        except OSError as error:
            raise ConsumerError(f"cannot save a checkpoint in {self.path}: {error.strerror}") from None
        for old in older:
            if old != self._last_good:
                old.unlink()
        self._last_good = file
