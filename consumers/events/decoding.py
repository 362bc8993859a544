"""From a record's bytes to an event."""

import importlib
import json
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from streamnb._hosting import quote

from ..errors import DecoderUnavailable, Rejected, UsageError
from ..records import SKIP, Skip

Event = dict[Any, Any]
Decoder = Callable[[bytes], Any]

MAX_RECORD_BYTES = 1 << 20
_decode_json = msgspec.json.Decoder().decode


def parse_json(data: bytes) -> Any:
    try:
        return _decode_json(data)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        return _second_try(data, error)


def _second_try(data: bytes, error: Exception) -> Any:
    """Accept a byte order mark, and the NaN that Python writes for a missing value. Name anything else."""
    if data[:1] == b"\0" and len(data) >= 5:
        schema = int.from_bytes(data[1:5])
        raise Rejected("schema_registry", f"Schema Registry framing (schema {schema}), not JSON: use --decoder")
    try:
        text = data.decode("utf-8-sig")
        if "NaN" in text or data.startswith(b"\xef\xbb\xbf"):
            return _decode_json(json.dumps(json.loads(text, parse_constant=_nan_only)))
    except UnicodeDecodeError as bad:
        raise Rejected("bad_utf8", f"not UTF-8 at byte {bad.start}") from None
    except (ValueError, RecursionError, msgspec.MsgspecError):
        pass
    if isinstance(error, RecursionError):
        raise Rejected("too_deep", "nested too deeply") from None
    raise Rejected("not_json", f"not JSON: {error}") from None


def _nan_only(constant: str) -> None:
    if constant != "NaN":
        raise ValueError(constant)


def as_event(value: Any) -> Event:
    if isinstance(value, Rejected):
        raise value
    if type(value) is dict:
        return value
    if isinstance(value, Mapping):
        return dict(value)
    raise Rejected("not_an_object", f"an event must be an object, not {quote(value)}")


def _find_in_chain(error: BaseException, kind: type[Exception]) -> BaseException | None:
    unvisited, seen = [error], set()
    while unvisited:
        link = unvisited.pop()
        if isinstance(link, kind):
            return link
        seen.add(id(link))
        grouped = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        unvisited += [e for e in (link.__cause__, link.__context__, *grouped) if e and id(e) not in seen]
    return None


def event_decoder(custom: Decoder | None = None, limit: int = MAX_RECORD_BYTES) -> Callable[[Any], Event | Skip]:
    """A function that gives a record's event, or raises `Rejected`."""

    def guarded(value: bytes) -> Any:
        assert custom is not None
        try:
            return custom(value)
        except Exception as error:
            # A registry that is down says nothing about the record, so it must not be rejected.
            for kind in (DecoderUnavailable, OSError):
                if cause := _find_in_chain(error, kind):
                    raise cause from cause.__cause__
            raise Rejected(
                "decoder_failed", f"the decoder raised {type(error).__name__}: {quote(str(error))}"
            ) from None

    parse = parse_json if custom is None else guarded

    def decode(value: bytes | None) -> Event | Skip:
        if value is None:
            raise Rejected("null_value", "the record has no value")
        if len(value) > limit:
            raise Rejected("too_large", f"the record has {len(value)} bytes; the limit is {limit}")
        event = parse(value)
        return event if type(event) is dict or event is SKIP else as_event(event)

    return decode


def import_decoder(name: str) -> Decoder:
    """`module:function`, from the Python path or the working directory."""
    module, _, function = name.partition(":")
    if not module or not function:
        raise UsageError(f"--decoder must be module:function, not {quote(name)}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        decoder: Decoder = getattr(importlib.import_module(module), function)
    except Exception as error:
        raise UsageError(f"--decoder {name}: {type(error).__name__}: {error}") from None
    if not callable(decoder):
        raise UsageError(f"--decoder {name} is not a function")
    return decoder
