"""Protobuf messages as the events that JSON would give: omitted zeros are there, and unset fields are not."""

import datetime
import operator
from collections.abc import Callable
from typing import Any

from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import Descriptor, FieldDescriptor, FileDescriptor

from streamnb._hosting import quote

from ...decisions.score import class_name
from ...errors import UsageError
from ..logical_types import decimal, moment, text_of
from .allowance import MAX_DEPTH, Allowance, too_deep

# From a field's value, at a depth, to its plain value.
Convert = Callable[[Any, int], Any]

_WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String")
_WELL_KNOWN: dict[str, Callable[[Any], Any]] = {
    **{f"google.protobuf.{kind}Value": operator.attrgetter("value") for kind in _WRAPPED},
    **{f"google.protobuf.{kind}": json_format.MessageToDict for kind in ("Struct", "Value", "ListValue")},
    "google.protobuf.BytesValue": lambda wrapper: text_of(wrapper.value),
    "google.protobuf.Timestamp": lambda time: moment(time.seconds * 10**6 + time.nanos // 1000),
    "google.protobuf.Duration": lambda span: span.seconds + span.nanos / 1e9,
    "google.type.Date": lambda date: datetime.date(date.year or 1, date.month or 1, date.day or 1),
    "google.type.TimeOfDay": lambda time: time.hours * 3600 + time.minutes * 60 + time.seconds + time.nanos / 1e9,
    "google.type.Decimal": lambda number: float(number.value or 0),
    "confluent.type.Decimal": lambda number: decimal(number.value, number.scale),
}


def message_indexes(data: bytes) -> tuple[tuple[int, ...], int]:
    """The path to a message type within its file, which comes first in `data`, and its length in bytes."""
    numbers: list[int] = []
    number = shift = 0
    for at, byte in enumerate(data[:256], 1):
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            if number & 1:
                break  # zigzag for a negative number
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]) or (0,), at
    raise ValueError("its message indexes are malformed")


class ProtobufReader:
    """Reads the messages of one schema, each after its message indexes.

    A label's zero is taken for a class only if it is among `classes`, or if that is None.
    """

    def __init__(self, file: FileDescriptor, label: str, allowance: Allowance, classes: list[str] | None) -> None:
        self._file = file
        self._label = label
        self._allowance = allowance
        self._classes = classes
        self._roots: dict[tuple[int, ...], tuple[Callable[[bytes], Any], Convert]] = {}
        self._converters: dict[tuple[str, str], Convert] = {}

    def __call__(self, data: bytes) -> Any:
        indexes, start = ((0,), 1) if data[:1] == b"\0" else message_indexes(data)
        parse, convert = self._roots.get(indexes) or self._root(indexes)
        return convert(parse(data[start:]), 0)

    def _root(self, indexes: tuple[int, ...]) -> tuple[Callable[[bytes], Any], Convert]:
        siblings = list(self._file.message_types_by_name.values())
        for index in indexes:
            if index >= len(siblings):
                raise ValueError(f"the schema has no message at the indexes {list(indexes)}")
            message = siblings[index]
            siblings = list(message.nested_types)
        parse = message_factory.GetMessageClass(message).FromString
        try:
            self._roots[indexes] = parse, self._message_converter(message, self._label)
        except RecursionError:
            self._converters.clear()  # some are half made
            raise
        return self._roots[indexes]

    def _message_converter(self, message: Descriptor, label: str) -> Convert:
        """`label` is the path from this message to the label, or empty if it is not inside."""
        if known := _WELL_KNOWN.get(message.full_name):
            return lambda value, _: known(value)
        if (message.full_name, label) in self._converters:
            return self._converters[message.full_name, label]
        names = [field.name for field in message.fields]
        # With fewer than two names it would give no tuple.
        values_of = operator.attrgetter(*names, "DESCRIPTOR", "DESCRIPTOR")
        special: list[tuple[str, bool, Convert | None]] = []
        spend, size = self._allowance.spend, len(names) + 1

        def convert(value: Any, depth: int) -> Any:
            if depth:
                if depth >= MAX_DEPTH:
                    raise too_deep()
                spend(size)
            event = dict(zip(names, values_of(value)))  # noqa: B905
            for name, is_optional, convert_field in special:
                if is_optional and not value.HasField(name):
                    event[name] = None
                elif convert_field:
                    event[name] = convert_field(event[name], depth + 1)
            return event

        # Stored before its fields are looked at, since one may be of this very type.
        self._converters[message.full_name, label] = convert
        head, _, rest = label.partition(".")
        for field in message.fields:
            if field.name == label and not field.is_repeated and not field.message_type:
                convert_field = self._label_converter(field)
            else:
                # A changed row must be unlearnt as it was read.
                has_label = field.name == head or (field.name, head) == ("before", "after")
                convert_field = self._field_converter(field, rest if has_label else "")
            if convert_field or field.has_presence:
                special.append((field.name, field.has_presence, convert_field))
        return convert

    def _field_converter(self, field: FieldDescriptor, label: str) -> Convert | None:
        if field.message_type and field.message_type.GetOptions().map_entry:
            member = self._item_converter(field.message_type.fields_by_name["value"], "") or _unchanged
            # A map has no order, and JSON's keys are text.
            return lambda pairs, depth: {_key_text(key): member(pairs[key], depth + 1) for key in sorted(pairs)}
        item = self._item_converter(field, label)
        if not field.is_repeated:
            return item
        if item is None:
            return lambda items, _: list(items)
        return lambda items, depth: [item(each, depth + 1) for each in items]

    def _item_converter(self, field: FieldDescriptor, label: str) -> Convert | None:
        if field.message_type:
            return self._message_converter(field.message_type, label)
        if field.enum_type:
            names = _enum_names(field)
            return lambda number, _: names.get(number) or str(number)
        return (lambda data, _: text_of(data)) if field.type == field.TYPE_BYTES else None

    def _label_converter(self, field: FieldDescriptor) -> Convert | None:
        """Without `optional`, a label that was never set has the same bytes as the zero of its type: none."""
        convert = self._item_converter(field, "")
        zero = convert(field.default_value, 0) if convert else field.default_value
        if field.enum_type and zero.upper().endswith("UNSPECIFIED"):
            names = _enum_names(field) | {field.default_value: None}
            return lambda number, _: names.get(number, str(number))
        classes = self._classes
        # A blank label is no label in any format.
        if field.has_presence or zero == "" or classes is None or class_name(zero, classes) in classes:
            return convert

        def unless_zero(value: Any, depth: int) -> Any:
            if value == field.default_value:
                raise UsageError(
                    f"the Protobuf label {quote(field.full_name)} is not `optional`, so {quote(zero)} may be a "
                    "class or no label: declare it `optional` or, if every event has a label, list all in --classes"
                )
            return convert(value, depth) if convert else value

        return unless_zero


def _enum_names(field: FieldDescriptor) -> dict[int, str]:
    """Of several names for one number, the first."""
    return {value.number: value.name for value in reversed(field.enum_type.values)}


def _key_text(key: Any) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _unchanged(value: Any, depth: int) -> Any:
    return value
