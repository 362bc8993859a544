# cython: boundscheck=True, wraparound=True
"""Which label belongs to which event, by their names and timestamps.

An event's label is the latest one under its names within the wait of it. That depends only on which records have
been read, never on their order. So the store only grows, and needs no note of what the model has learnt.
"""

from typing import Any

from .join_mark import JoinMark, milliseconds
from .waiting.entries import Entry, Erased, HeldLabel, Match, Name, WaitingEvent
from .waiting.log import Log
from .waiting.store import Store


def _order(entry: Entry) -> tuple[int, int, int]:
    return entry.timestamp, entry.partition, entry.offset


def is_later(label: Entry, other: Entry) -> bool:
    return _order(label) > _order(other)


def _find(log: Log, name: Name, first: int, last: int, limit: int) -> list[Any]:
    """The entries with that name and a timestamp from `first` to `last`, the last to come first. 0 is no limit."""
    found = []
    entry = log.entry(log.latest(name))
    while entry is not None and entry.newest >= first:
        if first <= entry.timestamp <= last and name in entry.names:
            found.append(entry)
            if len(found) == limit:
                break
        entry = log.entry(log.before(entry, name))
    return found


class Join:
    """Events from `oldest_event` on are held, and labels as long as an event that they could belong to."""

    def __init__(self, store: Store, mark: JoinMark, label_topic: str) -> None:
        assert mark.settings is not None
        self.store, self.events, self.labels = store, store.events, store.labels
        self.wait = milliseconds(mark.settings.wait)
        self.oldest_event, self.oldest_label = mark.oldest
        self.waiting_labels = mark.waiting[1] if mark.waiting and mark.version else 0
        self._shorter_waits = [
            (milliseconds(era.settings.wait), {(p.topic == label_topic, p.number): end for p, end in era.until})
            for era in mark.eras
            if era.settings.wait != mark.settings.wait
        ]

    def add_event(self, event: WaitingEvent) -> None:
        """One whose wait is over already is only remembered."""
        self.events.append(event, event.timestamp >= self.oldest_event)
        if self.waiting_labels:
            for name in event.names:
                for label in _find(self.labels, name, event.timestamp - self.wait, event.timestamp + self.wait, 0):
                    if self.still_waits(label) and label.timestamp >= self.oldest_event:
                        self.labels.append(
                            Match(label.timestamp, label.partition, label.offset, [name], [], 0), False
                        )
                        self.waiting_labels -= 1

    def add_label(self, label: HeldLabel) -> None:
        if label.timestamp >= self.oldest_label:
            waits = label.is_unmatched and label.timestamp >= self.oldest_event
            self.labels.append(label, waits)
            self.waiting_labels += waits

    def still_waits(self, label: Any) -> bool:
        if type(label) is not HeldLabel or not label.is_unmatched:
            return False
        for entry in _find(self.labels, label.names[0], label.timestamp, label.timestamp, 0):
            if type(entry) is Match and (entry.partition, entry.offset) == (label.partition, label.offset):
                return False
        return True

    def latest_label(self, event: WaitingEvent) -> HeldLabel | None:
        latest, labels = None, self.labels
        first = max(event.timestamp - self.wait, self.oldest_label)
        for name in event.names:
            entry = labels.entry(labels.latest(name))
            while entry is not None and entry.newest >= first:
                counts = self._belongs(event, entry, name) and not entry.is_skipped
                if counts and (latest is None or is_later(entry, latest)):
                    latest, first = entry, entry.timestamp
                entry = labels.entry(labels.before(entry, name))
        return latest

    def labels_of(self, event: WaitingEvent) -> list[HeldLabel]:
        """The earliest first, and with those that were skipped."""
        first, last = event.timestamp - self.wait, event.timestamp + self.wait
        found = [
            entry
            for name in event.names
            for entry in _find(self.labels, name, first, last, 0)
            if self._belongs(event, entry, name)
        ]
        return sorted(found, key=_order)

    def _belongs(self, event: WaitingEvent, entry: Any, name: Name) -> bool:
        if type(entry) is not HeldLabel or entry.names[0] != name or entry.timestamp < self.oldest_label:
            return False
        return abs(entry.timestamp - event.timestamp) <= self._wait_of(event, entry)

    def events_of(self, label: HeldLabel, limit: int) -> list[WaitingEvent]:
        """Those that still wait and are within its reach, the last to come first."""
        if label.timestamp < self.oldest_label:
            return []  # it is not held, so a later correction could not know that it had been learnt
        first = max(label.timestamp - self.wait, self.oldest_event)
        return _find(self.events, label.names[0], first, label.timestamp + self.wait, limit)

    def events_to_check(self, label: HeldLabel, rivals_until: int) -> list[WaitingEvent]:
        """`events_of` in the order of time, less those that an equal label before it has settled.

        Labels under the events' other names have timestamps up to `rivals_until`. Call it before adding the label.
        """
        name, time = label.names[0], label.timestamp
        first = max(time - self.wait, self.oldest_event)
        for earlier in _find(self.labels, name, self.oldest_label, time + self.wait, 1):
            is_equal = type(earlier) is HeldLabel and not earlier.is_skipped and earlier.label == label.label
            is_latest = rivals_until < earlier.timestamp <= time and not self._has_later(earlier)
            if is_equal and is_latest and self._wait_of(earlier, earlier) == self.wait:
                first = max(first, earlier.timestamp + self.wait + 1)
        return sorted(_find(self.events, name, first, time + self.wait, 0), key=_order)

    def _has_later(self, label: Any) -> bool:
        found = _find(self.labels, label.names[0], label.timestamp, label.timestamp + 2 * self.wait, 0)
        return any([is_later(entry, label) for entry in found])

    def is_too_late(self, label: HeldLabel) -> bool:
        """For a label with no event in reach: whether its event was read, and its wait was too short."""
        address = self.events.latest(label.names[0])
        if address < 0:
            return False
        event = self.events.entry(address)
        if event is None:
            # Only its name is remembered. After a lengthening, it may have ended under the shorter wait.
            return not (self._shorter_waits and label.timestamp - self.wait < self.oldest_event)
        is_mended = bool(self._shorter_waits) and label.timestamp - event.timestamp <= self.wait
        return label.names[0] in event.names and event.timestamp <= label.timestamp and not is_mended

    def has_due(self, now: int) -> bool:
        return now > self.oldest_event + self.wait  # a record's timestamp may be too low to subtract from

    def advance(self, now: int) -> bool:
        """Move up to the next wait that has ended by then. Returns whether that is at a new timestamp."""
        before = self.oldest_event
        time = min(self.events.first_waiting(), self.labels.first_waiting(), now - self.wait)
        self.oldest_event = max(self.oldest_event, time)
        self.oldest_label = max(self.oldest_label, time - self.wait)
        return self.oldest_event > before

    def take_due(self) -> Entry | None:
        """The event or unmatched label whose wait ends next. None if it was erased, or has found an event since."""
        if self.events.first_waiting() <= self.labels.first_waiting():
            event: Entry = self.events.take_first()
            return None if type(event) is Erased else event
        label: Entry = self.labels.take_first()
        if not self.still_waits(label):
            return None
        self.waiting_labels -= 1
        return label

    def _wait_of(self, first: Entry, second: Entry) -> int:
        """Two records that were too far apart when they met stay so, even if the wait is lengthened later."""
        for wait, until in self._shorter_waits:
            ends = [until.get((type(entry) is not WaitingEvent, entry.partition), 0) for entry in (first, second)]
            if first.offset < ends[0] and second.offset < ends[1]:
                return wait
        return self.wait
