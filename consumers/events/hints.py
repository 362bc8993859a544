"""Naming an envelope or an encoding that nobody unwrapped, which would spoil a model without any error."""

import re
from typing import Any

from streamnb._hosting import quote

from .debezium import is_change
from .envelopes import is_cloud_event, is_connect

JUDGED_EVENTS = 100

# With the JSON types that each may have. A named type goes by its full name.
_AVRO_BRANCHES: dict[str, Any] = {
    "boolean": bool,
    "int": int,
    "long": int,
    "float": float | int,
    "double": float | int,
    "string": str,
    "bytes": str,
    "array": list,
    "map": dict,
}
_AVRO_FULL_NAME = re.compile(r"(?:[A-Za-z_]\w*\.)+[A-Z]\w*")
_MAX_NAME = 256
_DEPTH = 3


def wrapping_hint(event: Any, label: str) -> str | None:
    """What the event looks like and the option to use, or None for a plain event."""
    if not isinstance(event, dict):
        return None
    if is_change(event["payload"] if is_connect(event) else event):
        hint = "the input looks like Debezium's change events; use --envelope debezium"
    elif is_connect(event):
        hint = "the input looks like Kafka Connect's wrapper of schema and payload; use --envelope connect"
    elif is_cloud_event(event):
        hint = "the input looks like CloudEvents; use --envelope cloudevents"
    elif "__op" in event or "__deleted" in event:
        hint = (
            "the input looks like Debezium's changes, flattened, so a row is learnt again with each change; "
            "to follow the table, drop the connector's ExtractNewRecordState and use --envelope debezium"
        )
    else:
        return avro_hint(event, label)
    if avro_hint(event, label):
        hint += ". It is in Avro's JSON encoding, which --schema-registry on the topic itself avoids"
    return hint


def avro_hint(event: dict[Any, Any], label: str) -> str | None:
    if not (found := _branch_of(event) if _is_named_record(event) else _path_of_branch(event, _DEPTH)):
        return None
    wrapped = _wrapped_label(event, label, _DEPTH)
    return (
        f"the input looks like Avro's JSON encoding, which wraps a value in its type, as at {quote(found)}; "
        "read the topic itself with --schema-registry"
        + (f", or use --label {quote(wrapped)}" if wrapped not in (None, label) else "")
    )


def _is_named_record(event: dict[Any, Any]) -> bool:
    return "." in (_branch_of(event) or "")


def _path_of_branch(event: dict[Any, Any], depth: int) -> str | None:
    for key, value in event.items():
        if isinstance(value, dict) and (
            inner := _branch_of(value) or (depth and _path_of_branch(value, depth - 1))
        ):
            return f"{key}.{inner}"
    return None


def _branch_of(value: dict[Any, Any]) -> str | None:
    key = next(iter(value)) if len(value) == 1 else None
    if not isinstance(key, str) or len(key) > _MAX_NAME:
        return None
    kind = dict | str if _AVRO_FULL_NAME.fullmatch(key) else _AVRO_BRANCHES.get(key)
    return key if kind and isinstance(value[key], kind) else None


def _wrapped_label(event: dict[Any, Any], name: str, depth: int) -> str | None:
    """The whole path of the first value under this name."""
    for key, value in event.items():
        if key == name and value is not None:
            branch = _branch_of(value) if isinstance(value, dict) else None
            return f"{key}.{branch}" if branch else name
        if isinstance(value, dict) and depth and (inner := _wrapped_label(value, name, depth - 1)):
            return f"{key}.{inner}"
    return None
