"""--envelope: from a decoded value to the event that it carries, on a topic or in a file."""

from collections.abc import Callable
from typing import Any

from ..errors import Rejected
from ..records import SKIP, RecordHeaders, Skip
from .debezium import Changes, RowChange, is_change
from .decoding import Event, as_event, parse_json
from .envelopes import cloud_event_data, connect_payload, in_binary_mode, is_cloud_event, is_connect
from .table import Table

_SHAPES = {
    "connect": "an object of schema and payload",
    "cloudevents": "an object with specversion and type, or the header ce_specversion",
    "debezium": "an object with op, before and after",
}


def envelope_left_on(event: Event, label: str) -> str | None:
    """Why the event cannot be learnt as it is. A label that leads into a wrapper shows that it is meant."""
    if is_change(event["payload"] if is_connect(event) else event):
        return "this is one of Debezium's change events: use --envelope debezium"
    if "__op" in event or "__deleted" in event:
        return (
            "this is one of Debezium's changes, flattened, so its row would be learnt again with each change: "
            "drop the connector's ExtractNewRecordState, and use --envelope debezium"
        )
    if label.partition(".")[0] in event:
        return None
    if is_connect(event):
        return "this is in Kafka Connect's wrapper: use --envelope connect"
    return "this is a CloudEvent: use --envelope cloudevents" if is_cloud_event(event) else None


class Unwrapper:
    """`decode` reads bytes inside a value, and `decode_key` a key. `is_optional` lets bare events pass."""

    def __init__(
        self,
        envelope: str,
        table: Table,
        decode: Callable[[bytes], Any] = parse_json,
        decode_key: Callable[[bytes], Any] = parse_json,
        is_optional: bool = False,
    ) -> None:
        self._envelope = envelope
        self._decode = decode
        self._is_optional = is_optional
        self._changes = Changes(decode_key, table)

    def __call__(
        self, value: Any, partition: str, offset: int, key: bytes | None = None, headers: RecordHeaders = None
    ) -> Event | RowChange | Skip:
        if self._envelope == "debezium":
            has_schema = is_connect(value) and value["schema"] is not None
            change = connect_payload(value) if is_connect(value) else value
            if change is None:  # a tombstone, which follows each delete
                return SKIP
            if is_change(change):
                return self._changes.read(change, partition, offset, key, has_schema)
        elif self._envelope == "connect":
            if is_connect(value):
                return _carried(connect_payload(value))
        elif in_binary_mode(headers):
            return as_event(value)
        elif is_cloud_event(value):
            return _carried(cloud_event_data(value, self._decode))
        if self._is_optional:
            return as_event(value)
        raise Rejected("bad_envelope", f"--envelope {self._envelope} needs {_SHAPES[self._envelope]}")


def _carried(value: Any) -> Event:
    if value is None:
        raise Rejected("null_value", "the envelope is empty")
    return as_event(value)
