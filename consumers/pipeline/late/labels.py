# cython: boundscheck=True, wraparound=True
"""Labels that come on their own topic: what each record, and the end of each wait, teaches."""

from typing import Any

import cython

from streamnb import InvalidSample
from streamnb._hosting import Teacher, label_text, quote

from ...clock import Clock
from ...errors import Rejected
from ...events.reader import Opened, timestamp_of
from ...outcome import Answers, Outcome
from ...records import SKIP, Partition, Record
from ...state.join_mark import JoinMark
from ..backlog import HasTime
from ..label_filter import LabelFilter
from ..options import LabelOptions
from ..step import LabelSource, Said, Step
from .advice import default_refused
from .join import Join, Label
from .lessons import Lessons
from .positions import LATEST, Position, parts_of
from .replay_notes import Clamps, Ladder
from .store import Name
from .waiting import Waiting

if not cython.compiled:
    from .join import name_of
    from .positions import position
    from .waiting import packed, unpacked


class LateLabels(LabelSource):
    def __init__(
        self,
        step: Step,
        teacher: Teacher,
        labels: LabelFilter,
        join: Join,
        mark: JoinMark,
        topic: str,
        options: LabelOptions,
        clock: Clock,
    ) -> None:
        super().__init__(comes_later=True)
        self.join = join
        self.ladder = Ladder(mark.rungs, join.wait)
        self.clamps = Clamps(mark.clamps)
        self.closed = set(mark.closed)
        self.waiting_events = mark.waiting[0] if mark.waiting else 0
        self.overdue = 0  # events that came after the end of their wait
        self.nameless = 0  # events that no label can find
        self.last_tombstone = mark.last_tombstone
        self._step = step
        self._teacher = teacher
        self._labels = labels
        self._topic = topic
        self._options = options
        self._clock = clock
        self._passes_all = labels.passes_all
        self._plain = step.reader.plain
        self._by_id = step.reader.fields.id_field is not None
        self._timed = step.is_timed()
        self._at_end = options.learns_at_end
        self._keeps_first = not (self._at_end or step.unlearns())
        # With a default, quick labels are no fair sample: they are all there is of one class.
        self._settles_at_end = self._at_end or options.fills_in
        self._has_skips = any(rules.skip for rules in (labels.rules, *(era.rules for era in mark.eras)))
        self._lessons = Lessons(step, teacher, labels, topic)

    def take(self, answers: Answers, record: Record, opened: Opened, said: Said, outcome: Outcome) -> None:
        partition, join = answers.partition, self.join
        at, names = position(timestamp_of(record), False, partition.number, record[0]), _names(record, opened[2])
        moment = None
        if self._timed:
            seconds = self._step.reader.seconds(record, opened[3])
            moment = self.clamps.moment(partition, record[0], seconds, self._clock.time())
        waiting = self._waiting(record, opened, self._labels, moment, said)
        content = packed(waiting)
        late = join.latest_label(at, names)
        label = self._label_of(waiting, late)
        if label is not None:
            try:
                self._teacher.check_label(label)
                self._relabel(waiting, None, label, True, outcome)
            except InvalidSample:
                self.closed.add((partition, record[0]))
                raise
        if late is not None:
            join.note_matched(at, names)
            if label != (own := self._renamed(waiting.label)):
                outcome.late_labels[_change(own, label)] += 1
        outcome.skipped_labels += waiting.label_skipped
        if label is None:
            self.waiting_events += 1
            self.nameless += (opened[2] is None or opened[2] == "") if self._by_id else record[1] is None
        if record[3] < join.oldest_event:
            self.overdue += label is None
            self._end_wait(at, names, content, outcome)
        else:
            join.add_event(at, names, content)
            self.ladder.note(partition, record[0], record[3])

    def take_label(self, partition: Partition, record: Record, outcome: Outcome) -> None:
        try:
            if (read := self._read_label(partition, record, self._labels)) is None:
                outcome.skipped += 1
                return
            at, name, label = read
            skipped = not self._passes_all and self._labels.skips(record[3])
            if label is not None and not skipped:
                self._teacher.check_label(self._renamed(label))
        except (Rejected, InvalidSample) as error:
            if isinstance(error, InvalidSample):
                self.closed.add((partition, record[0]))
            outcome.reject(partition, record, error)
            return
        outcome.skipped_labels += skipped
        if not skipped:
            # Only tombstones go by the key where labels go by an id.
            rivals = -1 if not self._by_id else LATEST if record[2] is None else self.last_tombstone
            for event in self.join.events_to_check(at, name, label, rivals):
                self._offer(event, (at, label), outcome)
        self._keep_label(partition, record, read, skipped)

    def end_waits(self, now: int, outcome: Outcome, has_time: HasTime) -> bool:
        """Returns whether all that ended by then are done."""
        while (at := self.join.next_due(now, has_time)) is not None:
            if not self._is_closed(at):
                names, content = self.join.row(at)
                self._end_wait(at, names, content, outcome)
        if self.join.unmatched:
            outcome.late_labels["unmatched"] += self.join.unmatched
            self.join.unmatched = 0
        return not self.join.has_due(now)

    def restore(self, partition: Partition, record: Record, labels: LabelFilter) -> None:
        """Hold a record again that was taken before the checkpoint, under these rules. It teaches nothing."""
        is_label = partition.topic != self._topic
        oldest = self.join.oldest_label if is_label else self.join.oldest_event
        if record[3] < oldest or (partition, record[0]) in self.closed:
            return
        try:
            if not is_label:
                self._restore_event(partition, record, labels)
            elif read := self._read_label(partition, record, labels):
                self._keep_label(partition, record, read, labels.skips(record[3]))
        except (Rejected, InvalidSample):
            pass  # as it was the first time; the count of waiting events shows if not

    def is_waiting(self, at: Position) -> bool:
        names, content = self.join.row(at)
        return (
            not self._is_closed(at) and self._label_of(unpacked(content), self.join.latest_label(at, names)) is None
        )

    def _restore_event(self, partition: Partition, record: Record, labels: LabelFilter) -> None:
        opened = self._step.reader.event(partition, record)
        if not isinstance(opened, tuple):
            return
        self._step.served.answer(opened[0])  # refuses what it refused before
        moment = None
        if self._timed:
            moment = self.clamps.moment_again(partition, record[0], self._step.reader.seconds(record, opened[3]))
        content = packed(self._waiting(record, opened, labels, moment, None))
        self.join.add_event(
            position(record[3], False, partition.number, record[0]), _names(record, opened[2]), content
        )
        self.ladder.note(partition, record[0], record[3])

    def _waiting(
        self, record: Record, opened: Opened, labels: LabelFilter, moment: float | None, said: Said | None
    ) -> Waiting:
        skipped = opened[1] is not None and labels.skips(record[3])
        label = None if skipped or opened[1] is None else labels.admitted(opened[1])
        event = None if self._plain else opened[0]
        return Waiting(record, event, label, skipped, moment, said, self._lessons.baseline.last)

    def _read_label(
        self, partition: Partition, record: Record, labels: LabelFilter
    ) -> tuple[Position, Name, Any] | None:
        """A tombstone has no id, so it always goes by its key."""
        id_field, key, label = self._step.reader.fields.id_field, record[1], None
        name = None if key is None else name_of(key)
        if record[2] is not None:
            if (read := self._step.reader.label(partition, record)) is SKIP:
                return None
            label = read[0] if labels.passes_all else None if labels.skips(record[3]) else labels.admitted(read[0])
            if id_field:
                name = _name_of_id(read[1])
        if name is None:
            needed = f"the field {quote(id_field)}" if id_field and record[2] else "its event's key"
            raise Rejected("bad_id", f"a label record needs {needed}")
        return position(timestamp_of(record), True, partition.number, record[0]), name, label

    def _keep_label(
        self, partition: Partition, record: Record, read: tuple[Position, Name, Any], skipped: bool
    ) -> None:
        at, name, label = read
        if skipped:
            self.join.add_skipped(at, name)
        elif label is not None or not self._keeps_first:  # or the store would say that it was unlearnt
            self.join.add_label(at, name, label)
        if record[2] is None:
            self.last_tombstone = min(max(self.last_tombstone, record[3]), LATEST)
        self.ladder.note(partition, record[0], record[3])

    def _is_closed(self, at: Position) -> bool:
        return bool(self.closed) and self._place_of(at) in self.closed

    def _place_of(self, at: Position) -> tuple[Partition, int]:
        _, _, number, offset = parts_of(at)
        return Partition(self._topic, number), offset

    def _renamed(self, label: Any) -> Any:
        return label if self._passes_all else self._labels.renamed(label)

    def _label_of(self, waiting: Waiting, late: Label | None) -> Any:
        return self._renamed(waiting.label if late is None else late[1])

    def _offer(self, at: Position, offered: Label, outcome: Outcome) -> None:
        if self._is_closed(at):
            return
        names, content = self.join.row(at)
        waiting, late = unpacked(content), self.join.latest_label(at, names)
        old, new = self._label_of(waiting, late), self._label_of(waiting, offered)
        if old == new or (late is not None and late[0] > offered[0]):
            return
        if old is not None and self._keeps_first:
            outcome.late_labels["too_late"] += 1
            return
        first = old is None and self._was_never_labelled(at, names, waiting, late)
        try:
            self._relabel(waiting, old, new, first, outcome)
        except InvalidSample as error:
            self.closed.add(self._place_of(at))
            self.waiting_events -= old is None
            outcome.reject(self._place_of(at)[0], waiting.record, error)
        else:
            self.waiting_events += (new is None) - (old is None)
            outcome.late_labels[_change(old, new)] += 1

    def _was_never_labelled(self, at: Position, names: list[Name], waiting: Waiting, late: Label | None) -> bool:
        return waiting.label is None and (late is None or not self.join.has_had_label(at, names))

    def _relabel(self, waiting: Waiting, old: Any, new: Any, first: bool, outcome: Outcome) -> None:
        """Only an event's first label is scored."""
        if self._at_end:
            return
        if old is not None:
            self._lessons.correct(waiting, old, new)
            return
        self._lessons.teach(waiting, new, first, outcome)
        if first and not self._settles_at_end:
            self._lessons.settle(waiting, new, outcome)

    def _end_wait(self, at: Position, names: list[Name], content: bytes, outcome: Outcome) -> None:
        late = self.join.latest_label(at, names)
        if late is not None and late[1] is not None and not self._settles_at_end:
            return
        waiting = unpacked(content)
        label = self._label_of(waiting, late)
        is_due, filled_in = self._at_end, None
        if label is None:
            self.waiting_events -= 1
            outcome.late_labels["expired"] += 1
            muted = waiting.label_skipped or (self._has_skips and self.join.has_skipped_label(at, names))
            if muted or (label := self._stand_in(waiting)) is None:
                return
            is_due, filled_in = True, "confirmed" if self._options.silence_confirms else "defaulted"
        if self._at_end and self._labels.rules.skip:
            # --skip may have been given after a label was read, and before it is learnt.
            history = self._history(at, names, waiting)
            kept = [then for time, then in history if not self._labels.skips(time)]
            if len(kept) < len(history):
                outcome.skipped_labels += len(history) - len(kept)
                if not kept or kept[-1] is None:
                    return
                label, filled_in = self._renamed(kept[-1]), None
        if is_due:
            scored = self._at_end or self._was_never_labelled(at, names, waiting, late)
            try:
                self._lessons.teach(waiting, label, scored, outcome)
            except InvalidSample as error:
                problem = default_refused(label, error) if filled_in == "defaulted" else error
                outcome.reject(self._place_of(at)[0], waiting.record, problem)
                return
        if filled_in:
            outcome.late_labels[filled_in] += 1
        if self._settles_at_end:
            self._lessons.settle(waiting, label, outcome)

    def _history(self, at: Position, names: list[Name], waiting: Waiting) -> list[tuple[int, Any]]:
        """The event's labels, each with its timestamp."""
        own = [] if waiting.label is None else [(waiting.record[3], waiting.label)]
        return own + [(parts_of(when)[0], label) for when, label in self.join.labels(at, names)]

    def _stand_in(self, waiting: Waiting) -> Any:
        """What no label means."""
        confirms = self._options.silence_confirms
        return self._renamed(self._lessons.prediction(waiting) if confirms else self._options.default_label)


def _names(record: Record, event_id: Any) -> list[Name]:
    names = [] if record[1] is None else [name_of(record[1])]
    by_id = _name_of_id(event_id)
    return names if by_id is None else [by_id, *names]


def _name_of_id(event_id: Any) -> Name | None:
    """A blank id is none: Protobuf gives it to every record that has no id. A frame with gaps writes 7 as 7.0."""
    if event_id is None or event_id == "":
        return None
    is_whole = isinstance(event_id, float) and event_id.is_integer()
    return name_of(label_text(int(event_id) if is_whole else event_id))


def _change(old: Any, new: Any) -> str:
    return "joined" if old is None else "withdrawn" if new is None else "corrected"
