"""From a record to what the step needs of it."""

import dataclasses
from collections.abc import Callable
from typing import Any

from streamnb._hosting import quote

from ..errors import Rejected
from ..records import SKIP, Partition, Record, Skip
from .decoding import Event, as_event, event_decoder
from .options import FormatOptions
from .reserved_fields import ReservedFields, has_path, seconds_of, take

# An event's features, label, id, and the value of its time field. A plain tuple, for speed.
Opened = tuple[Event, Any, Any, Any]


@dataclasses.dataclass(frozen=True)
class Change:
    """A table's row was updated, or deleted if `after` is None."""

    before: Opened
    after: Opened | None


class EventReader:
    """Each method decodes its record once. They raise `Rejected`, or whatever says that the decoder is down.

    `plain` says that decoding again is cheap and gives the same, so that the bytes can stand for the event.
    """

    def __init__(self, fields: ReservedFields, decode: Callable[[Any], Event | Skip], plain: bool) -> None:
        self.fields = fields
        self.plain = plain
        self._decode = decode

    def event(self, partition: Partition, record: Record) -> Opened | Change | Skip:
        event, fields = self._decode(record[2]), self.fields
        if event is SKIP:
            return SKIP
        label = fields.take_label(event)
        event_id = fields.take_id(event) if fields.id_field else None
        return event, label, event_id, take(event, fields.time_field) if fields.time_field else None

    def label(self, partition: Partition, record: Record) -> tuple[Any, Any] | Skip:
        """The label and the id in a label record that is no tombstone."""
        body, fields = self._decode(record[2]), self.fields
        if body is SKIP:
            return SKIP
        if not has_path(body, fields.label):
            raise Rejected("bad_label", f"a label record needs the field {quote(fields.label)}")
        return fields.take_label(body), fields.take_id(body)

    def seconds(self, record: Record, raw_time: Any) -> float:
        """The event's time: by its time field, or else its record's."""
        return seconds_of(raw_time) if self.fields.time_field else timestamp_of(record) / 1000


def timestamp_of(record: Record) -> int:
    if record[3] < 0:
        raise Rejected("bad_time", "the record has no timestamp")
    return record[3]


def topic_reader(fields: ReservedFields, options: FormatOptions) -> EventReader:
    return EventReader(fields, event_decoder(options.decoder, options.max_record_bytes), options.decoder is None)


def file_reader(fields: ReservedFields) -> EventReader:
    return EventReader(fields, as_event, plain=False)
