"""--envelope: from a decoded value to the event that it carries, on a topic or in a file."""

from collections.abc import Callable
from typing import Any

from ..errors import Rejected
from ..records import SKIP, Partition, RecordHeaders, Skip
from .debezium import Changes, RowChange, is_change
from .decoding import Event, as_event, parse_json
from .envelopes import cloud_event_data, connect_payload, in_binary_mode, is_cloud_event, is_connect
from .hints import JUDGED_EVENTS, wrapping_hint

_SHAPES = {
    "connect": "an object of schema and payload",
    "cloudevents": "an object with specversion and type, or the header ce_specversion",
    "debezium": "an object with op, before and after",
}


class Unwrapper:
    """`decode` reads bytes that lie inside a value or in a key. `is_optional` lets bare events pass."""

    def __init__(
        self,
        envelope: str,
        warn: Callable[[str], None],
        decode: Callable[[bytes], Any] = parse_json,
        *,
        accept_gap: bool = False,
        is_optional: bool = False,
    ) -> None:
        self._envelope = envelope
        self._decode = decode
        self._is_optional = is_optional
        self._changes = Changes(decode, accept_gap, warn)

    def __call__(
        self,
        value: Any,
        key: bytes | None = None,
        headers: RecordHeaders = None,
        place: tuple[Partition, int] | None = None,
    ) -> Event | RowChange | Skip:
        if self._envelope == "debezium":
            has_schema = is_connect(value) and value["schema"] is not None
            change = connect_payload(value) if is_connect(value) else value
            if change is None:  # a tombstone, which follows each delete
                return SKIP
            if is_change(change):
                if place is not None:
                    self._changes.watch_for_snapshots(change, *place)
                return self._changes.read(change, key, has_schema)
        elif self._envelope == "connect":
            if is_connect(value):
                return self._carried(connect_payload(value))
        elif in_binary_mode(headers):
            return as_event(value)
        elif is_cloud_event(value):
            return self._carried(cloud_event_data(value, self._decode))
        if self._is_optional:
            return as_event(value)
        problem = f"--envelope {self._envelope} needs {_SHAPES[self._envelope]}"
        hint = wrapping_hint(value, "")
        raise Rejected("bad_envelope", f"{problem}; {hint}" if hint else problem)

    def _carried(self, value: Any) -> Event:
        if value is None:
            raise Rejected("null_value", "the envelope is empty")
        return as_event(value)


class RowOpener:
    """Unwraps one file's JSON values. `hint` is what its first rows still look like, if anything."""

    def __init__(self, envelope: str | None, label: str, warn: Callable[[str], None]) -> None:
        self.hint: str | None = None
        self._unwrap = envelope and Unwrapper(envelope, warn)
        self._label = label
        self._warn = warn
        self._unjudged = JUDGED_EVENTS

    def __call__(self, value: Any) -> Any:
        if self._unwrap and not isinstance(value, Rejected):
            value = self._unwrap(value)
        if self._unjudged:
            self.hint = wrapping_hint(value, self._label)
            self._unjudged = 0 if self.hint else self._unjudged - 1
            if self.hint:
                self._warn(self.hint)
        return value
