"""Confluent's framing: which schema wrote a value, and the reader for it."""

import math
import subprocess
import time
import uuid
from collections.abc import Callable
from typing import Any

import cachetools

from streamnb._hosting import quote

from ...errors import DecoderUnavailable, Rejected, UsageError
from ...records import RecordHeaders
from ..decoding import SCHEMA_ID_HEADER, parse_json
from .allowance import Allowance
from .avro import avro_reader
from .client import Registry, Schema
from .descriptors import file_descriptor
from .protobuf import ProtobufReader

Reader = Callable[[bytes], Any]
# The topic, "key" or "value", and the id. The same id can mean another schema in another context of the registry.
Key = tuple[str, str, bytes]

MAX_SCHEMAS = 1000
_ID_LENGTHS = {b"\0": 5, b"\1": 17}  # with the first byte, which says whether a number or a GUID follows
# An unknown id may be registered yet, so it is asked for again; but not for each record.
_UNKNOWN_SECONDS = 1.0


class RegistryDecoder:
    """`label` is the path of the label in a value. `classes` is for `ProtobufReader`."""

    def __init__(self, registry: Registry, label: str, max_values: int, classes: list[str] | None) -> None:
        self._registry = registry
        self._label = label
        self._allowance = Allowance(max_values)
        self._classes = classes
        # A plain dict is several times quicker than any cache, and this is the hot path.
        self._readers: dict[Key, Reader] = {}
        self._refusals: cachetools.TLRUCache[Key, tuple[str, float]] = cachetools.TLRUCache(
            MAX_SCHEMAS, lambda _, refusal, now: now + refusal[1], time.monotonic
        )

    def __call__(self, value: bytes, headers: RecordHeaders, topic: str, part: str = "value") -> Any:
        in_header = dict(headers).get(SCHEMA_ID_HEADER) if headers else None
        framed = in_header or value
        length = _ID_LENGTHS.get(framed[:1])
        if length is None and not in_header:
            return parse_json(value)
        if length is None or len(framed) < length:
            raise Rejected("schema_registry", f"the schema id is malformed: {quote(framed[:17])}")
        schema_id = framed[:length]
        key = topic, part, schema_id
        read = self._readers.get(key) or self._fetch_reader(key)
        allowance = self._allowance
        allowance.left = allowance.limit
        try:
            # Protobuf's message indexes follow the id, wherever that is.
            return read(in_header[length:] + value if in_header else value[length:])
        except (Rejected, UsageError):
            raise
        except Exception as error:
            cause = quote(str(error) or type(error).__name__)
            raise Rejected("bad_payload", f"the value does not fit schema {_number(schema_id)}: {cause}") from None

    def _fetch_reader(self, key: Key) -> Reader:
        topic, part, schema_id = key
        if refusal := self._refusals.get(key):
            raise Rejected("schema_registry", refusal[0])
        try:
            schema = self._registry.schema(_number(schema_id), f"{topic}-{part}")
        except Rejected as error:
            self._refusals[key] = error.detail, _UNKNOWN_SECONDS
            raise
        try:
            read = self._reader_of(schema)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise DecoderUnavailable(f"cannot run protoc for schema {_number(schema_id)}: {error}") from None
        except Exception as error:
            detail = f"schema {_number(schema_id)} cannot be used: {quote(str(error))}"
            self._refusals[key] = detail, math.inf
            raise Rejected("schema_registry", detail) from None
        if len(self._readers) >= MAX_SCHEMAS:
            del self._readers[next(iter(self._readers))]
        self._readers[key] = read
        return read

    def _reader_of(self, schema: Schema) -> Reader:
        if schema.kind == "AVRO":
            return avro_reader(schema.text, list(schema.references.values()), self._allowance)
        if schema.kind == "PROTOBUF":
            file = file_descriptor(schema.text, schema.references)
            return ProtobufReader(file, self._label, self._allowance, self._classes)
        if schema.kind == "JSON":
            return parse_json
        raise ValueError(f"its type is {schema.kind}")


def _number(schema_id: bytes) -> int | uuid.UUID:
    return uuid.UUID(bytes=schema_id[1:]) if schema_id[0] else int.from_bytes(schema_id[1:])
