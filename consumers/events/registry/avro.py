"""Avro payloads, read by fastavro with the writer's schema."""

import io
import json
import uuid
from collections.abc import Callable
from typing import Any

import fastavro

from ..logical_types import converter, decimal, text_of
from .allowance import MAX_DEPTH, Allowance, too_deep

Convert = Callable[[Any], Any]

_PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
_RECORDS = ("record", "error")
_INNER = {"array": "items", "map": "values"}

# A logical type of our own, whose schema carries the function to apply. Other users of fastavro never meet it.
for _kind in (*_PRIMITIVES, "fixed", "record"):
    fastavro.read.LOGICAL_READERS[f"{_kind}-streamnb"] = lambda value, schema, _: schema["convert"](value)  # type: ignore


def avro_reader(text: str, references: list[str], allowance: Allowance) -> Callable[[bytes], Any]:
    rewriter = _Rewriter(allowance)
    for reference in references:
        rewriter.define(json.loads(reference), "")
    declared = json.loads(text)
    rewriter.define(declared, "")
    # In a record, since fastavro parses any other schema again for each payload.
    field = {"name": "value", "type": rewriter.rewrite(declared, "", 0)}
    schema = fastavro.parse_schema({"type": "record", "name": "Payload", "fields": [field]})
    read: Any = fastavro.schemaless_reader

    def read_payload(payload: bytes) -> Any:
        stream = io.BytesIO(payload)
        value = read(stream, schema)["value"]
        if stream.read(1):
            raise ValueError("bytes are left over at its end")
        return value

    return read_payload


class _Rewriter:
    """Gives a schema of the same bytes that yields plain values, and that no payload can run away with.

    fastavro has no limits, and recurses in C. So a type is written out anew for each depth, down to a last
    one that refuses, and whatever can take no bytes is counted.
    """

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._defined: dict[str, dict[str, Any]] = {}
        self._written: dict[tuple[str, int], str] = {}

    def define(self, schema: Any, namespace: str) -> None:
        if isinstance(schema, list):
            for branch in schema:
                self.define(branch, namespace)
        elif isinstance(schema, dict):
            kind = schema["type"]
            if kind in (*_RECORDS, "enum", "fixed"):
                name = _full_name(schema["name"], schema.get("namespace", namespace))
                self._defined[name] = schema
                for field in schema.get("fields", []):
                    self.define(field["type"], name.rpartition(".")[0])
            else:
                self.define(schema[_INNER[kind]] if kind in ("array", "map") else kind, namespace)

    def rewrite(self, schema: Any, namespace: str, depth: int) -> Any:
        if isinstance(schema, list):
            return [self.rewrite(branch, namespace, depth) for branch in schema]
        if isinstance(schema, str):
            schema = {"type": schema}
        kind = schema["type"]
        if kind in _PRIMITIVES:
            convert = _converter_of(schema)
            return _converted({"type": kind}, convert) if convert else kind
        if kind in ("array", "map"):
            if depth >= MAX_DEPTH:
                return _converted({"type": "null"}, _refuse)
            inner = self.rewrite(schema[_INNER[kind]], namespace, depth + 1)
            if inner == "null":
                inner = _converted({"type": "null"}, self._counted(1, None))
            return {"type": kind, _INNER[kind]: inner}
        if kind in (*_RECORDS, "enum", "fixed"):
            return self._named(_full_name(schema["name"], schema.get("namespace", namespace)), depth)
        if not isinstance(kind, str):
            return self.rewrite(kind, namespace, depth)
        name = _full_name(kind, namespace)
        return self._named(name if name in self._defined else kind, depth)

    def _named(self, name: str, depth: int) -> Any:
        if name not in self._defined:
            raise ValueError(f"it uses the type {name}, which neither it nor its references define")
        schema = self._defined[name]
        if schema["type"] in _RECORDS and depth >= MAX_DEPTH:
            return _converted({"type": "null"}, _refuse)
        if (name, depth) in self._written:
            return self._written[name, depth]
        alias = self._written[name, depth] = f"Type{len(self._written)}"
        if schema["type"] == "enum":
            return {"type": "enum", "name": alias, "symbols": schema["symbols"]}
        convert = _converter_of(schema)
        if schema["type"] == "fixed":
            return _converted({"type": "fixed", "name": alias, "size": schema["size"]}, self._counted(1, convert))
        namespace = name.rpartition(".")[0]
        fields = [
            {"name": field["name"], "type": self.rewrite(field["type"], namespace, depth + 1)}
            for field in schema["fields"]
        ]
        record = {"type": "record", "name": alias, "fields": fields}
        return _converted(record, self._counted(len(fields) + 1, convert)) if depth else record

    def _counted(self, values: int, convert: Convert | None) -> Convert:
        spend = self._allowance.spend

        def count(value: Any) -> Any:
            spend(values)
            return convert(value) if convert else value

        return count


def _full_name(name: str, namespace: str | None) -> str:
    return f"{namespace}.{name}" if namespace and "." not in name else name


def _converter_of(schema: dict[str, Any]) -> Convert | None:
    kind, logical = schema["type"], schema.get("logicalType")
    if kind in _RECORDS:
        return converter(schema.get("connect.name"))
    if logical == "uuid" and kind == "fixed":
        return lambda data: str(uuid.UUID(bytes=data))
    if logical == "big-decimal" and kind == "bytes":
        return _big_decimal
    # Avro says to ignore a logical type on the wrong kind of value.
    if kind in ("bytes", "fixed"):
        return converter(logical, schema.get("scale", 0)) if logical == "decimal" else text_of
    return (converter(logical) or converter(schema.get("connect.name"))) if kind in ("int", "long") else None


def _big_decimal(data: bytes) -> float:
    """Its bytes are Avro again: the digits, and then the scale."""
    stream = io.BytesIO(data)
    read: Any = fastavro.schemaless_reader
    return decimal(read(stream, "bytes"), read(stream, "int"))


def _converted(schema: dict[str, Any], convert: Convert) -> dict[str, Any]:
    return schema | {"logicalType": "streamnb", "convert": convert}


def _refuse(_: None) -> None:
    raise too_deep()
