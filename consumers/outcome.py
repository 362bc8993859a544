# cython: boundscheck=True, wraparound=True
"""What came of some records, in columns."""

import collections
from collections.abc import Callable
from typing import Any

from streamnb import InvalidSample

from .errors import Rejected
from .records import Partition, Record, Reject

LABEL_OUTCOMES = (
    "joined",
    "corrected",
    "withdrawn",
    "defaulted",
    "confirmed",
    "expired",
    "unmatched",
    "too_late",
    "evicted",  # always 0; programs read it
)


class Answers:
    """One partition's predictions, in its order."""

    def __init__(self, partition: Partition, keeps_events: bool) -> None:
        self.partition = partition
        self.keeps_events = keeps_events
        self.records: list[Record] = []
        self.events: list[dict[Any, Any]] = []  # the features alone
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
    """Events that no one will look at are better let go at once, while their memory is in the CPU's cache."""

    def __init__(self, wants_events: Callable[[Partition], bool] | None = None) -> None:
        self._wants_events = wants_events
        self.answers: dict[Partition, Answers] = {}
        self.scored = Scored()
        # Whether repeating the last label that was known would have been right. None if labels come inline.
        self.repeats: list[bool] | None = None
        self.rejects: list[Reject] = []
        self.records: collections.Counter[str] = collections.Counter()  # by topic, rejects included
        self.late_labels: collections.Counter[str] = collections.Counter()  # by `LABEL_OUTCOMES`
        self.learned = 0
        self.skipped = 0  # records that a decoder passed over
        self.skipped_labels = 0  # labels within --skip

    @property
    def answered(self) -> int:
        return sum(len(answers.records) for answers in self.answers.values())

    def answers_of(self, partition: Partition) -> Answers:
        if partition not in self.answers:
            self.answers[partition] = Answers(partition, not self._wants_events or self._wants_events(partition))
        return self.answers[partition]

    def reject(self, partition: Partition, record: Record, error: Rejected | InvalidSample) -> None:
        cause = error.cause if isinstance(error, Rejected) else "invalid_sample"
        self.rejects.append(Reject(partition, record, cause, str(error)))
