"""The encoding of what scores and rules save with a checkpoint."""

import zlib
from typing import Any

import msgspec


def pack(value: Any) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value), 1)


def unpack(data: bytes) -> Any:
    """The checkpoint's own checksum has vouched for the data."""
    return msgspec.msgpack.decode(zlib.decompress(data))
