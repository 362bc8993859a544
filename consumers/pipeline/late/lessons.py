# cython: boundscheck=True, wraparound=True
"""How a waiting event reaches the model, the scores and the rule. When it does is for `LateLabels` to say."""

from typing import Any

from streamnb import InvalidSample
from streamnb._hosting import Teacher

from ...events.decoding import Event
from ...events.options import FormatOptions
from ...events.reader import topic_reader
from ...outcome import Outcome
from ...records import Partition
from ..label_filter import LabelFilter
from ..repeats import RepeatBaseline
from ..step import Said, Step
from .waiting import Waiting


class Lessons:
    def __init__(self, step: Step, teacher: Teacher, labels: LabelFilter, topic: str) -> None:
        self.baseline = RepeatBaseline()
        self._step = step
        self._teacher = teacher
        self._labels = labels
        self._passes_all = labels.passes_all
        self._partition = Partition(topic, 0)
        self._plain_reader = topic_reader(step.reader.fields, FormatOptions(max_record_bytes=1 << 62))

    def teach(self, waiting: Waiting, label: Any, scored: bool, outcome: Outcome) -> None:
        said = self._said_of(waiting) if scored else None
        self._step.teach(self._teacher, self._event_of(waiting), label, waiting.moment, said, outcome)

    def correct(self, waiting: Waiting, old: Any, new: Any) -> None:
        """A `new` of None withdraws the label."""
        event = self._event_of(waiting)
        try:
            self._teacher.unlearn(event, old, waiting.moment)
        except InvalidSample as error:
            raise InvalidSample(
                "cannot correct its label, since the event no longer reads as it was learnt; "
                f"was --decoder changed, or what it returns? ({error})"
            ) from None
        if new is not None:
            self._teacher.learn(event, new, waiting.moment, None)

    def settle(self, waiting: Waiting, label: Any, outcome: Outcome) -> None:
        """The label is one that the rule and the baseline may go by."""
        if (said := self._said_of(waiting)) is not None:
            self._step.settle(label, said)
        known = waiting.known_label
        self.baseline.settle(known if self._passes_all else self._labels.renamed(known), label, outcome)

    def prediction(self, waiting: Waiting) -> Any:
        """What was said of the event or, after a rebuilding, what the model says now."""
        guess = self._step.served.answer(self._event_of(waiting)) if waiting.said is None else waiting.said[0]
        return guess[0]

    def _said_of(self, waiting: Waiting) -> Said | None:
        said = waiting.said
        return said if said is None or self._passes_all else (self._labels.renamed_guess(said[0]), said[1], said[2])

    def _event_of(self, waiting: Waiting) -> Event:
        if waiting.event is not None:
            return waiting.event
        opened = self._plain_reader.event(self._partition, waiting.record)
        assert isinstance(opened, tuple)
        return opened[0]
