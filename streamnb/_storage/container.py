"""A struct as a line of JSON, followed by its `bytes` members, raw and in order.

Each of those stands in the line as `{"$bytes": length}`. No step holds the GIL for longer than the line takes,
so another thread can go on answering while a large model is packed.
"""

import contextlib
import io
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from .._core.state import require
from .._errors import SnapshotError
from .pieces import Pieces

T = TypeVar("T")

_RAW = "$bytes"
_SLICE = 1 << 20


def to_json(value: Any) -> bytes:
    """msgspec's `encode` crashes if memory runs out while its output grows, and `encode_into` does not."""
    output = bytearray()
    msgspec.json.Encoder().encode_into(value, output)
    return bytes(output)


def to_payload(value: Any, enc_hook: Callable[[Any], Any] | None = None) -> bytes:
    return bytes(to_pieces(value, enc_hook))


def to_pieces(value: Any, enc_hook: Callable[[Any], Any] | None = None) -> Pieces:
    """`enc_hook` is msgspec's. It may return bytes."""
    parts: list[bytes] = []

    def hoisted(node: Any) -> Any:
        if isinstance(node, dict):
            # A user's key must not pass for ours.
            return {f"${key}" if key[:1] == "$" else key: hoisted(item) for key, item in node.items()}
        if isinstance(node, list | tuple):
            return [hoisted(item) for item in node]
        if isinstance(node, bytes):
            parts.append(node)
        elif isinstance(node, Pieces):
            parts.extend(node)
        elif isinstance(node, memoryview):
            # `join` lets other threads run only if all that it joins is bytes.
            parts.extend(bytes(node[start : start + _SLICE]) for start in range(0, len(node), _SLICE))
        else:
            return node
        return {_RAW: len(node)}

    header = hoisted(
        msgspec.to_builtins(value, builtin_types=(bytes, memoryview, Pieces), str_keys=True, enc_hook=enc_hook)
    )
    payload = Pieces([to_json(header), b"\n", *parts])
    parts.clear()  # or `hoisted` would keep them until a collection, which frees them all in one long pause
    return payload


def from_payload(payload: bytes, kind: type[T], dec_hook: Callable[[type, Any], Any] | None = None) -> T:
    """Raises `SnapshotError` unless the payload is exactly one value of that type."""
    source = io.BytesIO(payload)

    def filled(node: Any) -> Any:
        if isinstance(node, list):
            return [filled(item) for item in node]
        if not isinstance(node, dict):
            return node
        if _RAW not in node:
            return {key.removeprefix("$"): filled(item) for key, item in node.items()}
        size = node[_RAW]
        require(type(size) is int and 0 <= size <= len(payload) - source.tell(), "an array has the wrong length")
        return source.read(size)

    with distrusted():
        value = filled(msgspec.json.decode(source.readline()))
        require(source.tell() == len(payload), "bytes are left over")
        return msgspec.convert(value, kind, builtin_types=(bytes,), str_keys=True, dec_hook=dec_hook)


@contextlib.contextmanager
def distrusted() -> Iterator[None]:
    """A valid checksum does not make the contents right."""
    try:
        yield
    except SnapshotError:
        raise
    except (ValueError, TypeError, ArithmeticError, RecursionError, msgspec.MsgspecError) as error:
        raise SnapshotError(f"the snapshot is inconsistent: {error}") from None
