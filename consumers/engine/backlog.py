# cython: boundscheck=True, wraparound=True
"""One partition's records that were read and are still to be applied."""

import collections
from collections.abc import Callable
from operator import length_hint

from ..cases import Case
from ..records import Batch, Partition, Record

_RECORD_BYTES = 250  # what Python needs besides the value

# Whether there is time for another record.
HasTime = Callable[[], bool]


class Backlog:
    """A record moves from `records` to `cases` when it is prepared, and leaves only once it is applied."""

    def __init__(self, partition: Partition, start: int) -> None:
        self.partition = partition
        self.cases: collections.deque[Case] = collections.deque()
        self.records: collections.deque[Record] = collections.deque()
        self.end = start
        self.unseen = self.records  # where new records go; a subclass may have them wait there
        self._record_bytes = 0.0
        self.was_full = False

    @property
    def next_offset(self) -> int:
        if self.cases:
            return self.cases[0].record.offset
        return (self.records or self.unseen)[0].offset if self.records or self.unseen else self.end

    def offer(self, batch: Batch) -> None:
        """What it has had before is dropped."""
        if batch.records and batch.records[0].offset < self.end:
            batch = batch.split(self.end)[1]
        if records := batch.records:
            sample = records[:: len(records) // 16 + 1]
            self._record_bytes = _RECORD_BYTES + sum([length_hint(record.value) for record in sample]) / len(sample)
            self.unseen.extend(records)
        self.end = max(self.end, batch.end)

    def is_full(self, room: int) -> bool:
        """From `room` bytes up, and then until half is gone: each pause costs a client what it had fetched."""
        self.was_full = len(self.unseen) * self._record_bytes > (room / 2 if self.was_full else room)
        return self.was_full
