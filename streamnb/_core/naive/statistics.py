"""A naive model's classes and columns: making and dropping them, and moving them out to a state and back in."""

import datetime
import re
from collections.abc import Callable
from typing import Any

import cython
import numpy as np

from ..._errors import SnapshotError, quote
from ..classes import Classes
from ..clock import Clock
from ..columns.bernoulli import Bernoulli
from ..columns.column import Column
from ..columns.counts import Counts
from ..columns.eviction import hardly_repeats, make_room
from ..columns.gaussian import Gaussian
from ..columns.histogram import Histogram
from ..learner import Learner
from ..reading.fields import Field, Fields
from ..settings import Settings
from ..state import (
    EngineState,
    FieldState,
    HistogramState,
    Keys,
    TokenState,
    pack,
    require,
    require_distinct,
    unpack,
)
from ..values import crowding

if not cython.compiled:
    from ..clock import SAMPLES
    from ..reading.fields import BERNOULLI, HISTOGRAM, IGNORE

MAX_IGNORED_NAMES = 200
IGNORE_REASONS = ("time", "features", "max_fields")
# The most fields times classes under the default `max_fields`. A histogram takes far more room for each class.
MAX_CELLS = 2**20
MAX_HISTOGRAM_CELLS = 2**17
_LIST_POSITION = re.compile(r"(.*?\.)\d+(\.|$)")


class Statistics(Learner):
    """Loading is a merge into an empty model."""

    def __init__(self, settings: Settings, fields: Fields, counts: Callable[[Classes, float], Counts]) -> None:
        self.clock = Clock(settings.decay, isinstance(settings.half_life, datetime.timedelta))
        Learner.__init__(self, Classes(self.clock, settings.max_classes))
        self.settings = settings
        self.fields = fields
        self.counts = counts
        self.token_count = self.evicted_tokens = self.dropped_values = 0
        self.ignored: dict[tuple[Any, str], int] = {}  # (path, reason) → values
        self.fitted_classes = 0

    def clear(self) -> None:
        self.fields.clear()
        self.classes.clear()
        self.clock.clear()
        self.ignored.clear()
        self.set_field_limit(0)
        self.token_count = self.evicted_tokens = self.dropped_values = 0

    def main_engine(self) -> Any:
        return self

    def columns(self) -> list[Column]:
        return [column for field in self.fields.stored.values() for column in field.columns()]

    def has_room(self, field: Field) -> bool:
        return field.is_stored() or self.fields.room() > 0

    def has_histograms(self) -> bool:
        return "histogram" in self.fields.features.values()

    def field_limit(self, classes: int) -> int:
        """Room is made for classes in powers of two."""
        most = self.settings.max_fields
        cells = (MAX_HISTOGRAM_CELLS if self.has_histograms() else MAX_CELLS) * max(most, 10_000) // 10_000
        return int(min(most, max(cells >> max(int(classes) - 1, 0).bit_length(), 1)))

    def set_field_limit(self, classes: int) -> None:
        self.fields.limit, self.fitted_classes = self.field_limit(classes), classes

    def fit_fields(self, classes: int) -> None:
        """If this many classes lower the limit, the newest fields go, as if they had come after the classes."""
        before = self.fields.limit
        self.set_field_limit(classes)
        if self.fields.limit < before and self.fields.room() < 0:
            fields = list(self.fields.stored.values())
            cut_list = _LIST_POSITION.match(str(fields[self.fields.limit].path))
            for index, field in enumerate(fields):
                position = cut_list and _LIST_POSITION.match(str(field.path))
                if index >= self.fields.limit or (cut_list and position and position[1] == cut_list[1]):
                    field.numbers = field.tokens = field.vector = None
                    self.drop_field(field.path)
            self.tidy()

    def new_numbers(self, field: Field, saved: Any) -> Column:
        """A field that is now ignored is loaded as the kind of column that was saved, to be dropped afterwards."""
        settings = self.settings
        if field.kind == HISTOGRAM or (field.kind == IGNORE and isinstance(saved, HistogramState)):
            return Histogram(self.classes, settings.alpha)
        return Gaussian(self.classes, settings.var_prior, settings.var_smoothing, settings.ddof)

    def number_column(self, field: Field, saved: Any = None) -> Column:
        """The field's column, new if need be."""
        if field.numbers is None:
            column = self.new_numbers(field, saved)
            self.fields.stored[field.path] = field
            field.numbers = column
        return field.numbers

    def token_column(self, field: Field, saved: Any = None) -> Column:
        if field.tokens is None:
            was_bernoulli = isinstance(saved, TokenState) and saved.samples
            bernoulli = field.kind == BERNOULLI or (field.kind == IGNORE and was_bernoulli)
            column = (Bernoulli if bernoulli else self.counts)(self.classes, self.settings.alpha)
            self.fields.stored[field.path] = field
            field.tokens = column
        return field.tokens

    def new_vector(self, width: int) -> Column:
        raise SnapshotError("the snapshot is inconsistent: this model reads no vectors")

    def vector_column(self, field: Field, width: int) -> Column:
        if field.vector is None:
            column = self.new_vector(width)
            self.fields.stored[field.path] = field
            field.vector = column
        return field.vector

    def class_slot(self, label: Any) -> int:
        """The slot of a checked label, new if need be."""
        slot = self.classes.find(label)
        if slot < 0:
            if self.classes.make_room():
                for column in self.columns():
                    column.widen()
            slot = self.classes.add(label)
        return slot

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
        self.notice_dropped()

    def notice_dropped(self) -> None:
        if self.dropped_values and "max_fields" not in self.noticed:
            self.notice("max_fields", f"{self.room_text()}, so others are ignored{crowding(self.fields.stored)}")

    def notice_long_list(self, path: Any) -> None:
        if "list" not in self.noticed:
            needs = f"field {quote(path)}: a list needs a field for each position"
            self.notice("list", f"{needs}, and {self.room_text()}, so lists that do not fit are ignored whole")

    def room_text(self) -> str:
        most, limit = self.settings.max_fields, self.fields.limit
        if limit == most:
            return f"the model has room for max_fields={most} fields"
        return f"with {self.fitted_classes} classes, max_fields={most} leaves the model room for {limit} fields"

    def advance(self, moment: float, kind: int) -> None:
        factor = self.clock.advance(moment, kind)
        if factor != 1:
            self.rescale(factor)

    def rescale(self, factor: float) -> None:
        np.asarray(self.classes.weights)[:] *= factor
        for column in self.columns():
            column.rescale(factor)
        self.tidy()

    def drop_class(self, slot: int) -> None:
        for column in self.columns():
            column.drop_class(slot)
        self.classes.remove(slot)
        self.set_field_limit(min(self.classes.size, self.fitted_classes))

    def drop_empty_columns(self, field: Field) -> None:
        if field.numbers is not None and field.numbers.is_empty():
            field.numbers = None
        if field.tokens is not None and field.tokens.is_empty():
            field.tokens = None
        if field.vector is not None and field.vector.is_empty():
            field.vector = None
        if not field.is_stored():
            self.fields.stored.pop(field.path, None)

    def drop_ignored_fields(self) -> None:
        for field in self.fields.stored.values():
            if field.kind == IGNORE:
                field.numbers = field.tokens = field.vector = None
        self.tidy()

    def tidy(self) -> None:
        """Drop classes and fields that have no weight, and enforce `max_tokens`."""
        for c in range(self.classes.size - 1, -1, -1):
            if self.classes.weights[c] <= self.clock.dust:
                self.drop_class(c)
        self.token_count = sum([column.token_count() for column in self.columns()])
        if self.token_count > self.settings.max_tokens:
            tables, spendable = self.evictable()
            evicted = make_room(tables, spendable, self.settings.max_tokens)
            self.evicted_tokens += evicted
            self.token_count -= evicted
        for field in list(self.fields.stored.values()):
            self.drop_empty_columns(field)

    def evictable(self) -> tuple[list[Any], list[Any]]:
        """The tables of tokens, and apart from them those that ids and counters may fill."""
        tables: list[Any] = []
        spendable: list[Any] = []
        for field in self.fields.stored.values():
            spendable += [] if field.numbers is None else field.numbers.evictable()
            if field.tokens is not None:
                has_ids = field.names_id and hardly_repeats(field.tokens)
                (spendable if has_ids else tables).extend(field.tokens.evictable())
        return tables, spendable

    def why_inexact(self, any_stream: bool) -> str | None:
        """A histogram is exact while it has few distinct values, and checks that itself."""
        binned = any_stream and self.has_histograms()
        return "histogram fields depend on the order of their values" if binned else None

    def rename_class(self, old: Any, new: Any) -> None:
        slot, target = self.classes.find(old), self.classes.find(new)
        if slot >= 0 and target in (-1, slot):
            self.classes.relabel(slot, new)
        elif slot >= 0:
            self.require_exact("join classes")
            state = self.state()
            state.relabel(lambda label: self.classes.labels[target] if label == old else label)
            self.clear()
            self.absorb(state)
            self.tidy()

    def remove_class(self, label: Any) -> None:
        if (slot := self.classes.find(label)) >= 0:
            self.drop_class(slot)
            self.tidy()

    def memory(self) -> int:
        return sum([column.memory() for column in self.columns()])

    def bulk(self) -> int:
        return self.token_count + len(self.fields.stored) * (self.classes.size + 20)

    def state(self) -> Any:
        fields = self.fields.stored
        return EngineState(
            clock=self.clock.state(),
            labels=Keys(self.classes.labels),
            weights=pack(np.asarray(self.classes.weights)[: self.classes.size]),
            names=Keys(fields),
            fields=[FieldState(_state(f.numbers), _state(f.tokens), _state(f.vector)) for f in fields.values()],
            ignored_names=Keys(self.ignored),
            ignored_counts=list(self.ignored.values()),
            dropped_values=self.dropped_values,
            evicted_tokens=self.evicted_tokens,
        )

    def restore(self, state: Any) -> None:
        self.load(state)
        self.tidy()

    def load(self, state: Any) -> None:
        """`restore`, but leaves what is empty."""
        require(isinstance(state, EngineState), "it holds another model's statistics")
        require_distinct(state.labels, "labels")
        require_distinct(state.names, "field names")
        require(len(state.names.items) == len(state.fields) <= self.settings.max_fields, "wrong number of fields")
        require(bool(state.clock.kind) <= bool(self.clock.half_life), "a clock without a half-life")
        require(state.clock.kind or not (self.clock.half_life and state.labels.items), "samples without a clock")
        require(len(state.ignored_names.items) == len(state.ignored_counts), "wrong number of ignored fields")
        for key in state.ignored_names.items:
            require(isinstance(key, tuple) and len(key) == 2 and key[1] in IGNORE_REASONS, "a bad ignored field")
        self.classes.check_new(state.labels.items)
        if state.dropped_values:
            self.noticed.add("max_fields")
        Statistics.absorb(self, state)

    def merge(self, state: Any) -> None:
        self.check_merge(state)
        self.absorb(state)
        self.tidy()

    def check_merge(self, state: Any) -> None:
        if SAMPLES in (self.clock.kind, state.clock.kind):
            raise ValueError("models that forget by sample count cannot merge; give each sample its time t")
        self.classes.check_new(state.labels.items)
        for path, saved in zip(state.names.items, state.fields, strict=True):
            field = self.fields.stored.get(path)
            if field is not None and field.numbers is not None and saved.numbers is not None:
                field.numbers.check_merge(saved.numbers)
            if field is not None and field.vector is not None and saved.vector is not None:
                field.vector.check_merge(saved.vector)

    def absorb(self, state: Any) -> None:
        if state.clock.kind:
            self.advance(state.clock.now, state.clock.kind)
        factor = self.clock.factor_of(state.clock)
        if self.classes.size:  # an empty model takes the state whole, which may be from before there was a limit
            self.fit_fields(self.classes.size + sum([self.classes.find(label) < 0 for label in state.labels.items]))
        slots = np.array([self.class_slot(label) for label in state.labels.items], "i4")
        np.add.at(np.asarray(self.classes.weights), slots, unpack(state.weights, len(slots)) * factor)
        for path, saved in zip(state.names.items, state.fields, strict=True):
            field = self.fields.at(path)
            if not self.has_room(field):
                self.drop_field(path)
                continue
            if saved.numbers is not None:
                self.number_column(field, saved.numbers).absorb(saved.numbers, slots, factor)
            if saved.tokens is not None:
                self.token_column(field, saved.tokens).absorb(saved.tokens, slots, factor)
            if saved.vector is not None:
                self.vector_column(field, saved.vector.width).absorb(saved.vector, slots, factor)
        for (path, reason), count in zip(state.ignored_names.items, state.ignored_counts, strict=True):
            self.note_ignored(path, reason, count)
        self.set_field_limit(self.classes.size)
        self.clock.slack += state.clock.slack * factor
        self.dropped_values += state.dropped_values
        self.evicted_tokens += state.evicted_tokens
        self.notice_dropped()

    def deduct(self, state: Any) -> None:
        """Undo merging, or learning, all that a state of this table's kind and settings holds.

        Counts stop at zero, since a limit may have taken some. There must be no histogram.
        """
        self.classes.check_new(state.labels.items)
        slots, factor = (
            np.array([self.class_slot(y) for y in state.labels.items], "i4"),
            self.clock.factor_of(state.clock),
        )
        self.clock.deduct(self.classes.weights, state.weights, slots, factor)
        for path, saved in zip(state.names.items, state.fields, strict=True):
            field = self.fields.at(path)
            # A limit may have taken a column, or never made room for it.
            may_lack = self.dropped_values or self.evicted_tokens
            if saved.numbers is not None and (field.numbers is not None or not may_lack):
                self.number_column(field, saved.numbers).deduct(saved.numbers, slots, factor)
            if saved.tokens is not None and (field.tokens is not None or not may_lack):
                self.token_column(field, saved.tokens).deduct(saved.tokens, slots, factor)
            if saved.vector is not None and (field.vector is not None or not may_lack):
                self.vector_column(field, saved.vector.width).deduct(saved.vector, slots, factor)
        for (path, reason), count in zip(state.ignored_names.items, state.ignored_counts, strict=True):
            self.note_ignored(path, reason, -count)
        self.tidy()


def _state(column: Any) -> Any:
    return None if column is None else column.state()
