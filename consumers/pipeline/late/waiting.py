"""An event as it is kept until its wait ends."""

import pickle
from typing import Any, NamedTuple

from ...errors import Rejected
from ...events.decoding import Event
from ...records import Record
from ..step import Said


class Waiting(NamedTuple):
    record: Record
    event: Event | None  # None where the record's bytes stand for it
    label: Any  # its own
    label_skipped: bool
    moment: float | None
    said: Said | None  # None after a rebuilding
    known_label: Any  # the last one that had come when it was predicted


def packed(waiting: Waiting) -> bytes:
    try:
        return pickle.dumps(waiting[:], 5)  # a plain tuple is several times quicker
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise Rejected("decoder_failed", f"the event cannot be kept for its label: {error}") from None


def unpacked(content: bytes) -> Waiting:
    return tuple.__new__(Waiting, pickle.loads(content))
