# cython: boundscheck=True, wraparound=True
"""Labels that come within their events."""

from collections.abc import Callable
from typing import Any

import cython

from streamnb import InvalidSample

from ..errors import Rejected, UsageError
from ..events.reader import Change, Opened
from ..outcome import Answers, Outcome
from ..records import Record
from .label_filter import LabelFilter
from .step import LabelSource, Said, Step

if not cython.compiled:
    from streamnb._hosting import Teacher

_CANNOT_FOLLOW = (
    "this model cannot unlearn, so it keeps each row as it was when its label first appeared; "
    "later updates and deletes change nothing"
)
_NEVER_LEARNT = (
    "a changed row could not be unlearnt as it was: it was rejected then, or came before this state began; "
    "to follow the table exactly, start from a snapshot of it"
)


class InlineLabels(LabelSource):
    """`check_time` takes an event's Unix time, and gives the one to learn it at or raises `Rejected`."""

    def __init__(
        self, step: Step, teacher: Teacher, labels: LabelFilter, check_time: Callable[[float], float]
    ) -> None:
        super().__init__()
        self.step = step
        self.teacher = teacher
        self.labels = labels
        self._passes_all = labels.passes_all
        self.check_time = check_time
        self.timed = step.is_timed()
        self.unlearns = step.unlearns()

    def take(self, answers: Answers, record: Record, opened: Opened, said: Said, outcome: Outcome) -> None:
        label = opened[1] if self._passes_all else self.label_of(record, opened, outcome)
        if label is not None:
            moment = self.moment(record, opened) if self.timed else None
            self.teacher.learn_answered(opened[0], label, moment)
            self.step.count_learnt(label, said, outcome)
            self.step.settle(label, said)

    def change(self, record: Record, change: Change, outcome: Outcome) -> None:
        """The model ends as if it had learnt the table's rows as they are now, less those that it rejects."""
        if self.comes_later:
            raise UsageError("--label-delay cannot follow a table's changes: its labels come when they were made")
        before, after = change.before, change.after
        old = None if before is None else self._lesson(record, before)
        if before is not None and old is not None:
            if _is_same(before, after):
                return
            if not self.unlearns:
                self.step.reader.warn(_CANNOT_FOLLOW)
                return
            try:
                self.teacher.unlearn(before[0], *old)
            except InvalidSample:
                self.step.reader.warn(_NEVER_LEARNT)
        if isinstance(after, Rejected):
            raise after
        if after is not None and (label := self.label_of(record, after, outcome)) is not None:
            moment = self.moment(record, after)
            if old is not None:
                self.teacher.learn(after[0], label, moment, None)
                return
            said = None if before is None else self._said_now(before)
            self.step.teach(self.teacher, after[0], label, moment, said, outcome)
            if said is not None:
                self.step.settle(label, said)

    def _lesson(self, record: Record, row: Opened) -> tuple[Any, float | None] | None:
        """The label and the moment that the row was learnt with, or None if it taught nothing."""
        try:
            label = self.labels.admitted(row[1])
            return None if label is None else (label, self.moment(record, row))
        except Rejected:
            return None

    def _said_now(self, row: Opened) -> Said | None:
        """The answer to the new row is not kept, so its first label scores the row as it was until then."""
        try:
            return self.step.served.answer(row[0]), None, None
        except InvalidSample:
            return None

    def label_of(self, record: Record, opened: Opened, outcome: Outcome) -> Any:
        if opened[1] is not None and self.labels.skips(record[3]):
            outcome.skipped_labels += 1
            return None
        return self.labels.admitted(opened[1])

    def moment(self, record: Record, opened: Opened) -> float | None:
        return self.check_time(self.step.reader.seconds(record, opened[3])) if self.timed else None


def _is_same(before: Opened, after: Opened | Rejected | None) -> bool:
    try:
        return before == after
    except RecursionError:  # the model will refuse it as too deep
        return False
