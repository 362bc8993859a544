"""Naive Bayes itself: a sample's observations go to their fields' columns, and the scores add up."""

from collections.abc import Callable
from typing import Any, Final

import cython

from ..._errors import InvalidSample, quote
from ..arrays import Array
from ..classes import Classes
from ..columns.column import Column
from ..columns.counts import Counts
from ..learner import Terms
from ..reading.fields import Field
from ..reading.reader import CountReader, Reader
from ..settings import Settings
from ..values import refusal
from . import notices
from .statistics import Statistics

if not cython.compiled:
    from ..clock import SAMPLES, TIME
    from ..columns.column import EXTREME
    from ..learner import weight_of
    from ..reading.sample import IGNORED, NUMBER, TOKEN

CACHED_TOKENS: Final = 16_384  # about as many as stay in a core's own cache
DISTANT_HALF_LIVES: Final = 20.0  # over which a weight falls to a millionth


class Engine(Statistics):
    """The six classic models differ only in their reader and in the column that counts their tokens."""

    def __init__(self, settings: Settings, reader: Reader, counts: Callable[[Classes, float], Counts]) -> None:
        Statistics.__init__(self, settings, reader.fields, counts)
        self.reader = reader
        self.sample = reader.sample
        self.has_prior = self.warns_of_extremes = True
        self.max_tokens = settings.max_tokens
        # Of the sample that was last checked. `stored_weight` is 0 if it counts for nothing.
        self.slot = self.extreme = -1
        self.weight = self.moment = self.gain = self.stored_weight = 0.0
        self.timed = self.has_strays = False

    def column_of(self, i: int) -> Column | None:
        """The column for the sample's observation i, if there is one."""
        role = self.sample.roles[i]
        if role == IGNORED:
            return None
        field: Field = self.sample.fields[i]
        return field.numbers if role == NUMBER else field.tokens

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        if not self.lock.is_read:
            self.reader.read(x)
        self.weight = weight_of(w)
        self.moment = self.clock.moment(t)
        self.timed = t is not None
        self.slot = self.classes.find(y)
        if self.slot < 0:
            self.classes.check_new([y])

    def reserve(self, y: Any) -> None:
        if (
            self.clock.kind == TIME
            and abs(self.moment - self.clock.now) > DISTANT_HALF_LIVES * self.clock.half_life
        ):
            notices.distant_time(self, self.moment)
        if self.clock.starts_epoch(self.moment):
            self.protect()
            self.advance(self.moment, TIME if self.timed else SAMPLES)
            self.slot = -1
        self.gain = self.clock.gain(self.moment)
        self.stored_weight = self.weight * self.gain
        self.has_strays = False
        if self.stored_weight <= self.clock.dust:
            self.stored_weight = 0.0
            return
        if self.slot < 0:
            self.slot = self.class_slot(y)
        sample = self.sample
        has_new_fields = False
        for i in range(sample.size):
            column = self.column_of(i)
            if column is None:
                field = sample.field(i)
                if sample.roles[i] == IGNORED or not self.has_room(field):
                    self.has_strays = True
                    continue
                column = self.token_column(field) if sample.roles[i] == TOKEN else self.number_column(field)
                has_new_fields = True
            if column.reserves:
                sample.places[i] = column.reserve(sample.numbers[i], sample.items[i], self.slot, self.stored_weight)
        if has_new_fields:
            self.check_for_words()

    def apply(self, y: Any) -> None:
        self.clock.tick(self.moment, self.gain)
        self.extreme = -1
        if self.stored_weight == 0:
            return
        self.classes.weights[self.slot] += self.stored_weight
        sample = self.sample
        for i in range(sample.size):
            column = self.column_of(i)
            if column is not None:
                added = column.learn(sample.numbers[i], sample.places[i], self.slot, self.stored_weight)
                if added == EXTREME:
                    self.extreme = i
                else:
                    self.token_count += added

    def upkeep(self) -> None:
        if self.has_strays:
            self.note_strays(1)
        if self.extreme >= 0 and self.warns_of_extremes:
            field = self.sample.field(self.extreme)
            notices.extreme_value(self, field, notices.extreme_of(field.numbers))
        if self.token_count > self.max_tokens:
            self.protect()
            self.tidy()

    def note_strays(self, change: int) -> None:
        """Count the sample's values that have no column."""
        for i in range(self.sample.size):
            if self.sample.roles[i] == IGNORED:
                self.note_ignored(self.sample.field(i).path, self.sample.items[i], change)
                if self.sample.items[i] == "max_fields" and change > 0:
                    notices.long_list(self, self.sample.field(i).path)
            elif self.column_of(i) is None:
                self.dropped_values += change > 0
                self.note_ignored(self.sample.field(i).path, "max_fields", change)
        if self.dropped_values:
            self.notice_dropped()

    def check_for_words(self) -> None:
        numbers = [self.sample.numbers[i] for i in range(self.sample.size) if self.sample.roles[i] == NUMBER]
        if len(numbers) == self.sample.size:
            notices.new_numbers(self, numbers)

    def prepare(self) -> None:
        """Called between reading a sample and scoring it."""

    def score_prior(self) -> None:
        if self.has_prior:
            self.classes.score_prior()
        else:
            self.classes.clear_scores()

    def score_observation(self, i: int) -> int:
        column = self.column_of(i)
        return 0 if column is None else column.score(self.sample.numbers[i], self.sample.items[i])

    def prefetch(self) -> None:
        """A look-up is a chain of cache misses. Taking all tokens a step at a time lets their misses overlap."""
        for step in range(4):
            for i in range(self.sample.size):
                column = self.column_of(i)
                if column is not None:
                    column.prefetch(self.sample.items[i], step)

    def score(self, x: Any) -> None:
        self.reader.read(x)
        if self.token_count > CACHED_TOKENS:
            self.prefetch()
        self.prepare()
        self.score_prior()
        for i in range(self.sample.size):
            self.score_observation(i)
        self.classes.settle()

    def terms(self, x: Any) -> Terms:
        self.reader.read(x)
        self.prepare()
        self.score_prior()
        prior = self.classes.take_scores()
        evidence: dict[Any, Array] = {}
        tokens: dict[Any, dict[Any, Array]] = {}
        for i in range(self.sample.size):
            if not self.score_observation(i):
                continue
            path, column, term = self.sample.field(i).path, self.column_of(i), self.classes.take_scores()
            assert column is not None
            evidence[path] = evidence.get(path, 0.0) + term
            for token, part in column.token_terms(self.sample.numbers[i], self.sample.items[i], term).items():
                parts = tokens.setdefault(path, {})
                parts[token] = parts.get(token, 0.0) + part
        if isinstance(self.reader, CountReader):
            # The user's keys are the tokens themselves.
            return prior, tokens.get(self.reader.bag.path, {}), {}
        return prior, evidence, tokens

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any) -> None:
        if self.clock.half_life and (t is None or self.clock.kind == SAMPLES):
            raise InvalidSample("a forgetting model unlearns only what it learnt with a time t, given that t")
        self.check(x, y, w, t)
        if self.moment > self.clock.now:
            raise InvalidSample(f"cannot unlearn: the time {quote(t)} is later than any that was learnt")
        weight = self.weight * self.clock.gain(self.moment)
        slot = self.slot
        if not self.clock.covers(self.classes.weights[slot] if slot >= 0 else 0.0, weight):
            raise InvalidSample(f"cannot unlearn: the class {quote(y)} has less weight than that")
        self.stored_weight = weight if slot >= 0 and weight > self.clock.dust else 0.0
        if self.stored_weight:
            self.check_holds(slot, weight)
            for i in range(self.sample.size):
                column = self.column_of(i)
                if column is not None:
                    self.sample.places[i] = column.locate(self.sample.items[i], slot)

    def check_holds(self, slot: int, weight: float) -> None:
        observed: dict[tuple[Any, Column | None], list[tuple[float, Any]]] = {}
        for i in range(self.sample.size):
            if self.sample.roles[i] != IGNORED:
                key = (self.sample.field(i).path, self.column_of(i))
                observed.setdefault(key, []).append((self.sample.numbers[i], self.sample.items[i]))
        for (path, column), observations in observed.items():
            if column is None:
                held = self.dropped_values or self.evicted_tokens or self.clock.covers(0.0, weight)
            else:
                held = column.holds(observations, slot, weight)
            if not held:
                raise refusal(path, "cannot unlearn: that would drive a count below zero")

    def subtract(self) -> None:
        if self.stored_weight == 0:
            return
        self.classes.weights[self.slot] = self.clock.subtract(self.classes.weights[self.slot], self.stored_weight)
        for i in range(self.sample.size):
            column = self.column_of(i)
            if column is not None:
                column.unlearn(self.sample.numbers[i], self.sample.places[i], self.slot, self.stored_weight)

    def after_unlearn(self) -> None:
        if self.stored_weight == 0:
            return
        self.note_strays(-1)
        for i in range(self.sample.size):
            column = self.column_of(i)
            if column is not None:
                self.token_count -= column.prune(self.sample.items[i])
        for i in range(self.sample.size):
            self.drop_empty_columns(self.sample.field(i))
        if self.classes.weights[self.slot] == 0:
            self.protect()
            self.tidy()
