# cython: boundscheck=True, wraparound=True
"""A shard's events, labels and ends of waits, taken in the order of their record time."""

import heapq
import math

from ..cases import Case, Labelled
from ..engine.backlog import HasTime
from ..engine.engine import Engine
from ..engine.stray_times import StreamTime
from ..outcome import Outcome
from ..records import Offsets, Partition
from .held_offsets import HeldOffsets
from .lane import Lane


class Merge:
    """A record waits for every partition that is known to have more, as that may have an older one.

    `newest` is how far record time has come: the latest that was taken with nothing older in view behind it.
    """

    def __init__(
        self, lanes: list[Lane], engine: Engine, timestamps: StreamTime, held: HeldOffsets, newest: int
    ) -> None:
        self.newest = newest
        self._lanes = lanes
        self._engine = engine
        self._timestamps = timestamps
        self._held = held
        self._quiet_until: dict[Partition, float] = {lane.partition: 0 for lane in lanes}
        self._ends: Offsets = {}
        self._ends_seen_at = 0.0  # in record time

    def note_ends(self, ends: Offsets, final: bool) -> bool:
        """Returns whether they are news."""
        before = self._ends_seen_at, self._ends
        self._ends_seen_at, self._ends = math.inf if final else self.newest, ends
        return (self._ends_seen_at, self._ends) != before

    def run(self, now: int, outcome: Outcome, has_time: HasTime) -> bool:
        """Returns whether it did all that it can without new records."""
        ends, engine, policy = self._ends, self._engine, self._engine.policy
        assert policy is not None
        for lane in self._lanes:
            if not lane.fill(now) and lane.end < ends.get(lane.partition, 0):
                return True
        heads = sorted([lane.rank() for lane in self._lanes if not lane.is_empty()])
        quiet = min([now] + [self._quiet_time(lane) for lane in self._lanes if lane.is_empty()])
        while heads:
            time, _, _, lane = heads[0]
            case = self._first_of(lane, has_time)
            if policy.join.has_due(time):
                # If it was there when the ends were fetched, the idle partitions had nothing older.
                due = now if case.record.offset < ends.get(lane.partition, 0) else int(quiet)
                for _, _, _, other in heads:
                    due = min(due, other.oldest)
                due = min(due, self._time_reached(lane, case))
                if policy.join.has_due(due) and not engine.end_waits(due, outcome, has_time):
                    return False
            self._take(lane, case, now, outcome)
            if not lane.fill(now) and lane.end < ends.get(lane.partition, 0):
                return True
            if lane.is_empty():
                heapq.heappop(heads)
                quiet = min(quiet, self._quiet_time(lane))
            else:
                heapq.heapreplace(heads, lane.rank())
            if not has_time():
                return False
        return engine.end_waits(int(min(quiet, self.newest)), outcome, has_time)

    def _first_of(self, lane: Lane, has_time: HasTime) -> Case:
        case = self._engine.next_case(lane, has_time)
        seconds = case.timestamp / 1000.0
        if seconds >= 0 and not self._timestamps.follows_on(seconds):
            case.timestamp = round(1000 * self._timestamps.judge(case, seconds, lane.seconds_ahead))
        return case

    def _time_reached(self, lane: Lane, case: Case) -> int:
        """A record with no timestamp, or a stray one, moves no clock."""
        return min(lane.oldest, case.timestamp)

    def _take(self, lane: Lane, case: Case, now: int, outcome: Outcome) -> None:
        self._engine.take(case, outcome)
        if isinstance(case, Labelled):
            self._held.note(lane.partition, case.record.offset, case.timestamp)
        self.newest = max(self.newest, min(self._time_reached(lane, case), now))
        lane.drop_first()
        outcome.records[lane.partition.topic] += 1

    def _quiet_time(self, lane: Lane) -> float:
        """The time up to which an empty lane's partition, read to its last known end, has nothing more to give."""
        known = max(self._quiet_until[lane.partition], self._ends_seen_at, min(lane.last_time, self.newest))
        self._quiet_until[lane.partition] = known
        return known
