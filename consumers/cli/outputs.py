"""The files that a command writes. None may replace what it reads, or what another command has saved meanwhile."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Self

from streamnb._hosting import Model

from ..errors import ConsumerError, UsageError
from ..state.shard import MAGIC as BACKUP_MAGIC

Input = str | os.PathLike[str] | None


def check_outputs(outputs: dict[str, Path | None], inputs: Iterable[Input], updated: Iterable[Input] = ()) -> None:
    """Before the work, not after it. --save may replace a model among `updated`, since it keeps all of that."""
    read = {_identity(0 if path == "-" else path): path for path in inputs if path}
    models = {_identity(path): path for path in updated if path}
    if (printed_to := _identity(1)) and printed_to in read:
        raise UsageError(f"standard output is the input {read[printed_to]}; send it to another file")
    flags: dict[str, str] = {}
    for flag, path in outputs.items():
        if path is None:
            continue
        is_special = os.path.exists(path) and not path.is_file()  # written into, not replaced
        if os.path.isdir(path) or not (is_special or (path.parent.is_dir() and os.access(path.parent, os.W_OK))):
            raise UsageError(f"cannot write {flag} {path}: it must be a file in a writable folder")
        if not is_special and (other := flags.setdefault(os.path.realpath(path), flag)) != flag:
            raise UsageError(f"{other} and {flag} must differ")
        file = _identity(path)
        if file and (file in read or (file in models and (flag != "--save" or _is_backup(path)))):
            raise UsageError(f"{flag} {path} would replace an input of this command; name another file")
        with contextlib.suppress(OSError):
            if path.is_fifo() and os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno())):
                sys.stdout = sys.stderr  # or the report would end up in the model


def _identity(file: Input | int) -> tuple[int, int] | None:
    """The same by every path to a file. None unless it is a regular one."""
    with contextlib.suppress(OSError):
        if file is not None and stat.S_ISREG((status := os.stat(file)).st_mode):
            return status.st_dev, status.st_ino
    return None


def _is_backup(path: Path) -> bool:
    """A model in its place would lack its offsets."""
    with open(path, "rb") as file:
        return file.read(len(BACKUP_MAGIC)) == BACKUP_MAGIC


class ModelDestination:
    """Holds the file of --save from before any model is loaded, so that no command saves over another's work."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._held: BinaryIO | None = None

    def __enter__(self) -> Self:
        if self._path and sys.platform != "win32" and _identity(self._path) and os.access(self._path, os.R_OK):
            import fcntl

            self._held = open(self._path, "rb")
            try:
                fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._held.close()
                raise ConsumerError(
                    f"another command is about to save {self._path}; run this one after it"
                ) from None
            except OSError:
                pass  # a file system with no such locks leaves it to the check in `save`
        return self

    def __exit__(self, *error: object) -> None:
        if self._held:
            self._held.close()

    def save(self, model: Model) -> None:
        if self._path is None:
            return
        # Saving puts a new file in the old one's place. `Model.save` in a program does so without the lock.
        if self._held and _identity(self._path) not in (None, _identity(self._held.fileno())):
            raise ConsumerError(f"{self._path} was replaced while this command ran, so nothing was saved")
        model.save(self._path)
