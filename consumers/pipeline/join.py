"""Joins events with their late labels, in record time.

An event's label is the latest one under its key within `wait` of it. That depends only on which records
have been read and on the watermark, never on the order of reading. So a restart can read the same records
again without learning, and know what the saved model already holds.
"""

import collections
import dataclasses
import heapq
import itertools
import math
from collections.abc import Callable
from typing import Any

from ..records import Offsets, Partition, Record
from ..state.shard import JoinMark
from .step import Guess

# What Python needs for one waiting record besides its bytes, and for each class of its prediction.
ENTRY_BYTES = 900
CLASS_BYTES = 80


@dataclasses.dataclass(eq=False, slots=True)
class Entry:
    """A waiting event, or a label. `names` are what it joins under; an event with an id has two."""

    partition: Partition
    record: Record
    names: tuple[Any, ...]
    label: Any  # an event's own label; None on a label record withdraws
    is_event: bool
    guess: Guess | None = None
    moment: float | None = None
    learnt: Any = None
    matched: bool = False
    alive: bool = True
    size: int = 0

    @property
    def time(self) -> float:
        return self.record[3] / 1000

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.record[3], self.partition.number, self.record[0]


# Replaces what the model has for an event by this label, which may be None. Returns whether it could.
Relabel = Callable[[Entry, Any], bool]


class Join:
    """Until `resume` is called it only rebuilds, and teaches nothing."""

    def __init__(self, mark: JoinMark, wait: float, default: Any, relabel: Relabel, counts: dict[str, int]) -> None:
        self.watermark = -math.inf if mark.watermark is None else mark.watermark
        self.size = self.waiting_events = self.waiting_labels = 0
        self._wait = wait
        self._default = default
        self._relabel = relabel
        self._counts = counts
        self._replaying = True
        # Events that left early, which reading again would not tell.
        self._closed = set(mark.closed)
        self._events: dict[Any, dict[Entry, None]] = {}
        self._labels: dict[Any, dict[Entry, None]] = {}
        self._queues: dict[Partition, collections.OrderedDict[Entry, None]] = {}
        self._deadlines: list[tuple[float, int, Entry]] = []
        self._sequence = itertools.count()

    def add(self, entry: Entry) -> None:
        if (entry.partition, entry.record[0]) in self._closed:
            return
        if self._replaying and self._end_of(entry) < self.watermark:
            return
        classes = len(entry.guess[1]) if entry.guess else 0
        entry.size = ENTRY_BYTES + len(entry.record[2] or b"") + len(entry.record[1] or b"") + CLASS_BYTES * classes
        self.size += entry.size
        self._queues.setdefault(entry.partition, collections.OrderedDict())[entry] = None
        for name in entry.names:
            (self._events if entry.is_event else self._labels).setdefault(name, {})[entry] = None
        # A label that was overdue before the restart has been counted then.
        overdue = self._replaying and entry.time + self._wait < self.watermark
        self._schedule(entry, self._end_of(entry) if overdue else entry.time + self._wait)
        if entry.is_event:
            self.waiting_events += entry.learnt is None
            self._settle(entry)
        else:
            self.waiting_labels += 1
            for event in self._events_of(entry):
                self._settle(event)

    def resume(self) -> None:
        self._replaying = False

    def close(self, partition: Partition, offset: int) -> None:
        """Keep an event out of any later rebuilding."""
        self._closed.add((partition, offset))

    def advance(self, watermark: float) -> None:
        """End the waits that lie before this record time."""
        self.watermark = max(self.watermark, watermark)
        while self._deadlines and self._deadlines[0][0] < self.watermark:
            deadline, _, entry = heapq.heappop(self._deadlines)
            if not entry.alive:
                continue
            if entry.is_event and entry.learnt is None:
                self._counts["expired"] += 1
                if self._default is not None and self._relabel(entry, self._default):
                    self._counts["defaulted"] += 1
            if deadline < self._end_of(entry):
                self._counts["unmatched"] += not entry.matched
                self._schedule(entry, self._end_of(entry))
            else:
                self._remove(entry)

    def shrink_to(self, limit: int) -> None:
        """Drop the oldest records, each partition's in offset order, so that none is read again."""
        while self.size > limit:
            oldest = min((next(iter(queue)) for queue in self._queues.values() if queue), key=lambda e: e.time)
            for event in [] if oldest.is_event else self._events_of(oldest):
                self._leave_early(event)
            self._counts["evicted"] += oldest.learnt is None and not oldest.matched
            self._remove(oldest)
        if len(self._deadlines) > 2 * sum(map(len, self._queues.values())) + 100:
            self._deadlines = [item for item in self._deadlines if item[2].alive]
            heapq.heapify(self._deadlines)

    def mark(self, applied: Offsets) -> JoinMark:
        reread = applied | {p: next(iter(queue)).record[0] for p, queue in self._queues.items() if queue}
        self._closed = {(p, offset) for p, offset in self._closed if offset >= reread[p]}
        watermark = self.watermark if math.isfinite(self.watermark) else None
        return JoinMark(watermark, sorted(reread.items()), sorted(self._closed))

    def _end_of(self, entry: Entry) -> float:
        """A label stays as long as any event that it could belong to."""
        return entry.time + (self._wait if entry.is_event else 2 * self._wait)

    def _schedule(self, entry: Entry, deadline: float) -> None:
        heapq.heappush(self._deadlines, (deadline, next(self._sequence), entry))

    def _in_reach(self, event: Entry, label: Entry) -> bool:
        return abs(event.record[3] - label.record[3]) <= self._wait * 1000

    def _events_of(self, label: Entry) -> list[Entry]:
        return [event for event in self._events.get(label.names[0], ()) if self._in_reach(event, label)]

    def _settle(self, event: Entry) -> None:
        labels = [
            label for name in event.names for label in self._labels.get(name, ()) if self._in_reach(event, label)
        ]
        for label in labels:
            self.waiting_labels -= not label.matched
            label.matched = True
        wanted = max(labels, key=lambda label: label.rank).label if labels else event.label
        if wanted == event.learnt:
            return
        if not self._replaying:
            if not self._relabel(event, wanted):
                self._leave_early(event)
                return
            self._counts["joined" if event.learnt is None else "withdrawn" if wanted is None else "corrected"] += 1
        self.waiting_events += (wanted is None) - (event.learnt is None)
        event.learnt = wanted

    def _leave_early(self, event: Entry) -> None:
        self.close(event.partition, event.record[0])
        self._remove(event)

    def _remove(self, entry: Entry) -> None:
        entry.alive = False
        self.size -= entry.size
        del self._queues[entry.partition][entry]
        if entry.is_event:
            self.waiting_events -= entry.learnt is None
        else:
            self.waiting_labels -= not entry.matched
        index = self._events if entry.is_event else self._labels
        for name in entry.names:
            del index[name][entry]
            if not index[name]:
                del index[name]
