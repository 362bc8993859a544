# cython: boundscheck=True, wraparound=True
"""From records to cases. Whatever can be refused without asking the model is refused here."""

from collections.abc import Callable, Sequence
from typing import Any, Final

import cython

from streamnb import Embed, InvalidSample
from streamnb._hosting import ServedHistory, add_vectors, quote, text_size

from ..cases import Case, Change, Event, Labelled, LateLabel, Refusal
from ..errors import Rejected, UsageError
from ..events.reader import CaseReader
from ..records import Partition, Record
from .backlog import Backlog, HasTime
from .label_filter import LabelFilter

if not cython.compiled:
    from .waiting.entries import pack

BATCH: Final = 32  # few enough that their features are still in the CPU's cache when they are answered
# An encoder sorts a batch by length, so it wants more. This much text takes it about half a second.
_BATCH_TO_EMBED: Final = 256
_TEXT_TO_EMBED: Final = 8192

# Sees some events, and may add to their features, before any of them is answered.
Stage = Callable[[list[Event]], None]


class Preparer:
    """`waits` says that events wait for labels, and `needs_time` that each must have a time."""

    def __init__(
        self,
        reader: CaseReader,
        labels: LabelFilter,
        waits: bool,
        label_topic: str | None,
        needs_time: bool,
        stages: Sequence[Stage] = (),
        history: ServedHistory | None = None,
        embed: Embed | None = None,
    ) -> None:
        self.labels = labels
        self.history = history
        self._reader = reader
        self._waits = waits
        self._label_topic = label_topic
        self._needs_time = needs_time
        self._stages = list(stages)
        self._embed: Any = embed
        self.batch = BATCH if embed is None else _BATCH_TO_EMBED
        if embed is not None:
            self._stages.append(self._add_vectors)

    def _add_vectors(self, events: list[Event]) -> None:
        add_vectors(self._embed, [event.features for event in events])

    def fill(self, backlog: Backlog, count: int, has_time: HasTime | None) -> None:
        """Prepare up to so many more of its records. If a decoder is down, those before are kept."""
        records, partition = backlog.records, backlog.partition
        cases: list[Case] = []
        text = 0
        try:
            while records and len(cases) < count:
                cases.append(self.prepare(partition, records[0], self.labels))
                records.popleft()
                if self._embed is not None and count == self.batch:
                    text += sum([text_size(self._embed, event.features) for event in _events_in(cases[-1])])
                    if text >= _TEXT_TO_EMBED:
                        break
                # A decoder may be slow. Once the first few have been quick, the clock need not be read for each.
                if has_time is not None and len(cases) in (1, 4, 16) and not has_time():
                    break
        finally:
            backlog.cases.extend(self.staged(cases))

    def staged(self, cases: list[Case]) -> list[Case]:
        for stage in self._stages:
            stage([event for case in cases for event in _events_in(case)])
        return [_packed(case) if type(case) is Event else case for case in cases] if self._waits else cases

    def prepare(self, partition: Partition, record: Record, labels: LabelFilter) -> Case:
        case = None
        try:
            if partition.topic == self._label_topic:
                case = self._reader.label(partition, record)
            else:
                case = self._reader.event(partition, record)
            if type(case) is Event:
                self._check_event(case, labels)
            elif type(case) is LateLabel:
                self._check_late_label(case, labels)
            elif type(case) is Change:
                self._check_change(case)
        except Rejected as error:
            return Refusal(partition, record, error) if case is None else refusal_of(case, error)
        return case

    def _check_event(self, event: Event, labels: LabelFilter) -> None:
        if self._waits:
            _require_timestamp(event)
        if event.label is not None:
            _admit(event, labels)
        if self._needs_time and (event.label is not None or self._waits or self.history is not None):
            event.moment = self._reader.seconds(event)
        if self.history is not None:
            try:
                event.past = self.history.take_entities(event.features)
            except InvalidSample as error:
                raise Rejected("invalid_sample", str(error)) from None

    def _check_late_label(self, late: LateLabel, labels: LabelFilter) -> None:
        id_field = self._reader.fields.id_field
        goes_by_id = id_field and late.record.value is not None
        if (late.event_id is None or late.event_id == "") if goes_by_id else late.record.key is None:
            needed = f"the field {quote(id_field)}" if goes_by_id else "its event's key"
            raise Rejected("bad_id", f"a label record needs {needed}")
        _require_timestamp(late)
        _admit(late, labels)

    def _check_change(self, change: Change) -> None:
        """A row that is refused now was refused when it was new, so there is nothing of it to unlearn."""
        if self._waits:
            raise UsageError(
                "a table's labels come when they were made, so --label-delay and --label-wait do not apply"
            )
        before, after = self._checked_row(change.before), self._checked_row(change.after)
        change.before, change.after = before if type(before) is Event else None, after

    def _checked_row(self, row: Any) -> Any:
        try:
            if type(row) is Event:
                self._check_event(row, self.labels)
        except Rejected as error:
            return refusal_of(row, error)
        return row


def refusal_of(case: Case, error: Rejected) -> Refusal:
    refusal = Refusal(case.partition, case.record, error)
    refusal.tenant = case.tenant
    return refusal


def _packed(event: Event) -> Case:
    try:
        event.packed = pack(event.features)
    except Rejected as error:
        return refusal_of(event, error)
    return event


def _admit(case: Labelled, labels: LabelFilter) -> None:
    case.is_skipped = labels.skips(case.timestamp)
    case.label = None if case.is_skipped else labels.admitted(case.label, case.tenant)


def _require_timestamp(case: Case) -> None:
    if case.timestamp < 0:
        raise Rejected("bad_time", "the record has no timestamp")


def _events_in(case: Case) -> list[Event]:
    rows = [case.before, case.after] if isinstance(case, Change) else [case]
    return [row for row in rows if isinstance(row, Event)]
