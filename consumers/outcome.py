# cython: boundscheck=True, wraparound=True
"""What came of some records, in columns."""

import collections
import json
from typing import Any

import msgspec

from streamnb import InvalidSample
from streamnb._hosting import without_vectors

from .cases import Answer, Case, Event
from .errors import Rejected
from .records import Partition, Record, Reject

LABEL_OUTCOMES = ("joined", "corrected", "withdrawn", "defaulted", "confirmed", "expired", "unmatched", "too_late")


class Answers:
    """One partition's predictions, in its order."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        self.records: list[Record] = []
        self.guesses: list[tuple[Any, dict[str, float]]] = []
        self.event_ids: list[Any] = []
        self.extras: list[dict[str, Any] | None] = []  # empty without a decider


class Scored:
    """True labels, beside what was said when their events were predicted."""

    def __init__(self) -> None:
        self.labels: list[Any] = []
        self.predictions: list[Any] = []
        self.probabilities: list[dict[str, float]] = []
        self.acted: list[bool | None] = []  # None where no rule decided


class Outcome:
    def __init__(self) -> None:
        self.answers: dict[Partition, Answers] = {}
        self.scored = Scored()
        self.repeats: list[bool] = []  # whether repeating the last label that was known would have been right
        self.rejects: list[Reject] = []
        self.records: collections.Counter[str] = collections.Counter()  # by topic, rejects included
        self.late_labels: dict[str, int] = {}  # by `LABEL_OUTCOMES`
        self.learned = 0
        self.skipped = 0  # records that a decoder passed over
        self.skipped_labels = 0  # labels within --skip
        self.repeated_labels = 0  # late ones that changed nothing
        self.late_again = 0  # labels that came too late, each of the same tenant as the one before
        self.answered_rejects = 0  # events that were answered, and refused for learning
        self.forgotten: list[str | None] = []  # tenants; None for one whose name is gone already
        self._latest: Answers | None = None

    @property
    def answered(self) -> int:
        return sum([len(answers.records) for answers in self.answers.values()])

    @property
    def events(self) -> int:
        return self.answered + len(self.rejects) - self.answered_rejects

    def is_empty(self) -> bool:
        return not (self.records.total() or self.late_labels or self.learned or self.rejects or self.skipped_labels)

    def add_answer(self, event: Event, answer: Answer) -> None:
        answers = self._latest
        if answers is None or answers.partition is not event.partition:
            if event.partition not in self.answers:
                self.answers[event.partition] = Answers(event.partition)
            answers = self._latest = self.answers[event.partition]
        answers.records.append(event.record)
        answers.guesses.append(answer.guess)
        answers.event_ids.append(event.event_id)
        if answer.extra is not None:
            answers.extras.append(answer.extra)

    def add_score(self, label: Any, answer: Answer) -> None:
        scored = self.scored
        scored.labels.append(label)
        scored.predictions.append(answer.guess[0])
        scored.probabilities.append(answer.guess[1])
        scored.acted.append(answer.acted)

    def count(self, label_outcome: str) -> None:
        if label_outcome == "skipped":
            self.skipped_labels += 1
        elif label_outcome == "repeated":
            self.repeated_labels += 1
        elif label_outcome == "late_again":
            self.late_again += 1
            self.count("too_late")
        else:
            self.late_labels[label_outcome] = self.late_labels.get(label_outcome, 0) + 1

    def reject(self, case: Case, error: Rejected | InvalidSample) -> None:
        cause, record = error.cause if isinstance(error, Rejected) else "invalid_sample", case.record
        if record.value is None and isinstance(case, Event):  # it has waited, and only its features were kept
            record = msgspec.structs.replace(
                record, value=json.dumps(without_vectors(case.features), default=str, skipkeys=True).encode()
            )
        self.rejects.append(Reject(case.partition, record, cause, str(error), case.tenant))
