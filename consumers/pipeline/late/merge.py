# cython: boundscheck=True, wraparound=True
"""A shard's events, labels and ends of waits, taken in the order of their record time."""

import heapq
import math
from typing import Final

from ...monitoring.warnings import Warnings
from ...outcome import Outcome
from ...records import Offsets, Partition, Record
from ..backlog import HasTime
from ..step import Step
from .advice import warn_of_future
from .labels import LateLabels
from .lane import Lane

_DAY_MS: Final = 86_400_000  # more than a wrong time zone explains


class Merge:
    """A record waits for every partition that is known to have more, as that may have an older one."""

    def __init__(self, lanes: list[Lane], step: Step, labels: LateLabels, newest: int, warnings: Warnings) -> None:
        self.newest = newest
        self._lanes = lanes
        self._step = step
        self._labels = labels
        self._warnings = warnings
        self._quiet_until: dict[Partition, float] = {lane.partition: 0 for lane in lanes}
        self._probe: tuple[float, Offsets] = 0, {}

    def note_ends(self, ends: Offsets, final: bool) -> bool:
        """Returns whether they are news."""
        before, self._probe = self._probe, (math.inf if final else self.newest, ends)
        return self._probe != before

    def run(self, now: int, outcome: Outcome, has_time: HasTime) -> bool:
        """Returns whether it did all that it can without new records."""
        ends, labels = self._probe[1], self._labels
        for lane in self._lanes:
            if not lane.fill(now) and lane.end < ends.get(lane.partition, 0):
                return True
        heads = sorted([lane.rank() for lane in self._lanes if lane.ahead])
        quiet = min([now] + [self._quiet_time(lane) for lane in self._lanes if not lane.ahead])
        while heads:
            time, _, _, lane = heads[0]
            record, end = lane.ahead[0], ends.get(lane.partition, 0)
            if labels.join.has_due(time):
                # A record that was there at the probe knows that the idle partitions had nothing older.
                due = now if record[0] < end else int(quiet)
                for head in heads:
                    due = min(due, head[3].oldest)
                if labels.join.has_due(due) and not labels.end_waits(due, outcome, has_time):
                    return False
            self._take_first(lane, record, now, outcome)
            if not lane.fill(now) and lane.end < end:
                return True
            if lane.ahead:
                heapq.heapreplace(heads, lane.rank())
            else:
                heapq.heappop(heads)
                quiet = min(quiet, self._quiet_time(lane))
            if not has_time():
                return False
        return labels.end_waits(int(min(quiet, self.newest)), outcome, has_time)

    def _take_first(self, lane: Lane, record: Record, now: int, outcome: Outcome) -> None:
        partition, time = lane.partition, record[3]
        if lane.has_labels:
            self._labels.take_label(partition, record, outcome)
        else:
            self._step.apply(outcome.answers_of(partition), record, self._labels, outcome)
        lane.drop_first()
        outcome.records[partition.topic] += 1
        if time > self.newest:
            self.newest = min(time, now)
            if time > now + _DAY_MS:
                warn_of_future(partition, record[0], self._warnings)

    def _quiet_time(self, lane: Lane) -> float:
        """The time up to which an empty lane's partition, read to its probed end, has nothing more to give."""
        self._quiet_until[lane.partition] = max(self._quiet_until[lane.partition], self._probe[0], lane.last_time)
        return self._quiet_until[lane.partition]
