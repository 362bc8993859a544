"""JSON in small pieces, between which other threads get the GIL. Joined, they are what msgspec would write."""

import base64
from collections.abc import Iterator
from typing import Any

import msgspec

from .._core.state import Keys
from .keys import KeyCodec

_BYTES = 3 << 18  # a multiple of three, so that base64 pads only the last
_KEYS = 1 << 14


def slices(value: Any, codec: KeyCodec) -> Iterator[bytes]:
    if isinstance(value, msgspec.Struct):
        tag = value.__struct_config__.tag
        members = {"type": tag} if tag else {}
        members |= {name: getattr(value, name) for name in value.__struct_fields__}
        for index, (name, member) in enumerate(members.items()):
            yield b'%c"%s":' % (b"," if index else b"{", name.encode())
            yield from slices(member, codec)
        yield b"}"
    elif isinstance(value, list) and value and isinstance(value[0], msgspec.Struct | Keys):
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from slices(item, codec)
        yield b"]"
    elif isinstance(value, Keys):
        yield b"["
        for start in range(0, len(value.items), _KEYS):
            yield (
                b"," * bool(start) + msgspec.json.encode(codec.encode_all(value.items[start : start + _KEYS]))[1:-1]
            )
        yield b"]"
    elif isinstance(value, bytes | memoryview):
        yield b'"'
        for start in range(0, len(value), _BYTES):
            yield base64.b64encode(value[start : start + _BYTES])
        yield b'"'
    else:
        yield msgspec.json.encode(value)
