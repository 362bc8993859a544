# cython: boundscheck=True, wraparound=True
"""A partition's backlog, with a look at the timestamps ahead: they need not be in order."""

import collections
import itertools
from typing import Final

import cython

from ..engine.stray_times import CLOCK_SKEW_SECONDS, DAY, FOLLOWERS
from ..records import Partition

if not cython.compiled:
    from ..engine.backlog import Backlog

# Fixed, so that what is seen ahead does not depend on how the records were fetched.
LOOK_AHEAD_RECORDS = 2000
_LOOK_AHEAD_BYTES: Final = 4 << 20
_SKEW_MS: Final = CLOCK_SKEW_SECONDS * 1000
_DAY_MS: Final = DAY * 1000


class Lane(Backlog):
    """`cases` and `records` are those in view. `oldest` is the oldest time there: no wait may end before it.

    `time` is its place among the other lanes.
    """

    def __init__(self, partition: Partition, start: int, has_labels: bool) -> None:
        Backlog.__init__(self, partition, start)
        self.unseen = collections.deque()
        self.has_labels = has_labels
        self.oldest = self.last_time = self.time = 0
        self.known_end = 0  # of its partition
        self.taken = 0  # since this was last reset
        self._rank = has_labels * 2**32 + partition.number
        self._times: collections.deque[int] = collections.deque()
        self._lows: collections.deque[int] = collections.deque()  # the times with none older behind them
        self._bytes = 0

    def fill(self, now: int) -> bool:
        """Returns whether it sees as far as it ever does."""
        unseen, times, lows = self.unseen, self._times, self._lows
        while (has_room := len(times) < LOOK_AHEAD_RECORDS and self._bytes < _LOOK_AHEAD_BYTES) and unseen:
            record = unseen.popleft()
            # A timestamp that is missing, or from the future, holds nothing up.
            if 0 <= (time := record.timestamp) <= now + _SKEW_MS:
                self.last_time = time
            while lows and lows[-1] > self.last_time:
                lows.pop()
            lows.append(self.last_time)
            times.append(self.last_time)
            self.records.append(record)
            self._bytes += len(record.value or b"")
        self.oldest = lows[0] if lows else self.last_time
        # No label may pass an older event: an event hurries for those behind it, and a label keeps its time,
        # unless that is far ahead of the next, which it would hold back.
        self.time = self.oldest
        if self.has_labels and times:
            self.time = times[0]
            if self.time - self.oldest > _DAY_MS and self.time - times[1] > _DAY_MS:
                self.time = times[1]
        return not has_room

    def is_empty(self) -> bool:
        return not self._times

    def comes_before(self, other: "Lane") -> bool:
        """At equal times, events come before labels."""
        return self.time < other.time or (self.time == other.time and self._rank < other._rank)

    def seconds_ahead(self) -> list[float]:
        """The timestamps that follow the first."""
        records = itertools.chain([case.record for case in self.cases], self.records)
        ahead = list(itertools.islice(records, 1, FOLLOWERS + 1))
        return [record.timestamp / 1000.0 for record in ahead if record.timestamp >= 0]

    def drop_first(self) -> None:
        self._bytes -= len(self.cases.popleft().record.value or b"")
        self.taken += 1
        if self._times.popleft() == self._lows[0]:
            self._lows.popleft()
