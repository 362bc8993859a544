"""The latest samples as rows of numbers, for the members that look at several fields together."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, floats, ints, resized, size_of
from ..clock import Clock
from ..reading.prose import Prose
from ..reading.sample import Sample
from ..state import Keys, MemoryState, pack, require, require_distinct, unpack
from ..values import label_text

if not cython.compiled:
    from math import exp2
    from math import nan as NAN

    from ..reading.prose import key_of
    from ..reading.sample import NUMBER, TOKEN

ROWS: Final = 8192
MAX_AXES: Final = 256
_REVIEWED_ROWS = 512


def category_at(sample: Sample, i: int) -> Any:
    """The observation as one category, or None."""
    item = sample.items[i]
    if sample.roles[i] != TOKEN or type(item) is list:
        return None
    return item.whole if isinstance(item, Prose) else item


class Memory:
    """A ring of rows, stored axis by axis. An axis is a field's numbers or a code for its categories.

    `query` is the current sample, with NaN for what is missing. An axis is active if it has a `spread`.
    """

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.axes: list[Any] = []  # paths
        self.numbers: dict[Any, int] = {}
        self.categories: dict[Any, int] = {}
        self.size = self.seen = self.active_count = 0
        self.width = 0  # the axes that a row has had
        self.next_review = 4
        self.values: Floats = np.zeros((0, 64))
        self.slots = ints(64)
        self.weights = floats(64)
        self.moments = floats(64)
        self.query = floats(MAX_AXES)
        self.is_category = ints(MAX_AXES, "u1")
        self.active = ints(MAX_AXES)
        self.centres = floats(MAX_AXES)
        self.spreads = floats(MAX_AXES)
        self.relevance = floats(MAX_AXES)  # how much the trees have gained from each axis

    def read(self, sample: Sample, admits: bool) -> None:
        for axis in range(len(self.axes)):
            self.query[axis] = NAN
        new = []
        for i in range(sample.size):
            is_number = sample.roles[i] == NUMBER
            category = category_at(sample, i)
            if is_number or category is not None:
                path = sample.field(i).path
                axis = (self.numbers if is_number else self.categories).get(path, -1)
                if axis >= 0 and is_number:
                    self.query[axis] = sample.numbers[i]
                elif axis >= 0:
                    code = key_of(category) >> 40
                    self.query[axis] = code
                elif admits and len(self.axes) < MAX_AXES:
                    new.append((path, not is_number))
        if new:
            # By name, since the trees draw axes by number and the order of a sample's keys must not matter.
            for path, is_category in sorted(dict.fromkeys(new), key=_by_name):
                self.admit(path, is_category)
            self.read(sample, False)

    def has_query(self) -> bool:
        for i in range(self.active_count):  # noqa: SIM110 - a generator would not compile to a C loop
            if self.query[self.active[i]] == self.query[self.active[i]]:
                return True
        return False

    def admit(self, path: Any, is_category: bool) -> int:
        axis = len(self.axes)
        if axis == MAX_AXES:
            return -1
        if axis == len(self.values):
            self.resize(min(2 * axis + 4, MAX_AXES), len(self.slots))
        self.is_category[axis] = is_category
        self.axes.append(path)
        try:
            (self.categories if is_category else self.numbers)[path] = axis
        except BaseException:
            self.axes.pop()
            raise
        return axis

    def resize(self, axes: int, rows: int) -> None:
        grown = np.full((axes, rows + rows // 60), np.nan)  # a power of two apart, axes would evict each other
        grown[: len(self.values), : self.size] = np.asarray(self.values)[:, : self.size]
        values, slots = grown, resized(self.slots, rows)
        weights, moments = resized(self.weights, rows), resized(self.moments, rows)
        self.values, self.slots, self.weights, self.moments = values, slots, weights, moments

    def reserve(self, sample: Sample) -> None:
        self.read(sample, True)
        if self.size == len(self.slots) < ROWS:
            self.resize(len(self.values), min(2 * self.size, ROWS))

    def add(self, slot: int, weight: float, moment: float) -> None:
        row = self.seen % ROWS
        self.width = len(self.axes)
        for axis in range(self.width):
            self.values[axis, row] = self.query[axis]
        self.slots[row] = slot
        self.weights[row] = min(weight, 1e30)
        self.moments[row] = moment
        self.seen += 1
        self.size = min(self.seen, ROWS)

    def find(self, slot: int) -> int:
        """The latest row that is the current sample with this class, or -1."""
        for age in range(self.size):
            row = self.row_of(age)
            if self.slots[row] == slot and self.weights[row] > 0 and self.is_query(row):
                return row
        return -1

    def is_query(self, row: int) -> bool:
        for axis in range(self.width):
            ours, theirs = self.values[axis, row], self.query[axis]
            if ours != theirs and (ours == ours or theirs == theirs):
                return False
        return True

    def blank(self, row: int) -> None:
        """A row with no values and no weight is near to nothing, and has no vote."""
        for axis in range(self.width):
            self.values[axis, row] = NAN
        self.weights[row] = 0.0

    def drop_class(self, slot: int) -> None:
        for row in range(self.size):
            if self.slots[row] == slot:
                self.blank(row)
            self.slots[row] -= self.slots[row] >= max(slot, 1)

    def row_of(self, age: int) -> int:
        return (self.seen - 1 - age) % ROWS

    def fade(self, moment: float) -> float:
        return exp2(min(moment - self.clock.now, 0.0) / self.clock.half_life) if self.clock.half_life else 1.0

    def weight(self, row: int) -> float:
        return self.weights[row] * self.fade(self.moments[row])

    def review(self) -> None:
        """Measure each axis in the latest rows."""
        rows = (self.seen - 1 - np.arange(min(self.size, _REVIEWED_ROWS))) % ROWS
        width = len(self.axes)
        found = _measure(np.asarray(self.values)[:width, rows], np.asarray(self.is_category)[:width])
        centres, spreads = resized(found[0], MAX_AXES), resized(found[1], MAX_AXES)
        self.centres, self.spreads = centres, spreads
        self.next_review = self.seen + min(self.seen // 4 + 2, 2 * _REVIEWED_ROWS)
        self.find_active()

    def find_active(self) -> None:
        self.active_count = 0
        for axis in range(len(self.axes)):
            if self.spreads[axis] > 0:
                self.active[self.active_count] = axis
                self.active_count += 1

    def erase(self, paths: set[Any]) -> None:
        for axis, path in enumerate(self.axes):
            if path in paths:
                np.asarray(self.values)[axis] = np.nan
                self.centres[axis] = self.spreads[axis] = 0.0
        self.find_active()

    def memory(self) -> int:
        return size_of(self.values, self.slots, self.weights, self.moments)

    def state(self) -> MemoryState:
        width, size = self.width, self.size
        parts = [self.centres, self.spreads, self.relevance]
        return MemoryState(
            axes=Keys([(path, bool(self.is_category[axis])) for axis, path in enumerate(self.axes[:width])]),
            measures=pack([np.asarray(part)[:width] for part in parts]),
            values=pack(np.asarray(self.values)[:width, :size]),
            slots=pack(np.asarray(self.slots)[:size], "<i4"),
            weights=pack(np.asarray(self.weights)[:size]),
            moments=pack(np.asarray(self.moments)[:size]),
            seen=self.seen,
            next_review=self.next_review,
        )

    def restore(self, state: MemoryState, classes: int) -> None:
        require_distinct(state.axes, "axes")
        width, size = len(state.axes.items), min(state.seen, ROWS)
        require(width <= MAX_AXES and len(state.values) == 8 * width * size, "wrong number of remembered values")
        for path, is_category in state.axes.items:
            self.admit(path, is_category)
        self.resize(len(self.values), max(size, 64))
        centres, spreads, relevance = unpack(state.measures, 3 * width, low=-2e100, high=2e100).reshape(3, width)
        require((relevance >= 0).all(), "a relevance is negative")
        self.centres, self.spreads = resized(centres, MAX_AXES), resized(spreads, MAX_AXES)
        self.relevance = resized(relevance, MAX_AXES)
        values = np.frombuffer(state.values, "<f8").reshape(width, size)
        require(not (np.abs(values) > 1e100).any(), "a remembered value is out of range")
        np.asarray(self.values)[:width, :size] = values
        np.asarray(self.slots)[:size] = unpack(state.slots, size, "<i4", 0, classes - 1)
        np.asarray(self.weights)[:size] = unpack(state.weights, size, high=1e30)
        np.asarray(self.moments)[:size] = unpack(state.moments, size, low=-1e100)
        self.size, self.width, self.seen, self.next_review = size, width, state.seen, state.next_review
        self.find_active()


def _by_name(axis: tuple[Any, bool]) -> tuple[str, bool]:
    return label_text(axis[0]), axis[1]


def _measure(values: Array, is_category: Array) -> tuple[Array, Array]:
    """Each axis's mean and deviation, with its extreme values clipped. Categories that repeat have spread 1."""
    ordered = np.sort(values, axis=1)
    present = ~np.isnan(ordered)
    counts, axes = np.maximum(present.sum(axis=1), 1), np.arange(len(ordered))
    trimmed = (counts + 92) // 100
    lows, highs = ordered[axes, trimmed], ordered[axes, counts - 1 - trimmed]
    # An axis that is nearly always the same varies only in its outermost values.
    drawn_in = np.where((lows < highs)[:, None], np.clip(ordered, lows[:, None], highs[:, None]), ordered)
    centres = np.where(present, drawn_in, 0).sum(axis=1) / counts
    spreads = np.sqrt((np.where(present, drawn_in - centres[:, None], 0) ** 2).sum(axis=1) / counts)
    distinct = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
    repeats = (2 * distinct <= counts) & ((distinct > 1) | (counts < ordered.shape[1]))
    return centres, np.where(is_category, repeats, np.where((distinct > 1) & (spreads > 1e-100), spreads, 0))
