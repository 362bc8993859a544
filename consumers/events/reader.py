# cython: boundscheck=True, wraparound=True
"""From a record to a case: its features, label, id and time."""

from typing import Any

from streamnb._hosting import Model, quote, remember_event_fields

from ..cases import Case, Change, Event, Forget, LateLabel, Refusal
from ..errors import Rejected
from ..records import SKIP, Partition, Record
from ..tenants import tenant_path
from .debezium import RowChange
from .decoding import as_event
from .formats import Decode, topic_decoders
from .options import FormatOptions
from .reserved_fields import ReservedFields, has_path, take
from .table import Table
from .tenant_field import asks_to_forget, tenant_in
from .times import TimeColumn

_GOOD_LABELS = 1000


class CaseReader:
    """Each method decodes its record once. They raise `Rejected`, or whatever says that the decoder is down."""

    def __init__(self, fields: ReservedFields, decode: Decode, decode_label: Decode) -> None:
        self.fields = fields
        self.times = TimeColumn()
        self._decode = decode
        self._decode_label = decode_label
        self._label, self._time_field, self._id_field = fields.label, fields.time_field, fields.id_field
        self._has_flat_label = "." not in fields.label
        self._good_labels: set[str] = set()
        self._tenant_field: str | None = None
        self._allows_forget = False

    def read_for(self, models: list[Model], allows_forget: bool = False) -> None:
        """The models that learn these events remember how they were read."""
        for model in models:
            remember_event_fields(model, label=self._label, id_field=self._id_field, time_field=self._time_field)
        self.times.keep_guess_in(models)
        self._tenant_field, self._allows_forget = tenant_path(models[0]), allows_forget

    def event(self, partition: Partition, record: Record) -> Case:
        body = self._decode(partition, record)
        if type(body) is dict:
            if self._tenant_field is not None:
                return self._of_tenant(partition, record, body, False)
            return self._event(partition, record, body)
        if body is SKIP:
            return Case(partition, record)
        before, after = [None if row is None else self._row(partition, record, row) for row in body]
        return Change(partition, record, before if type(before) is Event else None, after)

    def label(self, partition: Partition, record: Record) -> Case:
        if record.value is None:
            if self._tenant_field is not None:
                raise Rejected(
                    "bad_id", "a tombstone names no tenant: withdraw a label by giving null as the label"
                )
            return LateLabel(partition, record, None, None)
        body = self._decode_label(partition, record)
        if body is SKIP:
            return Case(partition, record)
        if self._tenant_field is not None:
            return self._of_tenant(partition, record, body, True)
        return self._late_label(partition, record, body)

    def _of_tenant(self, partition: Partition, record: Record, body: dict[Any, Any], is_label: bool) -> Case:
        assert self._tenant_field is not None
        tenant = tenant_in(body, self._tenant_field)
        case: Case
        try:
            if is_label and tenant is None:
                raise Rejected("bad_id", f"a label needs its event's tenant at {quote(self._tenant_field)}")
            if is_label:
                case = self._late_label(partition, record, body)
            elif asks_to_forget(body, tenant, self._allows_forget):
                case = Forget(partition, record)
            else:
                case = self._event(partition, record, body)
        except Rejected as error:
            case = Refusal(partition, record, error)
        case.tenant = tenant
        return case

    def _late_label(self, partition: Partition, record: Record, body: dict[Any, Any]) -> Case:
        if self._label not in body and not has_path(body, self._label):
            problem = f"a label record needs the field {quote(self._label)}"
            raise Rejected("bad_label", f"{problem}; --label-decoder can take it out of an envelope")
        label = self._take_label(body)
        return LateLabel(partition, record, label, self.fields.take_id(body) if self._id_field else None)

    def seconds(self, event: Event) -> float:
        """The event's time: by its time field, or else its record's."""
        if self._time_field:
            return self.times.seconds(event.time)
        if event.timestamp < 0:
            raise Rejected("bad_time", "the record has no timestamp")
        return event.timestamp / 1000.0

    def _row(self, partition: Partition, record: Record, row: dict[Any, Any]) -> Any:
        try:
            if self._tenant_field is not None:
                return self._of_tenant(partition, record, row, False)
            return self._event(partition, record, row)
        except Rejected as error:
            return Refusal(partition, record, error)

    def _event(self, partition: Partition, record: Record, body: dict[Any, Any]) -> Event:
        label = self._take_label(body)
        event_id = self.fields.take_id(body) if self._id_field else None
        time = take(body, self._time_field) if self._time_field else None
        return Event(partition, record, label, event_id, body, time)

    def _take_label(self, body: dict[Any, Any]) -> Any:
        """Most labels are a few plain values over and over, which need no second check."""
        label = body.get(self._label)
        if type(label) is int or type(label) is bool or (type(label) is str and label in self._good_labels):
            del body[self._label]
            return label
        if label is None and self._has_flat_label:
            return body.pop(self._label, None)
        given, label = label, self.fields.take_label(body)
        if type(label) is str and label == given and max(len(self._good_labels), len(label)) < _GOOD_LABELS:
            self._good_labels.add(label)
        return label


def topic_reader(
    fields: ReservedFields, options: FormatOptions, table: Table | None = None, classes: list[str] | None = None
) -> CaseReader:
    return CaseReader(fields, *topic_decoders(options, fields.label, classes, table or Table()))


def file_reader(fields: ReservedFields) -> CaseReader:
    """A file's rows come decoded and unwrapped."""
    return CaseReader(fields, _row_of, _row_of)


def _row_of(partition: Partition, record: Record) -> Any:
    row = record.value
    return row if type(row) is dict or row is SKIP or type(row) is RowChange else as_event(row)
