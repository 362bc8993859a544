# cython: boundscheck=True, wraparound=True
"""The step: predict an event, and teach and score it once its label is known. It does no I/O."""

from typing import Any, Protocol

import cython

from streamnb import InvalidSample
from streamnb._hosting import Guess, Model, forgets_by_time, why_inexact

from ..errors import Rejected
from ..events.decoding import Event
from ..events.reader import Change, EventReader, Opened
from ..outcome import Answers, Outcome
from ..records import SKIP, Batch, Record
from .backlog import Backlog, HasTime

if not cython.compiled:
    from streamnb._hosting import ServedModel, Teacher

# What was said of an event: the guess, whether it was acted on, and the model's memo.
Said = tuple[Guess, bool | None, bytes | None]


class Decider(Protocol):
    def decide(self, model: Model, event: Event, guess: Guess) -> dict[str, Any] | None:
        """What the answer gains. The model has not learnt the event yet."""

    def learn(self, label: Any, guess: Guess) -> None: ...


class LabelSource:
    """Where labels come from. This one has none, so events are only predicted."""

    def __init__(self, comes_later: bool = False) -> None:
        self.comes_later = comes_later

    def arrive(self, record: Record, opened: Opened, outcome: Outcome) -> None:
        """An event is about to be predicted. Called only if labels come later."""

    def take(self, answers: Answers, record: Record, opened: Opened, said: Said, outcome: Outcome) -> None:
        """An event was predicted. If this raises `Rejected` or `InvalidSample`, it must have changed nothing."""

    def change(self, record: Record, change: Change, outcome: Outcome) -> None:
        """A table's row was updated or deleted."""


class Step:
    def __init__(self, served: ServedModel, reader: EventReader, decider: Decider | None = None) -> None:
        self.served = served
        self.reader = reader
        self.decider = decider

    def is_timed(self) -> bool:
        """Whether the model needs each event's time."""
        return forgets_by_time(self.served.model, self.reader.fields.time_field is not None)

    def unlearns(self) -> bool:
        return why_inexact(self.served.model, self.reader.fields.time_field is not None) is None

    def run_batch(self, batch: Batch, source: LabelSource) -> Outcome:
        outcome = Outcome()
        self.run(Backlog.of(batch), source, outcome, None)
        return outcome

    def run(self, backlog: Backlog, source: LabelSource, outcome: Outcome, has_time: HasTime | None) -> None:
        answers = outcome.answers_of(backlog.partition)
        done = 0
        try:
            for record in backlog.records:
                self.apply(answers, record, source, outcome)
                done += 1
                # Once the first few have been quick, the clock need not be read for each.
                if has_time is not None and (done < 16 or done % 16 == 0) and not has_time():
                    break
        finally:
            backlog.drop(done)
            outcome.records[backlog.partition.topic] += done

    def apply(self, answers: Answers, record: Record, source: LabelSource, outcome: Outcome) -> None:
        """A decoder that is down raises before anything has changed."""
        try:
            opened = self.reader.event(answers.partition, record)
            if not isinstance(opened, tuple):
                if isinstance(opened, Change):
                    source.change(record, opened, outcome)
                outcome.skipped += opened is SKIP
                return
            event, served, decider = opened[0], self.served, self.decider
            if source.comes_later:
                source.arrive(record, opened, outcome)
                guess, memo = served.answer_and_memo(event)
            else:
                guess, memo = served.answer(event), None
            extra = None if decider is None else decider.decide(served.model, event, guess)
            source.take(answers, record, opened, (guess, extra.get("act") if extra else None, memo), outcome)
        except (Rejected, InvalidSample) as error:
            outcome.reject(answers.partition, record, error)
            return
        answers.records.append(record)
        if answers.keeps_events:
            answers.events.append(event)
        answers.guesses.append(guess)
        answers.event_ids.append(opened[2])
        if decider is not None:
            answers.extras.append(extra)

    def teach(
        self, teacher: Teacher, event: Event, label: Any, moment: float | None, said: Said | None, outcome: Outcome
    ) -> None:
        """Learn an event that the model does not have, and score what was said of it, if that is known."""
        teacher.learn(event, label, moment, None if said is None else said[2])
        self.count_learnt(label, said, outcome)

    def count_learnt(self, label: Any, said: Said | None, outcome: Outcome) -> None:
        outcome.learned += 1
        if said is not None:
            scored, guess = outcome.scored, said[0]
            scored.labels.append(label)
            scored.predictions.append(guess[0])
            scored.probabilities.append(guess[1])
            scored.acted.append(said[1])

    def settle(self, label: Any, said: Said) -> None:
        """The label is one that decisions may go by."""
        if self.decider is not None:
            self.decider.learn(label, said[0])
