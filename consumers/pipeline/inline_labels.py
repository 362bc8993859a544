"""Labels that come within their events."""

from collections.abc import Callable
from typing import Any

from streamnb._hosting import Teacher

from ..events.reader import Change, Opened
from ..outcome import Answers, Outcome
from ..records import Record
from .label_filter import LabelFilter
from .step import LabelSource, Said, Step


class InlineLabels(LabelSource):
    """`check_time` takes an event's Unix time, and gives the one to learn it at or raises `Rejected`."""

    def __init__(
        self, step: Step, teacher: Teacher, labels: LabelFilter, check_time: Callable[[float], float]
    ) -> None:
        self.step = step
        self.teacher = teacher
        self.labels = labels
        self.check_time = check_time
        self.timed = step.is_timed()
        self.unlearns = step.unlearns()

    def take(self, answers: Answers, record: Record, opened: Opened, said: Said, outcome: Outcome) -> None:
        label = opened[1] if self.labels.passes_all else self.label_of(record, opened, outcome)
        if label is not None:
            moment = self.moment(record, opened) if self.timed else None
            self.step.teach(self.teacher, opened[0], label, moment, said, outcome)
            self.step.settle(label, said)

    def change(self, record: Record, change: Change, outcome: Outcome) -> None:
        before, after = change.before, change.after
        old = self.labels.renamed(before[1])
        if old is not None:
            if not self.unlearns:
                return
            self.teacher.unlearn(before[0], old, self.moment(record, before))
        if after is not None and (new := self.label_of(record, after, outcome)) is not None:
            self.step.teach(self.teacher, after[0], new, self.moment(record, after), None, outcome)

    def label_of(self, record: Record, opened: Opened, outcome: Outcome) -> Any:
        if opened[1] is not None and self.labels.skips(record[3]):
            outcome.skipped_labels += 1
            return None
        return self.labels.admitted(opened[1])

    def moment(self, record: Record, opened: Opened) -> float | None:
        return self.check_time(self.step.reader.seconds(record, opened[3])) if self.timed else None
