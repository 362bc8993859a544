"""The step on batches that come from no broker."""

import dataclasses
import time

from streamnb._hosting import arguments_of

from ..errors import UsageError
from ..events.stray_times import StrayTimes
from ..outcome import Outcome
from ..records import Batch
from ..state.join_mark import Rules
from .delayed_labels import DelayedLabels, DelayOptions
from .inline_labels import InlineLabels
from .label_filter import LabelFilter
from .options import ClassOptions
from .step import Step


@dataclasses.dataclass(frozen=True, kw_only=True)
class OfflineOptions(DelayOptions, ClassOptions):
    pass


class OfflineRun:
    def __init__(self, step: Step, options: OfflineOptions) -> None:
        span, in_time = options.delay
        for needs_time, what in [(step.is_timed(), "the half-life"), (in_time, "--label-delay")]:
            if needs_time and not step.reader.fields.time_field:
                raise UsageError(f"{what} is a duration, so the rows need a time: name it with --time-field")
        self._strays = None
        if (time_field := step.reader.fields.time_field) and (step.is_timed() or in_time):
            model = step.served.model
            self._strays = StrayTimes(
                time_field, time.time(), bool(model.class_counts), arguments_of(model)["half_life"]
            )
        check_time = self._strays.check if self._strays else float
        parts = step, step.served.teacher(), LabelFilter(Rules(classes=options.class_texts), {}), check_time
        self._step = step
        self._delayed = DelayedLabels(*parts, span, in_time) if span else None
        self._source = self._delayed or InlineLabels(*parts)

    @property
    def waiting(self) -> int:
        return self._delayed.waiting if self._delayed else 0

    def learn(self, batch: Batch) -> Outcome:
        if self._strays:
            self._strays.survey(batch)
        return self._step.run_batch(batch, self._source)

    def finish(self) -> Outcome:
        """Learn the labels that are still held back."""
        return self._delayed.finish() if self._delayed else Outcome()
