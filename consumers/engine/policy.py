# cython: boundscheck=True, wraparound=True
"""The label policy: what each event, each label and the end of each wait teaches. It never touches the model."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, Final

import cython

from streamnb._hosting import tenant_key, without_vectors

from ..cases import Answer, Case, Event, Labelled, LateLabel, Lesson
from ..errors import UsageError
from ..records import Partition, Record
from .join import Join
from .join_mark import JoinMark
from .label_filter import LabelFilter
from .options import WaitOptions
from .waiting.entries import HeldLabel, Name, WaitingEvent, unpack, within_tenant
from .waiting.log import NEVER

if not cython.compiled:
    from .join import is_later
    from .waiting.entries import name_of_id, name_of_key

_LATEST: Final = NEVER // 2  # a later timestamp counts as this, so that adding a wait cannot overflow


def _change(before: Any, after: Any) -> str:
    return "joined" if before is None else "withdrawn" if after is None else "corrected"


def _counted_as(outcome: str) -> Lesson:
    lesson = Lesson(None, None, None, None)
    lesson.outcome = outcome
    return lesson


def _names_of(case: Labelled) -> list[Name]:
    """An event goes by its id and its key. A label goes by its id, or else, as a tombstone does, by its key."""
    if case.names is None:
        by_id, key = name_of_id(case.event_id), case.record.key
        case.names = [] if by_id is None else [by_id]
        if key is not None and (by_id is None or type(case) is Event):
            case.names.append(name_of_key(key))
        if case.tenant is not None:
            case.names = [within_tenant(name, tenant_key(case.tenant)) for name in case.names]
    return case.names


def _as_sent(entry: WaitingEvent) -> Any:
    return without_vectors(unpack(entry.features)), entry.past and entry.past.keys


def taught_at_once(event: Event, answer: Answer | None) -> Lesson:
    """With no wait, an event's own label is all there is."""
    lesson = Lesson(event, answer, None, event.label)
    lesson.is_first, lesson.settled = True, event.label
    return lesson


class LabelPolicy:
    """`topics` names where the events and the labels come from. Labels go by an event's id, or else by its key."""

    def __init__(
        self,
        join: Join,
        mark: JoinMark,
        options: WaitOptions,
        labels: LabelFilter,
        topics: tuple[str, str],
        by_id: bool,
        has_tenants: bool = False,
    ) -> None:
        self.join = join
        self.waiting_events = mark.waiting[0] if mark.waiting else 0
        self.unmatched_offsets: set[int] = set()  # of labels to restore that found no event, if the host knows
        self._closed = set(mark.closed)
        self._last_tombstone = mark.last_tombstone
        self._labels = labels
        self._event_topic, self._label_topic = topics
        self._partitions: dict[int, Partition] = {}  # making one takes as long as reading an event
        self._by_id = by_id
        self._has_tenants = has_tenants
        self._last_too_late: str | None = None  # the tenant
        self._keys_may_repeat = by_id or mark.shares_keys
        self._nameless_lead = 0  # by how many the events that no label can find outnumber the others
        self._default, self._confirms = options.default_label, options.silence_confirms
        self.learns_at_end = options.learns_at_end
        # With a default, quick labels are no fair sample: they are all there is of one class.
        self.settles_at_end = self.learns_at_end or options.fills_in
        self._has_skips = any([settings.skip for settings in (labels.settings, *[e.settings for e in mark.eras])])

    def look_up(self, cases: Iterable[Case]) -> None:
        """Work out the names of the cases that come next, and fetch the events that their labels are for."""
        wanted = []
        for case in cases:
            if type(case) is LateLabel:
                wanted += _names_of(case)
            elif type(case) is Event:
                _names_of(case)
        self.join.events.read_ahead(wanted)

    def on_event(self, event: Event, answer: Answer) -> list[Lesson]:
        """The event has been answered, and now waits."""
        entry, join = self._entry_of(event, answer), self.join
        lessons: list[Lesson] = []
        if self._has_tenants and event.tenant is None:
            join.events.append(entry, False)  # no label can come, but the same request may
            return []
        late = join.latest_label(entry)
        label = event.label if late is None else self._labels.renamed(late.label, event.tenant)
        if late is not None and not self._keys_may_repeat:
            self._refuse_shared_key(late, [entry, *join.events_of(late, 0)])
        if label is not None or label != event.label:
            lessons.append(self._relabelled(event, answer, None, label, True))
            lessons[0].outcome = None if label == event.label else _change(event.label, label)
        if label is None:
            self.waiting_events += 1
            self._nameless_lead += 1 if len(entry.names) <= (self._by_id and entry.key is not None) else -1
        join.add_event(entry)
        if entry.timestamp < join.oldest_event:
            lessons += self._end_wait(entry)
        return lessons

    def on_label(self, late: LateLabel) -> tuple[str, list[Lesson]]:
        """Its outcome is `joined`, `corrected`, `withdrawn`, `repeated`, `skipped`, or with no event `waiting`."""
        entry, join = self._held(late), self.join
        lessons: list[Lesson] = []
        if late.is_skipped:
            self._hold(late, entry)
            return "skipped", lessons
        events = join.events_of(entry, 2 if self._keys_may_repeat else 0)
        entry.is_unmatched = not events
        if len(events) > 1 and not self._keys_may_repeat:
            self._refuse_shared_key(entry, events)
        if len(events) > 1:
            # Only tombstones go by the key where labels go by an id.
            rivals = -NEVER if not self._by_id else NEVER if late.record.value is None else self._last_tombstone
            events = join.events_to_check(entry, rivals)
        for event in events:
            if (lesson := self._offer(event, entry)) is not None:
                lessons.append(lesson)
        outcome = "waiting" if entry.is_unmatched else lessons[0].outcome if lessons else "repeated"
        if outcome == "repeated":
            lessons.append(_counted_as(outcome))
        elif entry.is_unmatched and join.is_too_late(entry):
            if late.label is not None and late.label != self._labels.renamed(self._default):  # or nothing is lost
                is_again = late.tenant is not None and late.tenant == self._last_too_late
                self._last_too_late = late.tenant
                lessons.append(_counted_as("late_again" if is_again else "too_late"))
        elif entry.is_unmatched and self._nameless_lead >= 100:
            lack = "no id at --id-field" if self._by_id else "no key; --id-field matches by a field instead"
            raise UsageError(f"labels cannot find their events, since most events have {lack}")
        self._hold(late, entry)
        return str(outcome), lessons

    def on_tick(self) -> list[Lesson]:
        """End the next wait, which `join.advance` has found to be over."""
        entry = self.join.take_due()
        if type(entry) is WaitingEvent:
            return [] if self._is_closed(entry) else self._end_wait(entry)
        return [] if entry is None else [_counted_as("unmatched")]

    def close(self, case: Case, was_counted: bool) -> None:
        """The model refused it, so it is passed over from now on. `was_counted` says that it counted as waiting."""
        self._closed.add((case.partition, case.record.offset))
        self.waiting_events -= was_counted

    def forget(self, owner: int) -> int:
        """Erase a tenant's events and labels. Returns how many of the events were waiting."""
        events, labels = self._count_waiting(self.join.store.erase(owner), lambda: None)
        self.waiting_events -= events
        self.join.waiting_labels -= labels
        return events

    def recount(self, on_progress: Callable[[], None]) -> None:
        """The store may have lost a tenant that the checkpoint still counts."""
        join = self.join
        entries = itertools.chain(join.events.entries(join.oldest_event), join.labels.entries(join.oldest_event))
        self.waiting_events, join.waiting_labels = self._count_waiting(entries, on_progress)

    def _count_waiting(self, entries: Iterable[Any], on_progress: Callable[[], None]) -> tuple[int, int]:
        events = labels = 0
        for entry in entries:
            if entry.timestamp >= self.join.oldest_event:
                events += type(entry) is WaitingEvent and self.is_waiting(entry)
                labels += self.join.still_waits(entry)
            on_progress()
        return events, labels

    def restore_event(self, event: Event, answer: Answer) -> None:
        """Hold it again. Its answer is lost: this one is for --silence-confirms alone, and is never scored."""
        if event.timestamp >= self.join.oldest_event and (event.partition, event.record.offset) not in self._closed:
            entry = self._entry_of(event, answer)
            entry.probabilities = None
            self.join.add_event(entry)

    def restore_label(self, late: LateLabel) -> None:
        if (late.partition, late.record.offset) not in self._closed:
            entry = self._held(late)
            entry.is_unmatched = entry.offset in self.unmatched_offsets
            self._hold(late, entry)

    def is_waiting(self, entry: WaitingEvent) -> bool:
        return not self._is_closed(entry) and self._label_of(entry, self.join.latest_label(entry)) is None

    def note_in(self, mark: JoinMark) -> None:
        mark.oldest = self.join.oldest_event, self.join.oldest_label
        mark.waiting = self.waiting_events, self.join.waiting_labels
        mark.closed, mark.last_tombstone = sorted(self._closed), self._last_tombstone

    def forget_closed(self, mark: JoinMark) -> None:
        """Those that pruning took from the mark."""
        self._closed = set(mark.closed)

    def _entry_of(self, event: Event, answer: Answer) -> WaitingEvent:
        entry = WaitingEvent(
            min(event.timestamp, _LATEST),
            event.partition.number,
            event.record.offset,
            _names_of(event),
            [],
            0,
            event.record.key,
            event.packed,
            event.label,
            event.is_skipped,
            event.moment,
            answer.guess[0],
            answer.guess[1],
            answer.acted,
            answer.memo,
            answer.last_label,
            answer.had_evidence,
            event.past,
        )
        if event.tenant is not None:
            entry.tenant, entry.owner = event.tenant, tenant_key(event.tenant)
        return entry

    def _event_of(self, entry: WaitingEvent) -> Event:
        record = Record(entry.offset, entry.key, None, entry.timestamp, None)
        event = Event(self._partition_of(entry), record, None, None, unpack(entry.features), None)
        event.moment, event.past, event.tenant = entry.moment, entry.past, entry.tenant
        if entry.past is not None:
            event.features.update(entry.past.fields)
        return event

    def _partition_of(self, entry: WaitingEvent) -> Partition:
        if entry.partition not in self._partitions:
            self._partitions[entry.partition] = Partition(self._event_topic, entry.partition)
        return self._partitions[entry.partition]

    def _answer_of(self, entry: WaitingEvent) -> Answer | None:
        if entry.probabilities is None:
            return None
        answer = Answer(
            self._labels.renamed_guess((entry.prediction, entry.probabilities)), entry.acted, entry.memo
        )
        answer.last_label, answer.had_evidence = self._labels.renamed(entry.last_label), entry.had_evidence
        return answer

    def _held(self, late: LateLabel) -> HeldLabel:
        timestamp, number = min(late.timestamp, _LATEST), late.partition.number
        owner = 0 if late.tenant is None else tenant_key(late.tenant)
        return HeldLabel(
            timestamp, number, late.record.offset, _names_of(late), [], 0, late.label, late.is_skipped, False, owner
        )

    def _hold(self, late: LateLabel, entry: HeldLabel) -> None:
        self.join.add_label(entry)
        if late.record.value is None:
            self._last_tombstone = max(self._last_tombstone, entry.timestamp)

    def _refuse_shared_key(self, label: HeldLabel, events: list[WaitingEvent]) -> None:
        """A producer may send the same event twice, and that is no reason to stop."""
        if others := [event for event in events if _as_sent(event) != _as_sent(events[0])]:
            places = [f"{self._event_topic}/{event.partition}/{event.offset}" for event in (others[0], events[0])]
            raise UsageError(
                f"the label {self._label_topic}/{label.partition}/{label.offset} has a key that fits different "
                f"events, {' and '.join(places)}. Begin a new state with --id-field, naming the field that tells "
                "events apart; or, if a label is meant for all the events under its key, the field that they share"
            )

    def _is_closed(self, entry: WaitingEvent) -> bool:
        if self._has_tenants and entry.tenant is None:
            return True
        return bool(self._closed) and (self._partition_of(entry), entry.offset) in self._closed

    def _label_of(self, entry: WaitingEvent, late: HeldLabel | None) -> Any:
        return self._labels.renamed(entry.label if late is None else late.label, entry.tenant)

    def _was_never_labelled(self, entry: WaitingEvent, late: HeldLabel | None) -> bool:
        if entry.label is not None or late is None:
            return entry.label is None
        return all([label.label is None for label in self.join.labels_of(entry)])

    def _offer(self, entry: WaitingEvent, offered: HeldLabel) -> Lesson | None:
        late = self.join.latest_label(entry)
        before, after = self._label_of(entry, late), self._label_of(entry, offered)
        if before == after or self._is_closed(entry) or (late is not None and is_later(late, offered)):
            return None
        self.waiting_events += (after is None) - (before is None)
        if self.learns_at_end:
            return _counted_as(_change(before, after))
        is_first = before is None and self._was_never_labelled(entry, late)
        lesson = self._relabelled(self._event_of(entry), self._answer_of(entry), before, after, is_first)
        lesson.outcome = _change(before, after)
        return lesson

    def _relabelled(self, event: Event, answer: Answer | None, before: Any, after: Any, is_first: bool) -> Lesson:
        lesson = Lesson(event, answer, before, None if self.learns_at_end else after)
        lesson.is_first = is_first
        if is_first and not self.settles_at_end:
            lesson.settled = after
        return lesson

    def _end_wait(self, entry: WaitingEvent) -> list[Lesson]:
        late = self.join.latest_label(entry)
        label, lessons, outcome = self._label_of(entry, late), [], None
        history = self.join.labels_of(entry) if self._has_skips else []
        if label is None:
            self.waiting_events -= 1
            lessons.append(_counted_as("expired"))
            if entry.is_skipped or any([held.is_skipped for held in history]):
                return lessons
            label = self._labels.renamed(entry.prediction if self._confirms else self._default, entry.tenant)
            outcome = "confirmed" if self._confirms else "defaulted"
        if label is None or not self.settles_at_end:
            return lessons
        if self.learns_at_end and self._has_skips:
            # --skip may have been given after a label was read, and before it is learnt.
            read = [held for held in [entry] * (entry.label is not None) + history if not held.is_skipped]
            kept = [held.label for held in read if not self._labels.skips(held.timestamp)]
            if len(kept) < len(read):
                lessons += [_counted_as("skipped")] * (len(read) - len(kept))
                if not kept or kept[-1] is None:
                    return lessons
                label, outcome = self._labels.renamed(kept[-1], entry.tenant), None
        is_due = self.learns_at_end or outcome is not None
        lesson = Lesson(self._event_of(entry), self._answer_of(entry), None, label if is_due else None)
        lesson.is_first = self.learns_at_end or self._was_never_labelled(entry, late)
        lesson.settled, lesson.outcome = label, outcome
        return [*lessons, lesson]
