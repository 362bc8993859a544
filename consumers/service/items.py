"""From the items of a request to the records that a topic would hold."""

import os
from typing import Any

from streamnb._hosting import label_text, quote, with_vectors

from ..errors import Rejected
from ..events.reserved_fields import MAX_ID_LENGTH, ReservedFields, peek, take
from ..records import SKIP, Record
from .journal import Request, items_in

NUMBERS = {int, float, bool}


def new_ids(count: int) -> list[str]:
    digits = os.urandom(16 * count).hex()
    return [digits[i : i + 32] for i in range(0, len(digits), 32)]


class Items:
    """With no --id-field, the id that an event was given is its record's key."""

    def __init__(self, fields: ReservedFields, tenant_field: str | None) -> None:
        self._tenant_field = tenant_field
        self._label, self._id_field = fields.label, fields.id_field

    def event(self, item: Any, offset: int, timestamp: int, new_id: Any) -> Record:
        if not self._id_field:
            return Record(offset, new_id.encode(), item, timestamp)
        if type(item) is dict and not item.get(self._id_field) and peek(item, self._id_field) in (None, ""):
            take(item, self._id_field)
            item[self._id_field] = new_id
        return Record(offset, None, item, timestamp)

    def label(self, item: Any, offset: int, timestamp: int) -> Record:
        if type(item) is not dict or "label" not in item or "event_id" not in item:
            raise Rejected("bad_label", f'a label must be an object with "event_id" and "label", not {quote(item)}')
        event_id = item["event_id"]
        if not (0 < len(event_id) <= MAX_ID_LENGTH if type(event_id) is str else type(event_id) in NUMBERS):
            raise Rejected("bad_id", f"the event_id must be a number or a short string, not {quote(event_id)}")
        body = {self._label: item["label"]}
        if self._tenant_field:
            body[self._tenant_field] = peek(item, self._tenant_field)
        if self._id_field:
            return Record(offset, None, body | {self._id_field: event_id}, timestamp)
        return Record(offset, label_text(event_id).encode(), body, timestamp)

    def records_of(self, request: Request) -> list[Record]:
        """As they were when it was acknowledged."""
        records, time = [], request.timestamp
        replies = [] if request.has_labels else items_in(request.replies)
        for place, item in enumerate(items_in(request.body)):
            offset = request.first + place
            if item is None:  # it was erased
                records.append(Record(offset, None, SKIP, time))
            elif request.has_labels:
                records.append(self.label(item, offset, time))
            else:
                event = with_vectors(item, request.vectors[place]) if request.vectors else item
                records.append(self.event(event, offset, time, replies[place]["event_id"]))
        return records

    def are_same(self, event: Any, other: Any) -> bool:
        """Two with one id, however that and the rest are spelt. It takes the id and the tenant out of both."""
        for path in filter(None, (self._id_field, self._tenant_field)):
            take(event, path)
            take(other, path)
        return _equal(event, other)


def _equal(one: Any, other: Any) -> bool:
    """As JSON values. To Python, true is 1."""
    if type(one) is dict and type(other) is dict:
        return one.keys() == other.keys() and all(_equal(value, other[key]) for key, value in one.items())
    if type(one) is list and type(other) is list:
        return len(one) == len(other) and all(map(_equal, one, other))
    return bool(one == other) and (type(one) is bool) == (type(other) is bool)
