"""A file's labels, held back as if they came late."""

import collections
import dataclasses
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from streamnb import InvalidSample
from streamnb._hosting import Teacher

from ..events.reader import Opened
from ..options import LABELS, OptionGroup, option, seconds
from ..outcome import Answers, Outcome
from ..records import Partition, Record
from .inline_labels import InlineLabels
from .label_filter import LabelFilter
from .repeats import RepeatBaseline
from .step import Said, Step


@dataclasses.dataclass(frozen=True, kw_only=True)
class DelayOptions(OptionGroup):
    label_delay: str | None = option(None, "Hold each label back: 200 rows, or 1h of time.", "SPAN", LABELS)

    @property
    def delay(self) -> tuple[float, bool]:
        """The span, and whether it is one of time."""
        if self.label_delay is None or re.fullmatch(r"[0-9]{1,15}", self.label_delay):
            return int(self.label_delay or 0), False
        return seconds(self.label_delay, "--label-delay, unless it is a number of rows,", zero_allowed=True), True


class _Held(NamedTuple):
    due: float
    partition: Partition
    record: Record
    event: dict[Any, Any]
    label: Any
    moment: float | None
    said: Said
    known: Any


class DelayedLabels(InlineLabels):
    """With a delay of N rows, N later rows are predicted before a label is learnt."""

    def __init__(
        self,
        step: Step,
        teacher: Teacher,
        labels: LabelFilter,
        check_time: Callable[[float], float],
        span: float,
        in_time: bool,
    ) -> None:
        super().__init__(step, teacher, labels, check_time)
        self.comes_later = True
        self._span = span
        self._in_time = in_time
        self._now = float("-inf") if in_time else 0.0
        self._held: collections.deque[_Held] = collections.deque()
        self._baseline = RepeatBaseline()

    @property
    def waiting(self) -> int:
        return len(self._held)

    def arrive(self, record: Record, opened: Opened, outcome: Outcome) -> None:
        if self._in_time:
            self._now = max(self._now, self.check_time(self.step.reader.seconds(record, opened[3])))
        else:
            self._now += 1
        self._release(self._now, outcome)

    def take(self, answers: Answers, record: Record, opened: Opened, said: Said, outcome: Outcome) -> None:
        if (label := self.label_of(record, opened, outcome)) is not None:
            self.teacher.check_label(label)
            moment, known = self.moment(record, opened), self._baseline.last
            self._held.append(
                _Held(self._now + self._span, answers.partition, record, opened[0], label, moment, said, known)
            )

    def finish(self) -> Outcome:
        """Learn the labels that are still held."""
        outcome = Outcome()
        self._release(float("inf"), outcome)
        return outcome

    def _release(self, now: float, outcome: Outcome) -> None:
        outcome.repeats = outcome.repeats or []
        while self._held and self._held[0].due < now:
            held = self._held.popleft()
            try:
                self.step.teach(self.teacher, held.event, held.label, held.moment, held.said, outcome)
            except InvalidSample as error:
                outcome.reject(held.partition, held.record, error)
            else:
                self.step.settle(held.label, held.said)
                self._baseline.settle(held.known, held.label, outcome)
