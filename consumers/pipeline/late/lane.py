# cython: boundscheck=True, wraparound=True
"""A partition's backlog, with a look at the timestamps ahead: they need not be in order."""

import collections

from ...events.reserved_fields import CLOCK_SKEW_SECONDS
from ...records import Partition, Record
from ..backlog import Backlog

# Fixed, so that what is seen ahead does not depend on how the records were fetched.
LOOK_AHEAD_RECORDS = 2000
_LOOK_AHEAD_BYTES = 4 << 20


class Lane(Backlog):
    """`ahead` has the next records to apply, and `records` those after them.

    `oldest` is the oldest time in `ahead`: no wait may end before those have been taken.
    """

    def __init__(self, partition: Partition, start: int, has_labels: bool) -> None:
        Backlog.__init__(self, partition, start)
        self.has_labels = has_labels
        self.ahead: collections.deque[Record] = collections.deque()
        self.oldest = self.last_time = 0
        self._times: collections.deque[int] = collections.deque()
        self._lows: collections.deque[int] = collections.deque()  # the times with none older behind them
        self._bytes = 0

    @property
    def next_offset(self) -> int:
        return self.ahead[0][0] if self.ahead else super().next_offset

    def fill(self, now: int) -> bool:
        """Returns whether it sees as far as it ever does."""
        ahead, lows, records = self.ahead, self._lows, self.records
        while (has_room := len(ahead) < LOOK_AHEAD_RECORDS and self._bytes < _LOOK_AHEAD_BYTES) and records:
            record = records.popleft()
            # A timestamp that is missing, or from the future, holds nothing up.
            if 0 <= record[3] <= now + CLOCK_SKEW_SECONDS * 1000:
                self.last_time = record[3]
            while lows and lows[-1] > self.last_time:
                lows.pop()
            lows.append(self.last_time)
            self._times.append(self.last_time)
            ahead.append(record)
            self._bytes += len(record[2] or b"")
        self.oldest = lows[0] if lows else self.last_time
        return not has_room

    def rank(self) -> tuple[int, bool, int, "Lane"]:
        """No label may pass an older event: an event hurries for those behind it, and a label keeps its time."""
        return self._times[0] if self.has_labels else self.oldest, self.has_labels, self.partition.number, self

    def drop_first(self) -> None:
        self._bytes -= len(self.ahead.popleft()[2] or b"")
        if self._times.popleft() == self._lows[0]:
            self._lows.popleft()
