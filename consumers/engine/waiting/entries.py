# cython: boundscheck=True, wraparound=True
"""What is stored of an event or a label: tagged structs, as MessagePack. New fields go last, with a default."""

import datetime
import decimal
import uuid
from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any

import cython
import msgspec

from streamnb._hosting import Past, label_text, native, vectors_in, with_vectors, without_vectors

from ...errors import Rejected

if not cython.compiled:
    is_ascii = str.isascii

# What a label finds its event by: a digest of a key or an id.
Name = bytes

_LEAST_INT, _MOST_INT = -0x7FFF_FFFF_FFFF_FFFF, 0x7FFF_FFFF_FFFF_FFFF


class Entry(msgspec.Struct, array_like=True, gc=False):
    """`partition` and `offset` say which record it was. The log fills in `links` and `newest`."""

    timestamp: int
    partition: int
    offset: int
    names: list[Name]
    links: list[int]  # for each name, the address of the entry before with that name, or -1
    newest: int  # no entry that the links lead to, nor this one, has a later timestamp


class WaitingEvent(Entry, tag=1):
    key: bytes | None
    features: bytes
    label: Any  # its own
    is_skipped: bool
    moment: float | None
    prediction: Any = None
    probabilities: dict[str, float] | None = None  # None if the answer was lost
    acted: bool | None = None
    memo: bytes | None = None
    last_label: Any = None
    had_evidence: bool = True
    past: Past | None = None
    tenant: str | None = None
    owner: int = 0  # the tenant's key


class HeldLabel(Entry, tag=2):
    label: Any  # None withdraws
    is_skipped: bool
    is_unmatched: bool  # it found no event when it came
    owner: int = 0


class Match(Entry, tag=3):
    """An event has come for the unmatched label of this record."""


class Erased(Entry, tag=4):
    """In the place of a forgotten tenant's entry. It keeps the links, and too little of each name to match one."""


def erased(entry: Entry) -> Erased:
    names = [name[:4] for name in entry.names]
    return Erased(entry.timestamp, entry.partition, entry.offset, names, entry.links, entry.newest)


def within_tenant(name: Name, owner: int) -> Name:
    return blake2b(name + owner.to_bytes(8)).digest()[:12]


def name_of_key(key: bytes) -> Name:
    return blake2b(b"k" + key).digest()[:12]


def name_of_id(event_id: Any) -> Name | None:
    """A blank id is none: Protobuf gives it to every record that has no id. A frame with gaps writes 7 as 7.0."""
    if event_id is None or event_id == "":
        return None
    is_whole = isinstance(event_id, float) and event_id.is_integer()
    text = label_text(int(event_id) if is_whole else event_id)
    return blake2b(b"i" + text.encode(errors="surrogatepass")).digest()[:12]


class _Embedded(msgspec.Struct):
    """An event's features. The vectors that were added to them take four bytes a number."""

    sent: dict[Any, Any]
    vectors: dict[str, bytes]


# Types that MessagePack would change or refuse, each with a way to a plain value and back. The place is the tag.
_TAGGED: list[tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = [
    (str, lambda text: text.encode(errors="surrogatepass"), lambda data: data.decode(errors="surrogatepass")),
    (int, hex, lambda text: int(text, 16)),
    (tuple, list, tuple),
    (frozenset, list, frozenset),
    (set, list, set),
    (decimal.Decimal, str, decimal.Decimal),
    (uuid.UUID, str, uuid.UUID),
    (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    (
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda p: datetime.timedelta(*p),
    ),
    (dict, lambda members: [list(pair) for pair in members.items()], dict),
    (_Embedded, lambda event: [event.sent, event.vectors], lambda parts: with_vectors(*parts)),
]


def _untagged(tag: int, data: memoryview) -> Any:
    return _TAGGED[tag][2](unpack(data))


encode = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(ext_hook=_untagged).decode
decode = msgspec.msgpack.Decoder(WaitingEvent | HeldLabel | Match | Erased, ext_hook=_untagged).decode


def pack(features: dict[Any, Any]) -> bytes:
    if _is_plain(features, 0):
        return encode(features)
    vectors = vectors_in(features)
    return encode(_storable(_Embedded(without_vectors(features), vectors) if vectors else features))


def _storable(value: Any) -> Any:
    """A value that comes back from MessagePack as it is now. Raises `Rejected` if there is none."""
    if _is_plain(value, 0):
        return value
    try:
        return _tagged(value, 0)
    except (TypeError, RecursionError) as error:
        raise Rejected("decoder_failed", f"the event cannot be kept for its label: {error}") from None


def encode_entry(entry: Any) -> bytes:
    """Its labels may be of any type that a decoder gives."""
    if type(entry) is WaitingEvent:
        if not (_is_plain(entry.label, 0) and _is_plain(entry.prediction, 0) and _is_plain(entry.last_label, 0)):
            tagged = {name: _storable(getattr(entry, name)) for name in ("label", "prediction", "last_label")}
            entry = msgspec.structs.replace(entry, **tagged)
    elif type(entry) is HeldLabel and not _is_plain(entry.label, 0):
        entry = msgspec.structs.replace(entry, label=_storable(entry.label))
    return encode(entry)


def _is_plain(value: Any, depth: int) -> bool:
    kind = type(value)
    if kind is float or kind is bool or kind is bytes or value is None:
        return True
    if kind is int:
        return bool(_LEAST_INT <= value <= _MOST_INT)
    if kind is str:
        return bool(is_ascii(value) or value.encode(errors="replace").decode() == value)
    if kind is dict and depth < 64:
        for key, member in value.items():
            if type(key) is not str or not _is_plain(key, 0) or not _is_plain(member, depth + 1):
                return False
        return True
    if kind is list and depth < 64:
        return all([_is_plain(member, depth + 1) for member in value])
    return False


def _tagged(value: Any, depth: int) -> Any:
    if depth > 128:
        raise RecursionError("it is nested too deeply")
    value = value.tolist() if hasattr(value, "tolist") else native(value)  # NumPy's arrays and scalars
    if _is_plain(value, 0):
        return value
    if isinstance(value, list):
        return [_tagged(member, depth + 1) for member in value]
    if isinstance(value, float):
        return float(value)
    value = dict(value) if isinstance(value, Mapping) else value
    for tag, (kind, write, _) in enumerate(_TAGGED):
        if isinstance(value, kind):
            return msgspec.msgpack.Ext(tag, encode(_tagged(write(value), depth + 1)))
    raise TypeError(f"it holds a {type(value).__name__}")
