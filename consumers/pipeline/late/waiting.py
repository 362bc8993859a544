# cython: boundscheck=True, wraparound=True
"""An event as it is kept until its wait ends."""

import pickle
from typing import Any

from ...errors import Rejected
from ...events.decoding import Event
from ...records import Record
from ..step import Said


class Waiting:
    def __init__(
        self,
        record: Record,
        event: Event | None,  # None where the record's bytes stand for it
        label: Any,  # its own
        label_skipped: bool,
        moment: float | None,
        said: Said | None,  # None after a rebuilding
        known_label: Any,  # the last one that had come when it was predicted
    ) -> None:
        self.record, self.event, self.label, self.label_skipped = record, event, label, label_skipped
        self.moment, self.said, self.known_label = moment, said, known_label


def packed(w: Waiting) -> bytes:
    try:
        return pickle.dumps((w.record, w.event, w.label, w.label_skipped, w.moment, w.said, w.known_label), 5)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise Rejected("decoder_failed", f"the event cannot be kept for its label: {error}") from None


def unpacked(content: bytes) -> Waiting:
    return Waiting(*pickle.loads(content))
