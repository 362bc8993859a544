"""A backup is one checkpoint, with the whole model and every offset. One of workers also holds each shard."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from streamnb import SnapshotError, from_bytes
from streamnb._hosting import Model, merged

from ..errors import ConsumerError, UsageError
from ..kafka.ports import re_created
from .shard import MAGIC, Shard

_PART = "shard/"


def summed(shards: Mapping[int, Shard]) -> Shard:
    """Without offsets. The latest owner's shard comes last: during a restart, its settings are the current ones."""
    *_, latest = shards.values()
    model = merged([shards[number].model for number in sorted(shards)], latest.model)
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


class Backup:
    """Each call gives a new copy, since a daemon may go back to it until its first checkpoint."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.digest = hashlib.sha256(data).hexdigest()
        self._data = data

    def whole(self) -> Shard:
        whole = Shard.from_bytes(self._data)
        parts = self.parts()
        if parts:
            whole.sections = parts[min(parts)].sections
        return whole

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
        data = path.read_bytes()
        if data.startswith(MAGIC):
            return Shard.from_bytes(data).model, Backup(path, data)
        return from_bytes(data), None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except SnapshotError as error:
        raise SnapshotError(f"{path}: {error}") from None
