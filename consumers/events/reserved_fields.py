"""The fields of an event that are not features: its label, time and id."""

import datetime
import decimal
import enum
import re
import uuid
from typing import Any, Self

from streamnb._hosting import Model, event_fields_of, is_missing, native, quote

from ..errors import Rejected
from ..options import MODEL, OptionGroup, option
from .decoding import Event

MAX_ID_LENGTH = 1024
_SAVED_TYPES = {bool, int, float, bytes, frozenset, decimal.Decimal, uuid.UUID}
_SAVED_TYPES |= {datetime.date, datetime.datetime, datetime.timedelta}
_SURROGATE = re.compile("[\ud800-\udfff]")


def take(event: Event, path: str) -> Any:
    """Remove and return the value at a dotted path; None if there is none."""
    if path in event:
        return event.pop(path)
    if "." not in path or (head := _first_key(event, path)) is None:
        return None
    inner = event[head]
    value = take(inner, path[len(head) + 1 :])
    if not inner:
        del event[head]  # models of flat events would refuse the empty object
    return value


def peek(event: Event, path: str) -> Any:
    holder, key = locate(event, path)
    return holder.get(key)


def has_path(event: Event, path: str) -> bool:
    """True even if the value is null."""
    holder, key = locate(event, path)
    return key in holder


def locate(event: Event, path: str) -> tuple[Event, str]:
    """The object that would hold the path, and its key there."""
    head = None if path in event else _first_key(event, path)
    return (event, path) if head is None else locate(event[head], path[len(head) + 1 :])


def _first_key(event: Event, path: str) -> str | None:
    """Of the object that the path leads into. A key may have dots of its own, so several may fit."""
    found, dot = None, path.find(".")
    while dot >= 0:
        if isinstance(event.get(path[:dot]), dict):
            if found is not None and has_path(event[found], path[len(found) + 1 :]):
                break
            found = path[:dot]
        dot = path.find(".", dot + 1)
    return found


class LabelField(OptionGroup):
    label: str = option("label", "The label's dotted path.", "PATH", MODEL)


class ReservedFields(LabelField):
    time_field: str | None = option(None, "The event's time, for --half-life and --history.", "PATH", MODEL)
    id_field: str | None = option(None, "An id that is passed on as event_id.", "PATH", MODEL)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("time_field", "id_field"):  # an empty path says "none", whatever a model remembers
            object.__setattr__(self, name, getattr(self, name) or None)

    def defaulting_to(self, model: Model) -> Self:
        """With the fields that the model was learnt with, for those that were not named."""
        return self.filled(event_fields_of(model))

    @property
    def paths(self) -> list[str]:
        return [path for path in (self.label, self.time_field, self.id_field) if path]

    def strip(self, event: Event) -> Any:
        """Leave only the features. Returns the id."""
        take(event, self.label)
        if self.time_field:
            take(event, self.time_field)
        return self.take_id(event)

    def take_label(self, event: Event) -> Any:
        label = take(event, self.label)
        if type(label) is list and len(label) <= 1:  # a list of tags
            label = label[0] if label else None
        if type(label) is int or type(label) is bool or label is None:
            return label
        if isinstance(label, list | dict):
            problem = f"the label must be a string, number or bool, not {quote(label)}"
            if isinstance(label, dict) and len(label) == 1:  # as Avro's JSON, DynamoDB and MongoDB tell a type
                problem += f"; use --label {quote(f'{self.label}.{next(iter(label))}')}"
            raise Rejected("bad_label", problem)
        return None if is_missing(label) else _plain_label(label)

    def take_id(self, event: Event) -> Any:
        event_id = take(event, self.id_field) if self.id_field else None
        if event_id is None or isinstance(event_id, (int, float)):
            return event_id
        if isinstance(event_id, list | dict) or len(str(event_id)) > MAX_ID_LENGTH:
            raise Rejected("bad_id", f"the id must be a number or a short string, not {quote(event_id)}")
        return str(event_id)


def _plain_label(label: Any) -> Any:
    """A decoder may give any object, and one class that cannot be saved or sent would stop the daemon for good."""
    label = native(label.value if isinstance(label, enum.Enum) else label)
    if isinstance(label, str):
        if not label.isascii() and _SURROGATE.search(label):
            raise Rejected("bad_label", f"the label {quote(label)} is not valid Unicode")
        return str.__str__(label)
    if type(label) is tuple:
        return tuple(map(_plain_label, label))
    if label is None or type(label) in _SAVED_TYPES:
        return label
    if isinstance(label, int | float):
        return int(label) if isinstance(label, int) else float(label)
    raise Rejected("bad_label", f"the label must be a string, number or bool, not {quote(label)}")
