# cython: boundscheck=True, wraparound=True
"""Records that were read and are still to be applied."""

import collections
from collections.abc import Callable

from ..records import Batch, Partition, Record

_RECORD_BYTES = 250  # what Python needs besides the value

# Whether there is time for another record.
HasTime = Callable[[], bool]


class Backlog:
    """One partition's. A record leaves `records` only once it is applied."""

    def __init__(self, partition: Partition, start: int) -> None:
        self.partition = partition
        self.records: collections.deque[Record] = collections.deque()
        self.end = start
        self._record_bytes = 0.0
        self._full = False

    @classmethod
    def of(cls, batch: Batch) -> "Backlog":
        backlog = cls(batch.partition, batch.end)
        backlog.records.extend(batch.records)
        return backlog

    @property
    def next_offset(self) -> int:
        return self.records[0][0] if self.records else self.end

    def offer(self, batch: Batch) -> None:
        """What it has had before is dropped."""
        if batch.records and batch.records[0][0] < self.end:
            batch = batch.split(self.end)[1]
        if records := batch.records:
            sample = records[:: len(records) // 16 + 1]
            self._record_bytes = _RECORD_BYTES + sum([len(record[2] or b"") for record in sample]) / len(sample)
            self.records.extend(records)
        self.end = max(self.end, batch.end)

    def drop(self, count: int) -> None:
        """The first so many records were applied."""
        if count == len(self.records):
            self.records.clear()
        else:
            for _ in range(count):
                self.records.popleft()

    def is_full(self, room: int) -> bool:
        """From `room` bytes up, and then until half is gone: each pause costs a client what it had fetched."""
        self._full = len(self.records) * self._record_bytes > (room / 2 if self._full else room)
        return self._full
