"""The encoding of what scores and rules save with a checkpoint."""

import zlib
from collections.abc import Mapping
from typing import Any

import msgspec


def pack(value: Any) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value), 1)


def unpack(data: bytes) -> Any:
    """The checkpoint's own checksum has vouched for the data."""
    return msgspec.msgpack.decode(zlib.decompress(data))


def joined(of_shards: list[dict[str, bytes]]) -> dict[str, bytes]:
    """For a shard that is made of several. The first one's sections keep their names; `each_of` finds them all."""
    return {f"{name}+{i}" if i else name: data for i, own in enumerate(of_shards) for name, data in own.items()}


def each_of(name: str, sections: Mapping[str, bytes]) -> list[Any]:
    return [unpack(data) for key, data in sections.items() if key.partition("+")[0] == name]


def updated(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, bytes]:
    """A new section replaces all that were joined under its name."""
    return {key: data for key, data in old.items() if key.partition("+")[0] not in new} | dict(new)
