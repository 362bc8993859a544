# cython: boundscheck=True, wraparound=True
"""A shard's events, labels and ends of waits, taken in the order of their record time."""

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
        for lane in self._lanes:
            lane.known_end = ends.get(lane.partition, 0)
        return (self._ends_seen_at, self._ends) != before

    def run(self, now: int, outcome: Outcome, has_time: HasTime) -> bool:
        """Returns whether it did all that it can without new records."""
        try:
            return self._run(now, outcome, has_time)
        finally:
            for lane in self._lanes:
                outcome.records[lane.partition.topic] += lane.taken
                lane.taken = 0

    def _run(self, now: int, outcome: Outcome, has_time: HasTime) -> bool:
        engine, policy, done = self._engine, self._engine.policy, 0
        assert policy is not None
        for lane in self._lanes:
            if not lane.fill(now) and lane.end < lane.known_end:
                return True
        busy = [lane for lane in self._lanes if not lane.is_empty()]
        quiet = min([now] + [self._quiet_time(lane) for lane in self._lanes if lane.is_empty()])
        while busy:
            lane, oldest = busy[0], now
            for other in busy:
                oldest = min(oldest, other.oldest)
                if other.comes_before(lane):
                    lane = other
            case = self._first_of(lane, has_time)
            due = min(oldest, case.timestamp)
            if policy.join.has_due(due):
                # If it was there when the ends were fetched, the idle partitions had nothing older.
                due = due if case.record.offset < lane.known_end else int(min(due, quiet))
                if not engine.end_waits(due, outcome, has_time):
                    return False
            self._take(lane, case, now, outcome)
            if not lane.fill(now) and lane.end < lane.known_end:
                return True
            if lane.is_empty():
                busy.remove(lane)
                quiet = min(quiet, self._quiet_time(lane))
            done += 1
            # Once the first few have been quick, the clock need not be read for each.
            if (done < 16 or done % 16 == 0) and not has_time():
                return False
        return engine.end_waits(int(min(quiet, self.newest)), outcome, has_time)

    def _first_of(self, lane: Lane, has_time: HasTime) -> Case:
        case = self._engine.next_case(lane, has_time)
        seconds = case.timestamp / 1000.0
        if seconds >= 0 and not self._timestamps.follows_on(seconds):
            case.timestamp = round(1000 * self._timestamps.judge(case, seconds, lane.seconds_ahead))
        return case

    def _take(self, lane: Lane, case: Case, now: int, outcome: Outcome) -> None:
        self._engine.take(case, outcome)
        if isinstance(case, Labelled):
            self._held.note(lane.partition, case.record.offset, case.timestamp)
        self.newest = max(self.newest, min(lane.oldest, case.timestamp, now))
        lane.drop_first()

    def _quiet_time(self, lane: Lane) -> float:
        """The time up to which an empty lane's partition, read to its last known end, has nothing more to give."""
        known = max(self._quiet_until[lane.partition], self._ends_seen_at, min(lane.last_time, self.newest))
        self._quiet_until[lane.partition] = known
        return known
