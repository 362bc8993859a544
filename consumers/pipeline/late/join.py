# cython: boundscheck=True, wraparound=True
"""Which label belongs to which event, in record time.

An event's label is the latest one under its names within the wait of it. That depends only on which records have
been read, never on their order. So nothing has to note what the model holds of an event: the store tells.
"""

import functools
import pickle
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, Final

import cython

from ...state.join_mark import JoinMark, milliseconds
from ..backlog import HasTime
from .positions import END, LATEST, POSITION_BYTES, Position, parts_of, start_of
from .store import Name, Store
from .tables import NAME_BYTES
from .upcoming import Upcoming

if not cython.compiled:
    from .store import position_in, time_at

# The kinds of entry. An unmatched label also has a row, among the events', which ends its wait.
EVENT: Final = 0
LABEL: Final = 1
SKIPPED: Final = 2
UNMATCHED: Final = 3

Label = tuple[Position, Any]  # None withdraws

_unpickled = functools.lru_cache(1024)(pickle.loads)


def name_of(key: bytes | str) -> Name:
    """A record's key and an id of the same text are different names."""
    data = b"k" + key if isinstance(key, bytes) else b"i" + key.encode(errors="surrogatepass")
    return blake2b(data).digest()[:NAME_BYTES]


def _label_in(entry: bytes) -> Label:
    return position_in(entry), _unpickled(entry[1 + POSITION_BYTES :])


class Join:
    """Events from `oldest_event` on are held, and labels as long as an event that they could belong to."""

    def __init__(self, store: Store, mark: JoinMark, label_topic: str) -> None:
        assert mark.rules is not None
        self.wait = milliseconds(mark.rules.wait)
        self.oldest_event, self.oldest_label = mark.oldest_held()
        self.unmatched = 0
        self.waiting_labels = mark.waiting[1] if mark.waiting and mark.version else 0
        self._store = store
        self._upcoming = Upcoming(store.positions, start_of(self.oldest_event))
        self._shorter_waits = [
            (milliseconds(era.rules.wait), {(p.topic == label_topic, p.number): end for p, end in era.until})
            for era in mark.eras
            if era.rules.wait != mark.rules.wait
        ]

    def add_event(self, at: Position, names: list[Name], content: bytes) -> None:
        self._add_row(at, names, content)
        for name in names:
            self._store.add_entry(name, EVENT, at)

    def add_label(self, at: Position, name: Name, label: Any) -> None:
        if time_at(at, 0) >= self.oldest_label:
            self._store.add_entry(name, LABEL, at + pickle.dumps(label))

    def add_skipped(self, at: Position, name: Name) -> None:
        if time_at(at, 0) >= self.oldest_label:
            self._store.add_entry(name, SKIPPED, at)

    def _add_row(self, at: Position, names: list[Name], content: bytes) -> None:
        self._store.add_row(at, b"".join([b"\0\1\2"[len(names) : len(names) + 1], *names, content]))
        self._upcoming.note(at)

    def row(self, at: Position) -> tuple[list[Name], bytes]:
        """The names and the content that were added there."""
        value, size = self._store.row(at), NAME_BYTES
        return [value[1 + i * size : 1 + (i + 1) * size] for i in range(value[0])], value[1 + value[0] * size :]

    def latest_label(self, event: Position, names: list[Name]) -> Label | None:
        time, latest = time_at(event, 0), b""
        for name in names:
            found = self._store.last_entry(name, LABEL, max(time - self.wait, self.oldest_label), time + self.wait)
            latest = max(latest, found)
        if latest and self._shorter_waits and self._wait_of(event, position_in(latest)) < self.wait:
            return [None, *self.labels(event, names)][-1]
        return _label_in(latest) if latest else None

    def labels(self, event: Position, names: list[Name]) -> list[Label]:
        return [_label_in(entry) for entry in sorted(self._in_reach(event, LABEL, names, 0))]

    def has_had_label(self, event: Position, names: list[Name]) -> bool:
        """Whether any was more than a withdrawal. The first two nearly always tell."""
        for limit in (2, 0):
            for entry in self._in_reach(event, LABEL, names, limit):
                if _label_in(entry)[1] is not None:
                    return True
        return False

    def has_skipped_label(self, event: Position, names: list[Name]) -> bool:
        return bool(self._in_reach(event, SKIPPED, names, 0))

    def events_to_check(self, at: Position, name: Name, label: Any, rivals_until: int) -> list[Position]:
        """The events whose label a new label may change. Call it before adding that.

        Labels under the events' other names have timestamps up to `rivals_until`.
        """
        store, time = self._store, time_at(at, 0)
        first, last = max(time - self.wait, self.oldest_event), time + self.wait
        # A label that is too old to be held must not teach, or the store would not tell.
        events = store.entries(name, EVENT, first, last, 3) if time >= self.oldest_label else []
        if not events:
            self._note_unmatched(at, name)
        elif len(events) == 3:
            # A later label keeps the events in its reach, and an equal one before leaves nothing to change.
            for later in store.entries(name, LABEL, time + 1, LATEST, 1):
                if self._has_whole_wait(later):
                    last = min(last, time_at(later, 1) - self.wait - 1)
            earlier = store.last_entry(name, LABEL, self.oldest_label, time)
            is_equal = earlier and time_at(earlier, 1) > rivals_until and _label_in(earlier)[1] == label
            if is_equal and self._has_whole_wait(earlier):
                first = max(first, time_at(earlier, 1) + self.wait + 1)
            events = store.entries(name, EVENT, first, last, 0) if first <= last else []
        return [position_in(entry) for entry in events]

    def note_matched(self, event: Position, names: list[Name]) -> None:
        time = time_at(event, 0)
        for name in names if self.waiting_labels else []:
            for entry in self._store.entries(
                name, UNMATCHED, max(time - self.wait, self.oldest_event), time + self.wait, 0
            ):
                self._store.remove_entry(name, entry)
                self.waiting_labels -= 1

    def _note_unmatched(self, at: Position, name: Name) -> None:
        if time_at(at, 0) < self.oldest_event:
            self.unmatched += 1
        else:
            self._add_row(at, [name], b"")
            self._store.add_entry(name, UNMATCHED, at)
            self.waiting_labels += 1

    def has_due(self, now: int) -> bool:
        return now - self.wait > self.oldest_event

    def next_due(self, now: int, has_time: HasTime) -> Position | None:
        """The next event whose wait has ended by then. If time runs out, it stops between two timestamps."""
        while True:
            at = self._upcoming.first()
            if at is END or time_at(at, 0) >= now - self.wait:
                self._move_to(now - self.wait)
                return None
            if time_at(at, 0) > self.oldest_event:
                self._move_to(time_at(at, 0))
                if not has_time():
                    return None
            self._upcoming.drop_first()
            if not at[8]:
                return at
            self._end_wait_of_label(at)

    def _end_wait_of_label(self, at: Position) -> None:
        name = self.row(at)[0][0]
        for entry in self._store.entries(name, UNMATCHED, time_at(at, 0), time_at(at, 0), 0):
            self._store.remove_entry(name, entry)
            self.waiting_labels -= 1
            self.unmatched += 1

    def events(self) -> Iterator[Position]:
        low = start_of(self.oldest_event)
        while found := self._store.positions(low):
            yield from [at for at in found if not parts_of(at)[1]]
            low = found[-1] + b"\0"

    def release(self, version: bytes, oldest: tuple[int, int]) -> None:
        """A checkpoint with this version and these oldest timestamps is saved."""
        events, labels = oldest
        self._store.release(version, events, {EVENT: events, UNMATCHED: events, LABEL: labels, SKIPPED: labels})

    def _move_to(self, time: int) -> None:
        self.oldest_event = max(self.oldest_event, time)
        self.oldest_label = max(self.oldest_label, time - self.wait)

    def _in_reach(self, event: Position, kind: int, names: list[Name], limit: int) -> list[bytes]:
        time = time_at(event, 0)
        first, last = max(time - self.wait, self.oldest_label), time + self.wait
        found = [entry for name in names for entry in self._store.entries(name, kind, first, last, limit)]
        return [
            entry for entry in found if abs(time_at(entry, 1) - time) <= self._wait_of(event, position_in(entry))
        ]

    def _has_whole_wait(self, label: bytes) -> bool:
        return self._wait_of(position_in(label), position_in(label)) == self.wait

    def _wait_of(self, event: Position, label: Position) -> int:
        """Two records that were too far apart when they met stay so, or the store would tell what never was."""
        for wait, until in self._shorter_waits:
            places = [parts_of(event)[1:], parts_of(label)[1:]]
            if all(offset < until.get((is_label, number), 0) for is_label, number, offset in places):
                return wait
        return self.wait
