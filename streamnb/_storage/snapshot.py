"""A model as bytes. The format is in docs/file-format.md."""

from typing import Any

from .._core.settings import RULES_VERSION
from .._core.state import Roster
from . import migration
from .container import from_payload, to_pieces
from .contents import Snapshot
from .envelope import NewerFormat, seal_pieces, unseal, version_of
from .keys import KeyCodec
from .pieces import Pieces
from .roster import from_pages, to_pages

MAGIC = b"STREAMNB"
FORMAT_VERSION = 3


def encode(snapshot: Snapshot, foreign: list[Any] | None = None) -> bytes:
    return bytes(encode_pieces(snapshot, foreign))


def encode_pieces(snapshot: Snapshot, foreign: list[Any] | None = None) -> Pieces:
    codec = KeyCodec(foreign)

    def packed(value: Any) -> Any:
        return to_pages(value, codec) if isinstance(value, Roster) else codec.to_bytes(value)

    return seal_pieces(MAGIC, FORMAT_VERSION, to_pieces(snapshot, packed))


def decode(data: bytes, foreign: list[Any] | None = None) -> Snapshot:
    data, codec = bytes(memoryview(data)), KeyCodec(foreign)

    def unpacked(kind: type, value: Any) -> Any:
        return from_pages(value, codec) if kind is Roster else codec.from_bytes(value)

    payload = unseal(MAGIC, FORMAT_VERSION, data, "model file")
    if version_of(data) < FORMAT_VERSION:
        snapshot = migration.upgraded(payload, codec)
    else:
        snapshot = from_payload(payload, Snapshot, unpacked)
    if (rules := snapshot.recipe.newest_rules_version()) > RULES_VERSION:
        raise NewerFormat(f"the model reads values by the newer rules of version {rules}")
    return snapshot
