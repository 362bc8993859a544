"""From the items of a request to the records that a topic would hold."""

import os
from typing import Any

from streamnb._hosting import label_text, quote, with_vectors

from ..errors import Rejected
from ..events.reserved_fields import MAX_ID_LENGTH, ReservedFields, peek, take
from ..records import Record
from .journal import Request, items_in

NUMBERS = {int, float, bool}


def new_ids(count: int) -> list[str]:
    digits = os.urandom(16 * count).hex()
    return [digits[i : i + 32] for i in range(0, len(digits), 32)]


class Items:
    """With no --id-field, the id that an event was given is its record's key."""

    def __init__(self, fields: ReservedFields) -> None:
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
        if self._id_field:
            return Record(offset, None, {self._label: item["label"], self._id_field: event_id}, timestamp)
        return Record(offset, label_text(event_id).encode(), {self._label: item["label"]}, timestamp)

    def records_of(self, request: Request) -> list[Record]:
        """As they were when it was acknowledged."""
        items, time = enumerate(items_in(request.body), request.first), request.timestamp
        if request.has_labels:
            return [self.label(item, offset, time) for offset, item in items]
        if request.vectors:
            items = enumerate(map(with_vectors, items_in(request.body), request.vectors), request.first)
        ids = [reply["event_id"] for reply in items_in(request.replies)]
        return [self.event(item, offset, time, ids[offset - request.first]) for offset, item in items]

    def are_same(self, event: Any, other: Any) -> bool:
        """Two with one id, however that and the rest are spelt. It takes the id out of both."""
        if self._id_field:
            take(event, self._id_field)
            take(other, self._id_field)
        return _equal(event, other)


def _equal(one: Any, other: Any) -> bool:
    """As JSON values. To Python, true is 1."""
    if type(one) is dict and type(other) is dict:
        return one.keys() == other.keys() and all(_equal(value, other[key]) for key, value in one.items())
    if type(one) is list and type(other) is list:
        return len(one) == len(other) and all(map(_equal, one, other))
    return bool(one == other) and (type(one) is bool) == (type(other) is bool)
