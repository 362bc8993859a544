# cython: boundscheck=True, wraparound=True
"""From JSON to an event."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from streamnb._hosting import quote

from ..errors import Rejected

Event = dict[Any, Any]

MAX_RECORD_BYTES = 1 << 20
SCHEMA_ID_HEADER = "__value_schema_id"
_decode_json = msgspec.json.Decoder().decode


def parse_json(data: bytes) -> Any:
    try:
        return _decode_json(data)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        return _second_try(data, error)


def parse_json_text(text: str) -> Any:
    """JSON that came as a string within other JSON."""
    return parse_json(text.encode(errors="surrogatepass"))


def _second_try(data: bytes, error: Exception) -> Any:
    """Accept a byte order mark, and the NaN that Python writes for a missing value. Name anything else."""
    if data[:1] == b"\0" and len(data) >= 5:
        schema = int.from_bytes(data[1:5])
        remedy = "use --schema-registry URL, or --decoder"
        raise Rejected("schema_registry", f"Schema Registry framing (schema {schema}), not JSON: {remedy}")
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
    raise Rejected("not_json", f"not JSON: {str(error).removeprefix('JSON is malformed: ')}") from None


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
