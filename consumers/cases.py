# cython: boundscheck=True, wraparound=True
"""The values that flow through the engine: a case, its answer, and the lessons that it gives."""

from typing import Any

from streamnb._hosting import Guess, Past

from .errors import Rejected
from .records import Partition, Record


class Case:
    """A record that has been read. This base class stands for one that its decoder passed over."""

    def __init__(self, partition: Partition, record: Record) -> None:
        self.partition = partition
        self.record = record
        self.timestamp: int = record.timestamp  # in milliseconds; waits are measured by it, and a host may set it
        self.tenant: str | None = None


class Refusal(Case):
    def __init__(self, partition: Partition, record: Record, error: Rejected) -> None:
        Case.__init__(self, partition, record)
        self.error = error


class Forget(Case):
    """It asks that its tenant be forgotten."""


class Labelled(Case):
    """`label` is None if there is none. `is_skipped` says that there was one, within --skip."""

    def __init__(self, partition: Partition, record: Record, label: Any, event_id: Any) -> None:
        self.partition, self.record, self.timestamp = partition, record, record.timestamp
        self.label = label
        self.event_id = event_id
        self.is_skipped, self.tenant = False, None
        self.names: list[bytes] | None = None  # by which events and labels find each other


class LateLabel(Labelled):
    """A label in a record of its own. None withdraws."""


class Event(Labelled):
    def __init__(
        self, partition: Partition, record: Record, label: Any, event_id: Any, features: dict[Any, Any], time: Any
    ) -> None:
        # Calling the base classes would cost as much as all the rest.
        self.partition, self.record, self.timestamp = partition, record, record.timestamp
        self.label, self.event_id, self.is_skipped, self.names = label, event_id, False, None
        self.features, self.tenant = features, None
        self.time = time  # as the time field has it
        self.moment: float | None = None  # the same in Unix seconds, where that is needed
        self.packed = b""  # its features as they are stored, if it is to wait
        self.past: Past | None = None


class Change(Case):
    """A table's row was updated or deleted. A row that cannot be read was never learnt, so `before` is None."""

    def __init__(self, partition: Partition, record: Record, before: Event | None, after: Case | None) -> None:
        Case.__init__(self, partition, record)
        self.before = before
        self.after = after


class Answer:
    def __init__(self, guess: Guess, acted: bool | None, memo: bytes | None) -> None:
        self.guess = guess
        self.acted = acted  # None where no rule decided
        self.memo = memo  # what the model's weights need of this answer, if the label comes later
        self.had_evidence = True  # known only where a rule decided
        self.extra: dict[str, Any] | None = None  # what decisions add to it
        self.last_label: Any = None  # the latest that was known when it was given


class Lesson:
    """What the label policy wants done about one event: a label to unlearn, then one to learn. Each may be None."""

    def __init__(self, event: Event | None, answer: Answer | None, unlearn: Any, learn: Any) -> None:
        self.event = event
        self.answer = answer  # None if it was lost with a worker's disk
        self.unlearn = unlearn
        self.learn = learn
        self.is_first = False  # of the event's labels, so the measures score the answer by it
        self.settled: Any = None  # the label that decision rules and the repeat baseline may go by
        self.outcome: str | None = None  # what it counts as in the report's `late_labels`
