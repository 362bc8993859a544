"""The processing step when labels come later, on a topic of their own."""

import math
import time
from typing import Any

from streamnb import InvalidSample
from streamnb._core.reading.values import label_text
from streamnb._errors import quote

from ..daemon.options import Options
from ..errors import Rejected
from ..events.reserved_fields import has_path
from ..records import Batch, Offsets, Partition, Record
from ..state.shard import Shard
from .join import Entry, Join
from .step import Outcome, Step


class LateLabels:
    """One shard's join, and the record time that each of its partitions has reached."""

    def __init__(self, step: Step, shard: Shard, options: Options, counts: dict[str, int]) -> None:
        self.join = Join(shard.join, options.seconds("label_wait"), options.default_label, self._relabel, counts)
        self._step = step
        self._shard = shard
        self._label_topic = options.label_topic
        self._times: dict[Partition, float] = {}
        self._probe: tuple[float, Offsets] | None = None
        self._outcome = Outcome()

    def run(self, batch: Batch, replaying: bool) -> Outcome:
        outcome = self._outcome = Outcome()
        is_label = batch.partition.topic == self._label_topic
        for record in batch.records:
            try:
                if is_label:
                    self.join.add(self._label_entry(batch.partition, record, replaying))
                    outcome.label_records += 1
                else:
                    self._add_event(batch.partition, record, replaying)
            except (Rejected, InvalidSample) as error:
                outcome.reject(batch.partition, record, error)
        if batch.records:
            newest = min(max(record[3] for record in batch.records) / 1000, time.time())
            self._times[batch.partition] = max(self._time(batch.partition), newest)
        return outcome

    def note_ends(self, ends: Offsets) -> None:
        """Takes end offsets fetched just now. A partition that reaches its own has nothing older to give."""
        self._catch_up()
        newest = max(self._times.values(), default=-math.inf)
        if self._probe is None or self._probe[0] < newest:
            self._probe = newest, ends

    def expire(self, limit: int) -> Outcome:
        outcome = self._outcome = Outcome()
        self._catch_up()
        self.join.advance(min(map(self._time, self._shard.offsets)))
        self.join.shrink_to(limit)
        return outcome

    def ahead(self, ends: Offsets) -> set[Partition]:
        """The partitions that should wait for one with a backlog of older records."""
        behind = [self._time(p) for p, offset in self._shard.offsets.items() if offset < ends.get(p, 0)]
        return {p for p in self._shard.offsets if self._time(p) > min(behind)} if behind else set()

    def _time(self, partition: Partition) -> float:
        return self._times.get(partition, -math.inf)

    def _catch_up(self) -> None:
        if self._probe is not None:
            newest, ends = self._probe
            for partition, offset in self._shard.offsets.items():
                if offset >= ends.get(partition, math.inf):
                    self._times[partition] = max(self._time(partition), newest)

    def _add_event(self, partition: Partition, record: Record, replaying: bool) -> None:
        event, label, event_id, raw_time = self._step.open(record)
        guess = self._step.model._core.answer(event)
        names = (*self._id_name(event_id), *([] if record[1] is None else [record[1]]))
        entry = Entry(
            partition, record, names, label, True, None if replaying else guess, self._step.moment(raw_time)
        )
        if label is not None and not replaying:
            try:
                self._teach(entry, label)
            except InvalidSample:
                self.join.close(partition, record[0])
                raise
        entry.learnt = label
        self._outcome.answers.append((record, guess, event_id))
        self.join.add(entry)

    def _id_name(self, event_id: Any) -> tuple[str, ...]:
        return () if event_id is None else (label_text(event_id),)

    def _label_entry(self, partition: Partition, record: Record, replaying: bool) -> Entry:
        """A tombstone has no id, so it always goes by its key."""
        schema = self._step.schema
        names: tuple[Any, ...] = () if record[1] is None else (record[1],)
        label = None
        if record[2] is not None:
            body = self._step.decode(record[2])
            if not has_path(body, schema.label):
                raise Rejected("bad_label", f"a label record needs the field {quote(schema.label)}")
            label = schema.take_label(body)
            if schema.id_field:
                names = self._id_name(schema.take_id(body))
        if not names:
            needed = f"the field {quote(schema.id_field)}" if schema.id_field and record[2] else "its event's key"
            raise Rejected("bad_id", f"a label record needs {needed}")
        if label is not None and not replaying:
            try:
                self._step.model._core.classes.check_new([label])
            except InvalidSample:
                self.join.close(partition, record[0])
                raise
        return Entry(partition, (record[0], record[1], None, record[3]), names, label, False)

    def _teach(self, entry: Entry, label: Any) -> None:
        event = self._step.open(entry.record)[0]
        models = list({id(m._core): m for m in (self._step.model, self._shard.model)}.values())
        if label is not None:
            models[0]._core.classes.check_new([label])
        for model in models if entry.learnt is not None else []:
            model.unlearn_one(event, entry.learnt, t=entry.moment)
        if label is None:
            return
        for model in models:
            model.learn_one(event, label, t=entry.moment)
        self._outcome.learned += entry.learnt is None
        if entry.guess is not None:
            self._outcome.scored.append((label, entry.guess))
            entry.guess = None

    def _relabel(self, entry: Entry, label: Any) -> bool:
        try:
            self._teach(entry, label)
        except InvalidSample as error:
            self._outcome.reject(entry.partition, entry.record, error)
            return False
        return True
