"""A backup is one checkpoint, with the whole model and every offset.

One of workers also holds each shard. One of a single process is followed by its waiting records, in parts.
"""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from streamnb import SnapshotError
from streamnb._hosting import Model, merged, model_from_bytes, seal, unseal

from ..engine.waiting.entries import decode, encode, encode_entry
from ..errors import ConsumerError, UsageError
from ..kafka.ports import re_created
from ..sections import joined
from ..spellings import shared_spellings
from .shard import FORMAT_VERSION, MAGIC, Shard

_PART = "shard/"
_CARRIES = "waiting"  # this section is empty, and says that waiting records follow
_WAITING_MAGIC = b"SNBWAITS"
_ENTRIES_A_PART = 1000


def summed(shards: Mapping[int, Shard]) -> Shard:
    """Without offsets. The latest owner's shard comes last: during a restart, its settings are the current ones."""
    *_, latest = shards.values()
    models = [shards[number].model for number in sorted(shards)]
    model = merged(models, latest.model, shared_spellings(models, latest.identity.get("classes")))
    return Shard(model, latest.identity, latest.topic_ids, saved_at=latest.saved_at, renames=latest.renames)


def of_workers(shards: Mapping[int, Shard]) -> Shard:
    """Shards share no partition, so they need not be from the same moment."""
    *_, latest = shards.values()
    whole = summed(shards)
    if latest.origin:
        if missing := [number for number in latest.origin.loaded if number not in shards]:
            raise ConsumerError(f"shard {missing[0]} has yet to be started from --load; try again once it runs")
        whole.offsets = dict(latest.origin.offsets)
    for number, shard in shards.items():
        if shard.topic_ids.keys() == whole.topic_ids.keys() and _of_other_topics(shard, whole):
            raise ConsumerError(f"shard {number} has yet to move to a re-created topic; try again once it runs")
        whole.offsets |= shard.offsets
        whole.sections[f"{_PART}{number}"] = shard.to_bytes()
    return whole


def _of_other_topics(shard: Shard, other: Shard) -> bool:
    return any(re_created(topic_id, other.topic_ids[name]) for name, topic_id in shard.topic_ids.items())


def parts_of(shard: Shard, waiting: Iterator[Any] | None) -> Iterator[bytes]:
    """The file's bytes. The waiting records may be larger than memory, and an empty part shows where they end."""
    shard.join.folder = None
    if waiting is not None:
        shard.sections[_CARRIES] = b""
    yield shard.to_bytes()
    while waiting is not None:
        entries = [encode_entry(entry) for entry in itertools.islice(waiting, _ENTRIES_A_PART)]
        yield seal(_WAITING_MAGIC, FORMAT_VERSION, encode(list(map(msgspec.Raw, entries))))
        waiting = waiting if entries else None


def read_sealed(file: BinaryIO) -> bytes:
    """Up to the end of the envelope that begins here."""
    parts = [file.read(20)]
    left = int.from_bytes(parts[0][12:], "little") + 32
    while left and (part := file.read(min(left, 1 << 26))):
        parts.append(part)
        left -= len(part)
    return b"".join(parts)


class Backup:
    """Each call gives a new copy, since a daemon may go back to it until its first checkpoint."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.digest = hashlib.sha256(data).hexdigest()
        self._data = data

    def whole(self) -> Shard:
        whole = Shard.from_bytes(self._data)
        if parts := self.parts():
            whole.sections = joined([p.sections for p in sorted(parts.values(), key=lambda p: -(p.saved_at or 0))])
        if whole.sections.pop(_CARRIES, None) is not None:
            whole.carried = self._waiting
        return whole

    def _waiting(self) -> Iterator[Any]:
        try:
            with self.path.open("rb") as file:
                if read_sealed(file) != self._data:
                    raise SnapshotError("it has been replaced")
                while True:
                    part = unseal(_WAITING_MAGIC, FORMAT_VERSION, read_sealed(file), "list of waiting records")
                    if not (entries := msgspec.msgpack.decode(part, type=list[msgspec.Raw])):
                        return
                    yield from map(decode, entries)
        except (SnapshotError, msgspec.MsgspecError) as error:
            raise SnapshotError(f"{self.path}: {error}") from None

    def parts(self) -> dict[int, Shard]:
        """Empty unless it is of workers."""
        sections = Shard.from_bytes(self._data).sections
        return {
            int(name.removeprefix(_PART)): Shard.from_bytes(data)
            for name, data in sections.items()
            if name.startswith(_PART)
        }


def read_model_or_backup(path: Path) -> tuple[Model, Backup | None]:
    try:
        with path.open("rb") as file:
            data = read_sealed(file) if file.peek(len(MAGIC)).startswith(MAGIC) else file.read()
        if data.startswith(MAGIC):
            return Shard.from_bytes(data).model, Backup(path, data)
        return model_from_bytes(data), None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except SnapshotError as error:
        raise SnapshotError(f"{path}: {error}") from None
