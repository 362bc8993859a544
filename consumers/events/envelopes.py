"""Kafka Connect's wrapper and CloudEvents: from a decoded value to what it carries."""

import base64
from collections.abc import Callable
from typing import Any

from streamnb._hosting import quote

from ..errors import Rejected
from ..records import RecordHeaders
from .decoding import parse_json_text
from .logical_types import converter


def is_connect(value: Any) -> bool:
    if not isinstance(value, dict) or len(value) != 2 or "payload" not in value:
        return False
    return isinstance(value.get("schema", ""), dict | None)


def connect_payload(wrapper: dict[str, Any]) -> Any:
    """With its decimals and times read by the schema."""
    payload, schema = wrapper["payload"], wrapper["schema"]
    if isinstance(payload, str):
        return parse_json_text(payload)
    try:
        return payload if schema is None else _by_schema(payload, schema)
    except RecursionError:
        raise Rejected("too_deep", "nested too deeply") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise Rejected("bad_envelope", f"the payload does not fit its schema: {quote(str(error))}") from None


def _by_schema(value: Any, schema: dict[str, Any]) -> Any:
    if value is None:
        return None
    if "name" in schema:
        scale = (schema.get("parameters") or {}).get("scale", 0)
        if convert := converter(schema["name"], scale):
            return convert(value)
    kind = schema["type"]
    if kind == "struct":
        fields = {field["field"]: field for field in schema.get("fields", ())}
        return {
            name: _by_schema(member, fields[name]) if name in fields else member for name, member in value.items()
        }
    if kind == "array":
        return [_by_schema(item, schema["items"]) for item in value]
    if kind == "map":
        # Connect writes a map whose keys are not text as a list of pairs.
        pairs = value.items() if isinstance(value, dict) else value
        return {str(key): _by_schema(member, schema["values"]) for key, member in pairs}
    return value


def is_cloud_event(value: Any) -> bool:
    """In structured mode, where the value has the attributes."""
    return isinstance(value, dict) and "specversion" in value and "type" in value


def in_binary_mode(headers: RecordHeaders) -> bool:
    """The attributes are headers then, and the value is the event itself. A structured one may have them too."""
    found = {name.lower(): value or b"" for name, value in headers or ()}
    is_structured = found.get("content-type", b"").strip().lower().startswith(b"application/cloudevents")
    return "ce_specversion" in found and not is_structured


def cloud_event_data(event: dict[str, Any], decode: Callable[[bytes], Any]) -> Any:
    data = event.get("data")
    if data is None and event.get("data_base64") is not None:
        try:
            data = base64.b64decode(event["data_base64"], validate=True)
        except (ValueError, TypeError):
            raise Rejected("bad_envelope", "the CloudEvent's data_base64 is not base64") from None
        return decode(data)
    return parse_json_text(data) if isinstance(data, str) else data
