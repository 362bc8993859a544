"""Naive Bayes itself: a sample's observations go to their fields' columns, and the scores add up."""

import datetime
import warnings
from collections.abc import Callable
from typing import Any, Final

import cython
import numpy as np

from ..._errors import InvalidSample, quote
from ..arrays import Array
from ..classes import Classes
from ..clock import Clock
from ..columns.bernoulli import Bernoulli
from ..columns.column import Column
from ..columns.counts import Counts
from ..columns.eviction import make_room
from ..columns.gaussian import Gaussian
from ..columns.histogram import Histogram
from ..learner import Learner, Terms
from ..reading.fields import Field
from ..reading.reader import CountReader, Reader
from ..reading.values import refusal
from ..settings import Settings
from ..state import HistogramState
from . import transfer

if not cython.compiled:
    from ..clock import SAMPLES, TIME
    from ..learner import weight_of
    from ..reading.fields import AUTOMATIC, BERNOULLI, HISTOGRAM, IGNORE
    from ..reading.sample import IGNORED, NUMBER, TOKEN

CACHED_TOKENS: Final = 16_384  # about as many as stay in a core's own cache
MAX_IGNORED_NAMES = 200
ABSENT_TOKENS = "(absent tokens)"


class Engine(Learner):
    """The six classic models differ only in their reader and in the column that counts their tokens."""

    def __init__(self, settings: Settings, reader: Reader, counts: Callable[[Classes, float], Counts]) -> None:
        self.clock = Clock(settings.decay, isinstance(settings.half_life, datetime.timedelta))
        Learner.__init__(self, Classes(self.clock, settings.max_classes))
        self.settings = settings
        self.reader = reader
        self.fields = reader.fields
        self.sample = reader.sample
        self.counts = counts
        self.has_prior = True
        self.bins_numbers = False
        self.max_tokens = settings.max_tokens
        self.token_count = 0
        self.evicted_tokens = 0
        self.dropped_values = 0
        self.warned = False
        self.ignored: dict[tuple[Any, str], int] = {}  # (path, reason) → values
        # Of the sample that was last checked; its class's slot may be -1 for "not known".
        self.slot = -1
        self.weight = self.moment = 0.0
        self.timed = False

    def columns(self) -> list[Column]:
        return [column for field in self.fields.stored.values() for column in field.columns()]

    def column_of(self, i: int) -> Column | None:
        """The column for the sample's observation i, if there is one."""
        role = self.sample.roles[i]
        if role == IGNORED:
            return None
        field: Field = self.sample.fields[i]
        return field.numbers if role == NUMBER else field.tokens

    def has_room(self, field: Field) -> bool:
        return field.is_stored() or len(self.fields.stored) < self.settings.max_fields

    def number_column(self, field: Field, saved: Any = None) -> Column:
        """The field's column, new if need be. Only its saved state tells what an ignored field once was."""
        if field.numbers is None:
            settings = self.settings
            binned = field.kind == HISTOGRAM or (field.kind == AUTOMATIC and self.bins_numbers)
            if binned or (field.kind == IGNORE and isinstance(saved, HistogramState)):
                field.numbers = Histogram(self.classes, settings.alpha)
            else:
                field.numbers = Gaussian(self.classes, settings.var_prior, settings.var_smoothing, settings.ddof)
            self.fields.stored[field.path] = field
        return field.numbers

    def token_column(self, field: Field, saved: Any = None) -> Column:
        if field.tokens is None:
            bernoulli = field.kind == BERNOULLI or (field.kind == IGNORE and saved and saved.samples)
            counts = Bernoulli if bernoulli else self.counts
            field.tokens = counts(self.classes, self.settings.alpha)
            self.fields.stored[field.path] = field
        return field.tokens

    def class_slot(self, label: Any) -> int:
        """The slot of a checked label, new if need be."""
        slot = self.classes.find(label)
        if slot < 0:
            capacity = self.classes.capacity
            slot = self.classes.add(label)
            if self.classes.capacity != capacity:
                self.widen()
        return slot

    def widen(self) -> None:
        for column in self.columns():
            column.widen()

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        self.reader.read(x)
        self.weight = weight_of(w)
        self.moment = self.clock.moment(t)
        self.timed = t is not None
        self.slot = self.classes.find(y)
        if self.slot < 0:
            self.classes.check_new([y])

    def apply(self, y: Any) -> None:
        self.advance(self.moment, TIME if self.timed else SAMPLES)
        weight = self.weight * self.clock.gain(self.moment)
        if weight > self.clock.dust:
            self.update(self.slot if self.slot >= 0 else self.class_slot(y), weight)
            if self.token_count > self.max_tokens:
                self.tidy()

    def advance(self, moment: float, kind: int) -> None:
        factor = self.clock.advance(moment, kind)
        if factor != 1:
            self.rescale(factor)

    def update(self, slot: int, weight: float) -> None:
        self.classes.weights[slot] += weight
        sample = self.sample
        for i in range(sample.size):
            column = self.column_of(i)
            if column is None:
                field = sample.field(i)
                if sample.roles[i] == IGNORED:
                    self.note_ignored(field.path, sample.items[i], 1)
                    continue
                if not self.has_room(field):
                    self.drop_field(field.path)
                    continue
                column = self.token_column(field) if sample.roles[i] == TOKEN else self.number_column(field)
            self.token_count += column.learn(sample.numbers[i], sample.items[i], slot, weight)

    def note_ignored(self, path: Any, reason: str, change: int) -> None:
        key = (path, reason)
        count = self.ignored.get(key, 0) + change
        if count <= 0:
            self.ignored.pop(key, None)
        elif key in self.ignored or len(self.ignored) < MAX_IGNORED_NAMES:
            self.ignored[key] = count

    def drop_field(self, path: Any) -> None:
        self.dropped_values += 1
        self.note_ignored(path, "max_fields", 1)

    def warn(self) -> None:
        if self.dropped_values and not self.warned:
            self.warned = True
            message = f"the model has max_fields={self.settings.max_fields} fields, so new ones are ignored"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def rescale(self, factor: float) -> None:
        for c in range(self.classes.size):
            self.classes.weights[c] *= factor
        for column in self.columns():
            column.rescale(factor)
        self.tidy()

    def drop_class(self, slot: int) -> None:
        for column in self.columns():
            column.drop_class(slot)
        self.classes.remove(slot)
        self.slot = -1

    def drop_empty_columns(self, field: Field) -> None:
        if field.numbers is not None and field.numbers.is_empty():
            field.numbers = None
        if field.tokens is not None and field.tokens.is_empty():
            field.tokens = None
        if not field.is_stored():
            self.fields.stored.pop(field.path, None)

    def tidy(self) -> None:
        """Drop classes and fields that have no weight, and enforce `max_tokens`."""
        for c in range(self.classes.size - 1, -1, -1):
            if self.classes.weights[c] <= self.clock.dust:
                self.drop_class(c)
        self.token_count = sum([column.token_count() for column in self.columns()])
        if self.token_count > self.max_tokens:
            evicted = make_room([c for c in self.columns() if isinstance(c, Counts)], self.max_tokens)
            self.evicted_tokens += evicted
            self.token_count -= evicted
        for field in list(self.fields.stored.values()):
            self.drop_empty_columns(field)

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

    def take_scores(self) -> Array:
        self.classes.settle()
        scores = np.array(self.classes.scores)[: self.classes.size]
        self.classes.clear_scores()
        return scores

    def terms(self, x: Any) -> Terms:
        self.reader.read(x)
        self.prepare()
        self.score_prior()
        prior = self.take_scores()
        evidence: dict[Any, Array] = {}
        tokens: dict[Any, dict[Any, Array]] = {}
        for i in range(self.sample.size):
            if not self.score_observation(i):
                continue
            path = self.sample.field(i).path
            term = self.take_scores()
            evidence[path] = evidence.get(path, 0.0) + term
            column = self.column_of(i)
            if isinstance(column, Bernoulli):
                tokens[path] = self.presence_terms(column, self.sample.items[i])
            elif isinstance(column, Counts):
                parts = tokens.setdefault(path, {})
                parts[self.sample.items[i]] = parts.get(self.sample.items[i], 0.0) + term
        if isinstance(self.reader, CountReader):
            # The user's keys are the tokens themselves.
            return prior, tokens.get(self.reader.bag.path, {}), {}
        return prior, evidence, tokens

    def presence_terms(self, column: Bernoulli, present: list[Any]) -> dict[Any, Array]:
        parts = {token: self.take_scores() for token in present if column.score_token(token)}
        column.score_absent(present)
        parts[ABSENT_TOKENS] = parts.get(ABSENT_TOKENS, 0.0) + self.take_scores()
        return parts

    def unlearn(self, x: Any, y: Any, w: Any, t: Any) -> None:
        if self.clock.half_life and (t is None or self.clock.kind == SAMPLES):
            raise InvalidSample("a forgetting model unlearns only what it learnt with a time t, given that t")
        self.check(x, y, w, t)
        if self.moment > self.clock.now:
            raise InvalidSample(f"cannot unlearn: the time {quote(t)} is later than any that was learnt")
        weight = self.weight * self.clock.gain(self.moment)
        slot = self.slot
        if not self.clock.covers(self.classes.weights[slot] if slot >= 0 else 0.0, weight):
            raise InvalidSample(f"cannot unlearn: the class {quote(y)} has less weight than that")
        if slot >= 0 and weight > self.clock.dust:
            self.check_unlearn(slot, weight)
            self.subtract(slot, weight)

    def check_unlearn(self, slot: int, weight: float) -> None:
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

    def subtract(self, slot: int, weight: float) -> None:
        self.classes.weights[slot] = self.clock.subtract(self.classes.weights[slot], weight)
        for i in range(self.sample.size):
            column = self.column_of(i)
            if column is not None:
                before = column.token_count()
                column.unlearn(self.sample.numbers[i], self.sample.items[i], slot, weight)
                self.token_count += column.token_count() - before
                self.drop_empty_columns(self.sample.field(i))
            else:
                reason = self.sample.items[i] if self.sample.roles[i] == IGNORED else "max_fields"
                self.note_ignored(self.sample.field(i).path, reason, -1)
        if self.classes.weights[slot] == 0:
            self.tidy()

    def state(self) -> Any:
        return transfer.state_of(self)

    def restore(self, state: Any) -> None:
        transfer.restore(self, state)

    def merge(self, state: Any) -> None:
        transfer.check_merge(self, state)
        transfer.absorb(self, state)
        self.tidy()

    def memory(self) -> int:
        return sum([column.memory() for column in self.columns()])
