"""The processing step: records in, predictions and rejects out. It does no I/O."""

import dataclasses
from collections.abc import Callable
from typing import Any

from streamnb import InvalidSample
from streamnb._models.base import Model

from ..errors import Rejected
from ..events.decoding import Event
from ..events.reserved_fields import ReservedFields, not_in_future, seconds_of, take
from ..records import Batch, Partition, Record, Reject

# The prediction, and the probability under each label's text.
Guess = tuple[Any, dict[str, float]]


@dataclasses.dataclass
class Outcome:
    """What came of some records."""

    answers: list[tuple[Record, Guess, Any]] = dataclasses.field(default_factory=list)  # with the event's id
    scored: list[tuple[Any, Guess]] = dataclasses.field(default_factory=list)  # the true label first
    rejects: list[Reject] = dataclasses.field(default_factory=list)
    learned: int = 0
    label_records: int = 0

    def reject(self, partition: Partition, record: Record, error: Rejected | InvalidSample) -> None:
        cause = error.cause if isinstance(error, Rejected) else "invalid_sample"
        self.rejects.append(Reject(partition, record, cause, str(error)))


class Step:
    """Predicts with `model`, and teaches it and the shard's own model, where that is another one."""

    def __init__(
        self, model: Model, schema: ReservedFields, decode: Callable[[Any], Event], *, live: bool = False
    ) -> None:
        self.model = model
        self.schema = schema
        self.decode = decode
        self.live = live
        self.timed = forgets_by_time(model, schema)

    def open(self, record: Record) -> tuple[Event, Any, Any, Any]:
        """The record's features, label, id and raw time."""
        schema = self.schema
        event = self.decode(record[2])
        label = schema.take_label(event)
        event_id = schema.take_id(event) if schema.id_field else None
        return (
            event,
            label,
            event_id,
            take(event, schema.time_field) if schema.time_field else record[3] / 1000,
        )

    def moment(self, raw_time: Any) -> float | None:
        if not self.timed:
            return None
        seconds = seconds_of(raw_time)
        return not_in_future(seconds) if self.live else seconds

    def run(self, batch: Batch, own: Model | None = None, learning: bool = True) -> Outcome:
        outcome = Outcome()
        answer, learn = self.model._core.answer, self.model._core.learn
        also_learn = None if own is None or own._core is self.model._core else own._core.learn
        answers, scored = outcome.answers, outcome.scored
        for record in batch.records:
            try:
                event, label, event_id, raw_time = self.open(record)
                guess = answer(event)
                if label is not None and learning:
                    moment = self.moment(raw_time) if self.timed else None
                    learn(event, label, 1.0, moment)
                    if also_learn:
                        also_learn(event, label, 1.0, moment)
                    scored.append((label, guess))
                answers.append((record, guess, event_id))
            except (Rejected, InvalidSample) as error:
                outcome.reject(batch.partition, record, error)
        outcome.learned = len(scored)
        return outcome


def forgets_by_time(model: Model, schema: ReservedFields) -> bool:
    """A half-life is in time if it is a duration, if there is a time field, or if the model began so."""
    return any(c.half_life and (c.runs_on_time() or schema.time_field is not None) for c in model._clocks())
