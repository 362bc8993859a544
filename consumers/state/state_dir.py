"""The shard store of a single process: numbered checkpoint files in a folder."""

import contextlib
import logging
import math
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from streamnb import SnapshotError
from streamnb._hosting import NewerFormat, Pieces, write_atomically

from ..engine.erasures import ErasureMark
from ..errors import ConsumerError
from ..options import instant, iso_time
from .shard import Shard, peek_stamp
from .thinning import to_keep

log = logging.getLogger("streamnb")


def saved_at(file: Path) -> float:
    """In whole milliseconds, so that a time that was printed finds its checkpoint. Format 1 has only the file's."""
    with file.open("rb") as stream:
        return instant(iso_time(peek_stamp(stream).saved_at or os.fstat(stream.fileno()).st_mtime), file.name)


def _without_erased(files: list[Path]) -> list[Path]:
    """Delete those that hold a tenant which was forgotten longer ago than --keep. Returns the others."""

    def erasures(file: Path) -> ErasureMark:
        with file.open("rb") as stream:
            return peek_stamp(stream).join.erasures

    expired = erasures(files[-1]).expired
    while expired and erasures(files[0]).count < expired:
        files.pop(0).unlink()
    return files


class StateDir:
    """Keeps the last two good checkpoints, and older ones for `keep` seconds, thinned with age."""

    def __init__(self, path: str | os.PathLike[str], keep: float = 0.0) -> None:
        self.path = Path(path)
        self._keep = keep
        self._damaged: set[Path] = set()
        self._times: dict[Path, float] = {}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(0o700, parents=True, exist_ok=True)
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

    def files(self) -> list[Path]:
        """The oldest first."""
        return sorted(self.path.glob(f"checkpoint-{'[0-9]' * 12}.shard"))

    def load(self, at: float = math.inf) -> Shard | None:
        """The last checkpoint that is whole and was saved by then; None only if none was saved by then."""
        files, damaged = self.files(), set()
        for file in reversed(files):
            try:
                if at < math.inf and saved_at(file) > at:
                    continue
                shard = Shard.from_bytes(file.read_bytes())
            except FileNotFoundError:
                if self.files() != files:  # a running daemon replaced it
                    return self.load(at)
                raise
            except NewerFormat as error:
                raise ConsumerError(f"{file}: {error}") from None
            except SnapshotError as error:
                log.warning("%s is damaged, so the checkpoint before it is tried: %s", file, error)
                damaged.add(file)
            else:
                self._damaged = damaged
                return shard
        if damaged and at < math.inf:
            raise ConsumerError(f"every checkpoint that {self.path} has from then or earlier is damaged")
        if damaged:
            raise ConsumerError(
                f"every checkpoint in {self.path} is damaged; remove them, and --load a backup or give --start-at"
            )
        return None

    def save(self, number: int, data: bytes | Pieces) -> float:
        older = self.files()
        generation = int(older[-1].stem.partition("-")[2]) + 1 if older else 1
        file = self.path / f"checkpoint-{generation:012d}.shard"
        try:
            # Readable by whoever may read the directory, such as a replica's user.
            write_atomically(file, data, 0o600 | self.path.stat().st_mode & 0o044)
            self._thin(_without_erased([*older, file]))
        except OSError as error:
            raise ConsumerError(f"cannot save a checkpoint in {self.path}: {error.strerror}") from None
        return min(self._times.values())

    def _thin(self, files: list[Path]) -> None:
        good = {file: self._times.get(file) or saved_at(file) for file in files if file not in self._damaged}
        kept = to_keep(list(good.values()), self._keep)
        self._times = {file: time for i, (file, time) in enumerate(good.items()) if i in kept}
        for file in files:
            if file not in self._times:
                file.unlink(missing_ok=True)
