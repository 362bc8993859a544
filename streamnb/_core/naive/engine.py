"""Naive Bayes itself: a sample's observations go to their fields' columns, and the scores add up."""

import math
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
from .echo import EchoReader
from .statistics import Statistics

if not cython.compiled:
    from ..clock import SAMPLES, TIME
    from ..learner import weight_of
    from ..reading.sample import IGNORED, NUMBER, TOKEN

CACHED_TOKENS: Final = 16_384  # about as many as stay in a core's own cache
# A model with this many fields, of which a sample has few, may have been given words for fields.
MANY_FIELDS: Final = 100
WORD_COUNTS = (
    "the sample looks like word counts, and this model would take each word for a field with a measurement; "
    "use MultinomialNB for counts, or pass the raw text in one field"
)

# A sample's observations, by their field's path and column.
Observed = dict[tuple[Any, Column | None], list[tuple[float, Any]]]


class Engine(Statistics):
    """The six classic models differ only in their reader and in the column that counts their tokens."""

    def __init__(self, settings: Settings, reader: Reader, counts: Callable[[Classes, float], Counts]) -> None:
        Statistics.__init__(self, settings, reader.fields, counts)
        self.reader = reader
        self.sample = reader.sample
        self.has_prior = self.refuses_word_counts = True
        self.max_tokens = settings.max_tokens
        # Of the sample that was last checked. `stored_weight` is 0 if it counts for nothing.
        self.slot = -1
        self.weight = self.moment = self.gain = self.stored_weight = 0.0
        self.timed = self.has_strays = False

    def follow(self, lead: "Engine", echo: type[EchoReader] = EchoReader) -> None:
        """From now on take each sample as `lead` has just read it. It is for `lead` to refuse an event."""
        self.reader = echo(self.fields, lead.reader.sample)
        self.sample = self.reader.sample
        self.refuses_word_counts = False

    def column_of(self, i: int) -> Column | None:
        """The column for the sample's observation i, if there is one."""
        role = self.sample.roles[i]
        if role == IGNORED:
            return None
        field: Field = self.sample.fields[i]
        return field.numbers if role == NUMBER else field.tokens if role == TOKEN else field.vector

    def new_column(self, i: int) -> Column:
        role, field = self.sample.roles[i], self.sample.field(i)
        if role == NUMBER:
            return self.number_column(field)
        if role == TOKEN:
            return self.token_column(field)
        return self.vector_column(field, len(self.sample.items[i]) // 8)

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        if not self.lock.is_read:
            self.reader.read(x)
        self.weight = weight_of(w)
        self.moment = self.clock.moment(t)
        self.timed = t is not None
        self.slot = self.classes.find(y)
        if self.slot < 0:
            self.classes.check_new([y])
        if self.refuses_word_counts and self.has_word_counts():
            raise InvalidSample(WORD_COUNTS)

    def has_word_counts(self) -> bool:
        """Whether the sample brings yet another field with a count or a TF-IDF weight. Such fields never vary."""
        sample = self.sample
        if sample.size < 3 or len(self.fields.stored) < max(MANY_FIELDS, 5 * sample.size):
            return False
        is_new = False
        for i in range(sample.size):
            if sample.roles[i] != NUMBER or sample.numbers[i] <= 0:
                return False
            is_new |= self.column_of(i) is None
        if not is_new or self.fields.room() <= 0:
            return False
        numbers = [sample.numbers[i] for i in range(sample.size)]
        are_counts = all([number % 1 == 0 for number in numbers]) and 2 * numbers.count(1) > len(numbers)
        return are_counts or math.isclose(math.hypot(*numbers), 1)

    def reserve(self, y: Any) -> None:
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
        for i in range(sample.size):
            column = self.column_of(i)
            if column is None:
                field = sample.field(i)
                if sample.roles[i] == IGNORED or not self.has_room(field):
                    self.has_strays = True
                    continue
                column = self.new_column(i)
            if column.reserves:
                sample.places[i] = column.reserve(sample.numbers[i], sample.items[i], self.slot, self.stored_weight)

    def apply(self, y: Any) -> None:
        self.clock.tick(self.moment, self.gain)
        if self.stored_weight == 0:
            return
        self.classes.weights[self.slot] += self.stored_weight
        sample = self.sample
        for i in range(sample.size):
            column = self.column_of(i)
            if column is not None:
                self.token_count += column.learn(sample.numbers[i], sample.places[i], self.slot, self.stored_weight)

    def upkeep(self) -> None:
        if self.has_strays:
            self.note_strays(1)
        if self.classes.size != self.fitted_classes:
            if len(self.fields.stored) > self.field_limit(self.classes.size):
                self.protect()
            self.fit_fields(self.classes.size)
        if self.token_count > self.max_tokens:
            self.protect()
            self.tidy()

    def note_strays(self, change: int) -> None:
        """Count the sample's values that have no column."""
        for i in range(self.sample.size):
            if self.sample.roles[i] == IGNORED:
                self.note_ignored(self.sample.field(i).path, self.sample.items[i], change)
                if self.sample.items[i] == "max_fields" and change > 0:
                    self.notice_long_list(self.sample.field(i).path)
            elif self.column_of(i) is None:
                self.dropped_values += change > 0
                self.note_ignored(self.sample.field(i).path, "max_fields", change)
        if self.dropped_values:
            self.notice_dropped()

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

    def found_evidence(self) -> bool:
        classes, total = self.classes, 0.0
        for c in range(classes.size):
            total += self.prior_weight(c)
        for c in range(classes.size):
            if abs(classes.scores[c] * total - self.prior_weight(c)) > 1e-9 * self.prior_weight(c):
                return self.recognises_sample()
        return False

    def prior_weight(self, slot: int) -> float:
        if not self.classes.known(slot):
            return 0.0
        return self.classes.weights[slot] if self.has_prior else 1.0

    def recognises_sample(self) -> bool:
        for i in range(self.sample.size):
            column = self.column_of(i)
            if column is not None and column.recognises(self.sample.items[i]):
                return True
        return False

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

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        knows_age = not self.clock.half_life or (t is not None and self.clock.kind != SAMPLES)
        if exactly and not knows_age:
            raise InvalidSample("a forgetting model unlearns only what it learnt with a time t, given that t")
        self.check(x, y, w, t)
        slot, observed = self.slot, self.observed()
        if knows_age:
            if self.moment > self.clock.now:
                raise InvalidSample(f"cannot unlearn: the time {quote(t)} is later than any that was learnt")
            weight = self.weight * self.clock.gain(self.moment)
            if not self.clock.covers(self.classes.weights[slot] if slot >= 0 else 0.0, weight):
                raise InvalidSample(f"cannot unlearn: the class {quote(y)} has less weight than that")
        else:
            weight = self.likely_weight(observed, slot) if slot >= 0 else 0.0
        self.stored_weight = weight if slot >= 0 and weight > self.clock.dust else 0.0
        if self.stored_weight:
            if knows_age:
                self.check_holds(observed, slot, weight, exactly)
            for i in range(self.sample.size):
                column = self.column_of(i)
                if column is not None:
                    self.sample.places[i] = column.locate(self.sample.items[i], slot)

    def observed(self) -> Observed:
        observed: Observed = {}
        for i in range(self.sample.size):
            if self.sample.roles[i] != IGNORED:
                key = (self.sample.field(i).path, self.column_of(i))
                observed.setdefault(key, []).append((self.sample.numbers[i], self.sample.items[i]))
        return observed

    def likely_weight(self, observed: Observed, slot: int) -> float:
        """Of a sample of unknown age: the most that all its values can still weigh, found by bisection."""
        low, high = 0.0, min(self.weight * self.clock.unit, self.classes.weights[slot])
        weight = high
        for _ in range(16):
            if all([key[1] is None or key[1].likely_holds(observed[key], slot, weight) for key in observed]):
                low = weight
            else:
                high = weight
            if low == high:
                break
            weight = (low + high) / 2
        return low

    def check_holds(self, observed: Observed, slot: int, weight: float, exactly: bool) -> None:
        for (path, column), observations in observed.items():
            if column is None:
                held = self.dropped_values or self.evicted_tokens or self.clock.covers(0.0, weight)
            else:
                if exactly:
                    column.check_exact()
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
