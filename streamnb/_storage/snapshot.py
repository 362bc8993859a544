"""A model as bytes. The format is in docs/file-format.md."""

from typing import Any

from .._core.settings import RULES_VERSION
from . import migration
from .container import from_payload, to_payload
from .contents import Snapshot
from .envelope import NewerFormat, seal, unseal, version_of
from .keys import KeyCodec

MAGIC = b"STREAMNB"
FORMAT_VERSION = 3


def encode(snapshot: Snapshot, foreign: list[Any] | None = None) -> bytes:
    return seal(MAGIC, FORMAT_VERSION, to_payload(snapshot, KeyCodec(foreign).to_bytes))


def decode(data: bytes, foreign: list[Any] | None = None) -> Snapshot:
    data, codec = bytes(memoryview(data)), KeyCodec(foreign)
    payload = unseal(MAGIC, FORMAT_VERSION, data, "model file")
    if version_of(data) < FORMAT_VERSION:
        snapshot = migration.upgraded(payload, codec)
    else:
        snapshot = from_payload(payload, Snapshot, lambda _, keys: codec.from_bytes(keys))
    if (rules := snapshot.recipe.newest_rules_version()) > RULES_VERSION:
        raise NewerFormat(f"the model reads values by the newer rules of version {rules}")
    return snapshot
