# cython: boundscheck=True, wraparound=True
"""From a record to what the step needs of it."""

import dataclasses
import logging
from collections.abc import Callable
from typing import Any

from streamnb._hosting import quote

from ..errors import Rejected
from ..records import SKIP, Partition, Record, Skip
from .debezium import RowChange
from .decoding import Event, as_event
from .formats import Decode, topic_decoders
from .options import FormatOptions
from .reserved_fields import ReservedFields, has_path, take
from .table import Table
from .times import TimeColumn

# An event's features, label, id, and the value of its time field. A plain tuple, for speed.
Opened = tuple[Event, Any, Any, Any]
Warn = Callable[[str], None]

_GOOD_LABELS = 1000


@dataclasses.dataclass(frozen=True)
class Change:
    """A table's row was updated or deleted. A row that cannot be read was never learnt, so `before` is None."""

    before: Opened | None
    after: Opened | Rejected | None


class EventReader:
    """Each method decodes its record once. They raise `Rejected`, or whatever says that the decoder is down.

    `plain` says that decoding again is cheap and gives the same, so that the bytes can stand for the event.
    """

    def __init__(
        self, fields: ReservedFields, decode: Decode, decode_label: Decode, plain: bool, warn: Warn
    ) -> None:
        self.fields = fields
        self.plain = plain
        self.warn = warn
        self._decode = decode
        self._decode_label = decode_label
        self._times = TimeColumn()
        self._label, self._time_field, self._id_field = fields.label, fields.time_field, fields.id_field
        self._has_flat_label = "." not in fields.label
        self._good_labels: set[str] = set()

    def event(self, partition: Partition, record: Record) -> Opened | Change | Skip:
        event = self._decode(partition, record)
        if type(event) is not dict:
            return SKIP if event is SKIP else self._change(event)
        return self._opened(event)

    def label(self, partition: Partition, record: Record) -> tuple[Any, Any] | Skip:
        """The label and the id in a label record that is no tombstone."""
        body, fields = self._decode_label(partition, record), self.fields
        if isinstance(body, Skip):
            return SKIP
        if self._label not in body and not has_path(body, self._label):
            raise Rejected("bad_label", f"a label record needs the field {quote(fields.label)}")
        return self._take_label(body), fields.take_id(body) if self._id_field else None

    def seconds(self, record: Record, raw_time: Any) -> float:
        """The event's time: by its time field, or else its record's."""
        return self._times.seconds(raw_time) if self.fields.time_field else timestamp_of(record) / 1000

    def _change(self, change: RowChange) -> Change:
        before, after = (None if row is None else self._opened_row(row) for row in change)
        return Change(None if isinstance(before, Rejected) else before, after)

    def _opened_row(self, row: Event) -> Opened | Rejected:
        try:
            return self._opened(row)
        except Rejected as error:
            return error

    def _opened(self, event: Event) -> Opened:
        label = self._take_label(event)
        event_id = self.fields.take_id(event) if self._id_field else None
        return event, label, event_id, take(event, self._time_field) if self._time_field else None

    def _take_label(self, event: Event) -> Any:
        """Most labels are a few plain values over and over, which need no second check."""
        label = event.get(self._label)
        if type(label) is int or type(label) is bool or (type(label) is str and label in self._good_labels):
            del event[self._label]
            return label
        if label is None and self._has_flat_label:
            return event.pop(self._label, None)
        label = self.fields.take_label(event)
        if type(label) is str and len(self._good_labels) < _GOOD_LABELS and len(label) < _GOOD_LABELS:
            self._good_labels.add(label)
        return label


def timestamp_of(record: Record) -> int:
    if record[3] < 0:
        raise Rejected("bad_time", "the record has no timestamp")
    return record[3]


def topic_reader(
    fields: ReservedFields,
    options: FormatOptions,
    warn: Warn | None = None,
    table: Table | None = None,
    classes: list[str] | None = None,
) -> EventReader:
    """`warn` may get one text many times."""
    is_plain = not (options.decoder or options.schema_registry or options.envelope)
    decoders = topic_decoders(options, fields.label, classes, table or Table())
    return EventReader(fields, *decoders, is_plain, warn or _logging_once())


def file_reader(fields: ReservedFields) -> EventReader:
    """A file's rows come decoded and unwrapped."""
    return EventReader(fields, _row_of, _row_of, False, _logging_once())


def _row_of(partition: Partition, record: Record) -> Any:
    row = record[2]
    return row if type(row) is dict or row is SKIP or type(row) is RowChange else as_event(row)


def _logging_once() -> Warn:
    told = set()

    def warn(text: str) -> None:
        if text not in told:
            told.add(text)
            logging.getLogger("streamnb").warning("%s", text)

    return warn
