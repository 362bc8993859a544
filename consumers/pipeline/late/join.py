"""Which label belongs to which event, in record time.

An event's label is the latest one under its names within the wait of it. That depends only on which records have
been read, never on their order. So nothing has to note what the model holds of an event: the rows tell.
"""

import hashlib
import math
import pickle
from collections.abc import Iterator, Sequence
from typing import Any

from ...state.join_mark import JoinMark
from ..backlog import HasTime
from .store import END, Position, Store, Upcoming, parts_of, start_of, time_of
from .tables import EVENTS, LABELS, PREFIX_BYTES

# The first byte of a prefix. An unmatched label has a second row, among the events, which ends its wait.
_EVENT, _LABEL, _SKIPPED, _UNMATCHED = b"e", b"l", b"s", b"u"

Name = bytes
Label = tuple[Position, Any]  # None withdraws


def name_of(key: bytes | str) -> Name:
    """A record's key and an id of the same text are different names."""
    data = b"k" + key if isinstance(key, bytes) else b"i" + key.encode(errors="surrogatepass")
    return hashlib.blake2b(data, digest_size=PREFIX_BYTES - 1).digest()


def _first_alive(watermark: float, span: float) -> int:
    """By format 1's own arithmetic, so that no record on the edge expires twice."""
    guess = math.ceil((watermark - span) * 1000)
    return next(time for time in range(guess - 2, guess + 3) if not time / 1000 + span < watermark)


class Join:
    """Events from `oldest_event` on are held, and labels as long as an event that they could belong to."""

    def __init__(self, store: Store, mark: JoinMark, topics: tuple[str, str]) -> None:
        assert mark.rules is not None
        self.wait = int(mark.rules.wait * 1000 + 1e-6)
        self.oldest_event, self.oldest_label = mark.oldest or (0, 0)
        if mark.oldest is None and mark.watermark is not None:
            wait = (mark.eras[0].rules if mark.eras else mark.rules).wait
            self.oldest_event, self.oldest_label = (max(_first_alive(mark.watermark, n * wait), 0) for n in (1, 2))
        self.unmatched = 0
        self.waiting_labels = mark.waiting[1] if mark.waiting and mark.version else 0
        self._store = store
        self._upcoming = Upcoming(store, start_of(self.oldest_event))
        self._shorter_waits = [
            (int(era.rules.wait * 1000 + 1e-6), {(p.topic == topics[1], p.number): end for p, end in era.until})
            for era in mark.eras
            if era.rules.wait != mark.rules.wait
        ]

    def add_event(self, at: Position, names: Sequence[Name], content: bytes) -> None:
        self._store.add(EVENTS, at, [_EVENT + name for name in names], content)
        self._upcoming.note(at)

    def add_label(self, at: Position, name: Name, label: Any) -> None:
        if time_of(at) >= self.oldest_label:
            self._store.add(LABELS, at, [_LABEL + name], pickle.dumps(label))

    def add_skipped(self, at: Position, name: Name) -> None:
        if time_of(at) >= self.oldest_label:
            self._store.add(LABELS, at, [_SKIPPED + name], b"")

    def event(self, at: Position) -> tuple[list[Name], bytes]:
        prefixes, content = self._store.row(EVENTS, at)
        return [prefix[1:] for prefix in prefixes], content

    def latest_label(self, event: Position, names: Sequence[Name]) -> Label | None:
        if self._shorter_waits:
            return max(self.labels(event, names), key=lambda label: label[0], default=None)
        low, high = self._around(event, self.oldest_label)
        latest = None
        for name in names:
            if found := self._store.last_listed(_LABEL + name, low, high):
                latest = low = found
        return None if latest is None else self._label(latest)

    def labels(self, event: Position, names: Sequence[Name]) -> list[Label]:
        return [self._label(at) for at in self._in_reach(event, _LABEL, names)]

    def has_skipped_label(self, event: Position, names: Sequence[Name]) -> bool:
        return bool(self._in_reach(event, _SKIPPED, names))

    def events_to_check(self, at: Position, name: Name, label: Any, rivals_until: float) -> list[Position]:
        """The events whose label a new label may change. Call it before adding that.

        Labels under the events' other names have timestamps up to `rivals_until`.
        """
        low, high = self._around(at, self.oldest_event)
        events = self._store.listed(_EVENT + name, low, high, limit=3)
        if not events:
            self._note_unmatched(at, name)
        if len(events) < 3:
            return events
        if not self._shorter_waits:
            # A later label keeps the events in its reach, and an equal one before leaves nothing to change.
            if later := self._store.listed(_LABEL + name, at, END, limit=1):
                high = min(high, start_of(time_of(later[0]) - self.wait))
            earlier = self._store.last_listed(_LABEL + name, start_of(self.oldest_label), at)
            if earlier and time_of(earlier) > rivals_until and self._label(earlier)[1] == label:
                low = max(low, start_of(time_of(earlier) + self.wait + 1))
        return self._store.listed(_EVENT + name, low, high) if low < high else []

    def note_matched(self, event: Position, names: Sequence[Name]) -> None:
        for name in names if self.waiting_labels else ():
            for at in self._store.listed(_UNMATCHED + name, *self._around(event, self.oldest_event)):
                self._store.unlist(_UNMATCHED + name, at)
                self.waiting_labels -= 1

    def _note_unmatched(self, at: Position, name: Name) -> None:
        if time_of(at) < self.oldest_event:
            self.unmatched += 1
        else:
            self._store.add(EVENTS, at, [_UNMATCHED + name], b"")
            self._upcoming.note(at)
            self.waiting_labels += 1

    def has_due(self, now: int) -> bool:
        return now - self.wait > self.oldest_event

    def advance(self, now: int, has_time: HasTime) -> Iterator[Position]:
        """The events whose wait has ended by then. If time runs out, it stops between two timestamps."""
        end = start_of(now - self.wait)
        while (at := self._upcoming.first()) < end:
            if time_of(at) > self.oldest_event:
                self._move_to(time_of(at))
                if not has_time():
                    return
            self._upcoming.drop_first()
            if not parts_of(at)[1]:
                yield at
            elif self._store.listed(prefix := self._store.row(EVENTS, at)[0][0], at, at + b"\0"):
                self._store.unlist(prefix, at)
                self.waiting_labels -= 1
                self.unmatched += 1
        self._move_to(now - self.wait)

    def events(self) -> Iterator[Position]:
        low = start_of(self.oldest_event)
        while found := self._store.positions(EVENTS, low):
            yield from (at for at in found if not parts_of(at)[1])
            low = found[-1] + b"\0"

    def _move_to(self, time: int) -> None:
        self.oldest_event = max(self.oldest_event, time)
        self.oldest_label = max(self.oldest_label, time - self.wait)

    def _around(self, at: Position, oldest: int) -> tuple[Position, Position]:
        time = time_of(at)
        return start_of(max(time - self.wait, oldest)), start_of(time + self.wait + 1)

    def _label(self, at: Position) -> Label:
        return at, pickle.loads(self._store.row(LABELS, at)[1])

    def _in_reach(self, event: Position, kind: bytes, names: Sequence[Name]) -> list[Position]:
        span = self._around(event, self.oldest_label)
        found = [at for name in names for at in self._store.listed(kind + name, *span)]
        return [at for at in found if abs(time_of(at) - time_of(event)) <= self._wait_between(event, at)]

    def _wait_between(self, *pair: Position) -> int:
        """Two records that were too far apart when they met stay so, or the rows would tell what never was."""
        places = [parts_of(at)[1:] for at in pair]
        for wait, until in self._shorter_waits:
            if all(offset < until.get((is_label, number), 0) for is_label, number, offset in places):
                return wait
        return self.wait
