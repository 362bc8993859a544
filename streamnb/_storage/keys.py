"""Users' hashable values (labels, field names, tokens, arguments) to JSON and back, keeping their types."""

import datetime
import decimal
import math
import uuid
from collections.abc import Callable
from typing import Any

import msgspec

from .._core.state import Keys
from .._core.values import native
from .._errors import SnapshotError, quote
from .container import to_json

_SLICE = 1 << 14  # keys that are encoded at once, before another thread may run
# Each becomes {name: text}.
_TAGGED: dict[type, tuple[str, Callable[[Any], str], Callable[[str], Any]]] = {
    str: ("utf16", lambda text: text.encode("utf-16-le", "surrogatepass").hex(), lambda text: _utf16(text)),
    int: ("int", hex, lambda text: int(text, 16)),
    float: ("float", repr, float),
    bytes: ("bytes", bytes.hex, bytes.fromhex),
    decimal.Decimal: ("decimal", str, decimal.Decimal),
    uuid.UUID: ("uuid", str, uuid.UUID),
    datetime.date: ("date", datetime.date.isoformat, datetime.date.fromisoformat),
    datetime.datetime: ("datetime", datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    datetime.timedelta: (
        "microseconds",
        lambda span: str(span // datetime.timedelta(microseconds=1)),
        lambda text: datetime.timedelta(microseconds=int(text)),
    ),
}
_PARSERS = {name: parse for name, _, parse in _TAGGED.values()}


def _utf16(text: str) -> str:
    return bytes.fromhex(text).decode("utf-16-le", "surrogatepass")


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


class KeyCodec:
    """With a list of `foreign` objects, values of other types go there: pickle carries them, files cannot."""

    def __init__(self, foreign: list[Any] | None = None) -> None:
        self.foreign = foreign

    def to_bytes(self, keys: Keys) -> bytes:
        """A JSON array."""
        slices = (keys.items[start : start + _SLICE] for start in range(0, len(keys.items), _SLICE))
        return b"".join([b"[", b",".join([to_json(self.encode_all(part))[1:-1] for part in slices]), b"]"])

    def from_bytes(self, data: Any) -> Keys:
        if not isinstance(data, bytes):
            raise ValueError("expected the bytes of a list of keys")
        return Keys(self.decode_all(msgspec.json.decode(data)))

    def encode_all(self, keys: list[Any]) -> list[Any]:
        if set(map(type, keys)) <= {str} and _is_unicode("".join(keys)):
            return keys
        return [self.encode(key) for key in keys]

    def decode_all(self, data: Any) -> list[Any]:
        if not isinstance(data, list):
            raise ValueError("expected a list of keys")
        return [key if type(key) is str else self.decode(key) for key in data]

    def encode(self, key: Any) -> Any:
        key = native(key)
        kind = type(key)
        if (
            key is None
            or kind is bool
            or (kind is str and _is_unicode(key))
            or (kind is int and abs(key) < 2**63)
            or (kind is float and math.isfinite(key))
        ):
            return key
        if kind is tuple:
            return [self.encode(part) for part in key]
        if kind is frozenset:
            return {"frozenset": sorted((self.encode(part) for part in key), key=repr)}
        if kind in _TAGGED:
            name, write, _ = _TAGGED[kind]
            return {name: write(key)}
        if self.foreign is None:
            raise SnapshotError(f"cannot save {quote(key)}: a model file cannot hold a {kind.__name__}; use pickle")
        self.foreign.append(key)
        return {"foreign": len(self.foreign) - 1}

    def decode(self, data: Any) -> Any:
        if isinstance(data, list):
            return tuple(self.decode_all(data))
        if not isinstance(data, dict):
            return data
        ((name, value),) = data.items()
        if name == "frozenset":
            return frozenset(self.decode_all(value))
        if name == "foreign" and self.foreign is not None:
            return self.foreign[value]
        if name not in _PARSERS or not isinstance(value, str):
            raise ValueError(f"a key has the unknown type {quote(name)}")
        return _PARSERS[name](value)
