"""The frame around saved data: what it is, its format version, its length and its checksum."""

import contextlib
import hashlib
import os
import secrets
import struct
from collections.abc import Iterable
from pathlib import Path

from .._errors import SnapshotError
from .pieces import Pieces

_HEADER = struct.Struct("<8sIQ")
_DIGEST_SIZE = hashlib.sha256().digest_size


class NewerFormat(SnapshotError):
    """Not damage: a later release can read it, so nothing may fall back from it or overwrite it."""


def seal(magic: bytes, version: int, payload: bytes) -> bytes:
    return bytes(seal_pieces(magic, version, Pieces([payload])))


def seal_pieces(magic: bytes, version: int, payload: Pieces) -> Pieces:
    parts, digest = [_HEADER.pack(magic, version, len(payload)), *payload], hashlib.sha256()
    for part in parts:
        digest.update(part)
    return Pieces([*parts, digest.digest()])


def unseal(magic: bytes, newest_version: int, data: bytes, what: str) -> bytes:
    if not magic.startswith(data[: len(magic)]):
        raise SnapshotError(f"this is not a streamnb {what}")
    if len(data) < _HEADER.size:
        raise SnapshotError(f"the {what} is truncated: it has only {len(data)} bytes")
    _, version, length = _HEADER.unpack_from(data)
    end = _HEADER.size + length
    if len(data) < end + _DIGEST_SIZE:
        raise SnapshotError(f"the {what} is truncated: it has {len(data)} of {end + _DIGEST_SIZE} bytes")
    intact = hashlib.sha256(memoryview(data)[:end]).digest() == data[end:]
    if version > newest_version:
        newer = f"has the newer format version {version}; this release reads up to {newest_version}"
        raise (
            NewerFormat(f"the {what} {newer}") if intact else SnapshotError(f"the {what} is altered, or {newer}")
        )
    if not intact or version < 1:
        raise SnapshotError(f"the {what} was altered: its checksum does not match")
    return data[_HEADER.size : end]


def version_of(data: bytes) -> int:
    """The format version of data that `unseal` has accepted."""
    version: int = _HEADER.unpack_from(data)[1]
    return version


def write_atomically(path: Path, data: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """After any failure or crash the file is whole: the old contents or the new. `mode` is that of a new file."""
    parts = [data] if isinstance(data, bytes) else data
    if path.exists() and not path.is_file():
        # A pipe or a device is written into. Replacing it would leave its reader with nothing.
        with open(path, "wb") as file:
            file.writelines(parts)
        return
    path = Path(os.path.realpath(path))
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with contextlib.suppress(FileNotFoundError):
                partial.chmod(path.stat().st_mode)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
