"""A weight for each token and class, learnt from the ensemble's errors: what counting gets wrong."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import floats, ints, resized
from ..columns.rows import Rows
from ..reading.fields import Fields
from ..reading.prose import Prose
from ..reading.sample import Sample
from ..state import RowsState, require
from ..weighing.members import Member, TermKind

if not cython.compiled:
    from math import frexp, ldexp, sqrt

    from ..reading.prose import chained, key_of
    from ..reading.sample import NUMBER
    from .memory import category_at

    as_int = int
    ilogb: Any = lambda number: frexp(number)[1] - 1  # noqa: E731 (Cython would take a `def` for C's)

ENERGY: Final = 0  # the owner of a row's sum of squared gradients; class c is owner c + 1
# Only a sample's largest errors are corrected, which keeps the rows sparse.
MAX_CORRECTED: Final = 8
SMALL_ERROR: Final = 0.01
# AdaGrad's step and first sum of squares. A text's tokens are rare, and must learn from a few samples.
RATE: Final = 0.07
DAMPING: Final = 8.0
TEXT_RATE: Final = 0.6
TEXT_DAMPING: Final = 0.1
FINE: Final = 256.0  # bins to an octave
NUMBER_SIZE: Final = 1.5
TERM_KINDS = [TermKind("corrections", 1.0)]


def bin_of(number: float) -> int:
    exponent = ilogb(number) if number else -2000
    step = as_int(FINE * (ldexp(number, -exponent) + 2))
    return ((exponent + 2048) << 24) + step


class Corrections(Member):
    """A sample's tokens are its categories, its texts' keys, and each number's narrow bin."""

    def __init__(self, engine: Any) -> None:
        Member.__init__(self, TERM_KINDS)
        self.sample: Sample = engine.reader.sample
        self.fields: Fields = engine.fields
        self.limit: int = engine.settings.max_tokens // 4 + 1  # a token here has several weights
        self.rows = Rows()
        self.count = self.corrected = 0
        self.keys, self.sizes, self.places, self.is_text = ints(0, "u8"), floats(0), ints(0), ints(0, "u1")
        self.indexes = ints(0)  # each key's row, once it is reserved
        self.slots, self.errors = ints(MAX_CORRECTED), floats(MAX_CORRECTED)

    def add(self, place: int, key: int, size: float, is_text: bool) -> None:
        if self.count == len(self.keys):
            room = 2 * self.count + 64
            keys, sizes = resized(self.keys, room), resized(self.sizes, room)
            places, flags = resized(self.places, room), resized(self.is_text, room)
            self.indexes = ints(room)
            self.keys, self.sizes, self.places, self.is_text = keys, sizes, places, flags
        self.keys[self.count], self.sizes[self.count] = key, size
        self.places[self.count], self.is_text[self.count] = place, is_text
        self.count += 1

    def add_keys(self, place: int, salt: int, prose: Prose, start: int, stop: int) -> None:
        for i in range(start, stop):
            self.add(place, chained(salt, prose.keys[i]), 1 / sqrt(stop - start), True)

    def find_keys(self) -> None:
        sample = self.sample
        self.count = 0
        for i in range(sample.size):
            if not sample.field(i).is_stored() and self.fields.room() <= 0:
                continue
            salt = key_of(sample.field(i).path)
            if sample.roles[i] == NUMBER:
                self.add(i, chained(salt, bin_of(sample.numbers[i])), NUMBER_SIZE, False)
            elif isinstance(sample.items[i], Prose):
                prose = sample.items[i]
                self.add_keys(i, salt, prose, 0, prose.first_pair)
                self.add_keys(i, salt, prose, prose.first_pair, prose.first_gram)
                self.add_keys(i, salt, prose, prose.first_gram, prose.size)
            elif category_at(sample, i) is not None:
                self.add(i, chained(salt, key_of(sample.items[i])), 1.0, False)

    def collect(self) -> None:
        self.find_keys()
        self.rows.prefetch(self.keys, 0, self.count)
        known = False
        self.clear_scores()
        for i in range(self.count):
            index = self.rows.find(self.keys[i])
            if index >= 0:
                known = True
                for cell in range(self.rows.starts[index], self.rows.starts[index] + self.rows.lengths[index]):
                    if self.rows.owners[cell] != ENERGY:
                        self.scores[self.rows.owners[cell] - 1] += self.sizes[i] * self.rows.values[cell]
            if known and (
                i + 1 == self.count
                or self.sample.fields[self.places[i + 1]] is not self.sample.fields[self.places[i]]
            ):
                self.take(0, self.places[i], self.path_at(self.places[i]), 1.0)
                self.clear_scores()
                known = False

    def take_errors(self) -> None:
        """Keep the largest of the matrix's errors."""
        self.corrected = 0
        for c in range(self.matrix.width):
            error = self.matrix.errors[c]
            at = min(self.corrected, MAX_CORRECTED - 1)
            if abs(error) > (SMALL_ERROR if self.corrected < MAX_CORRECTED else abs(self.errors[at])):
                self.corrected = at + 1
                while at and abs(self.errors[at - 1]) < abs(error):
                    self.errors[at], self.slots[at] = self.errors[at - 1], self.slots[at - 1]
                    at -= 1
                self.errors[at], self.slots[at] = error, c

    def reserve(self, y: Any, classes: int) -> None:
        for i in range(self.count if self.corrected else 0):
            index = self.indexes[i] = self.rows.reserve(self.keys[i], ENERGY) >> 32
            for k in range(self.corrected):
                if self.rows.cell_of(index, self.slots[k] + 1) < 0:
                    self.rows.add_cell(index, self.keys[i], self.slots[k] + 1)

    def apply(self, y: Any, slot: int, weight: float) -> None:
        energy = 0.0
        for k in range(self.corrected):
            energy += self.errors[k] * self.errors[k]
        for i in range(self.count if self.corrected else 0):
            index = self.indexes[i]
            cell = self.rows.cell_of(index, ENERGY)
            self.rows.values[cell] += energy * self.sizes[i] * self.sizes[i]
            if self.is_text[i]:
                step = TEXT_RATE * self.sizes[i] / sqrt(TEXT_DAMPING + self.rows.values[cell])
            else:
                step = RATE * self.sizes[i] / sqrt(DAMPING + self.rows.values[cell])
            for k in range(self.corrected):
                cell = self.rows.cell_of(index, self.slots[k] + 1)
                self.rows.values[cell] += step * self.errors[k]
        self.corrected = 0

    def upkeep(self) -> None:
        """Past the limit, the quarter of the tokens that have been corrected least go."""
        if self.rows.size > self.limit:
            lengths, owners, values = self.rows.cells()
            rows = np.repeat(np.arange(len(lengths)), lengths)
            energies = np.bincount(rows, values * (owners == ENERGY), len(lengths))
            goes = np.zeros(len(lengths), bool)
            goes[np.argsort(energies, kind="stable")[: len(lengths) - self.limit + self.limit // 4]] = True
            self.rows.refill(lengths, owners, np.where(goes[rows], 0.0, values))

    def drop_class(self, slot: int) -> None:
        lengths, owners, values = self.rows.cells()
        values[owners == slot + 1] = 0.0
        owners[owners > slot + 1] -= 1
        self.rows.refill(lengths, owners, values)

    def place_count(self) -> int:
        return self.sample.size

    def path_at(self, place: int) -> Any:
        return self.sample.field(place).path

    def memory(self) -> int:
        return self.rows.memory()

    def clear(self) -> None:
        self.rows = Rows()
        self.corrected = 0

    def state(self, classes: int) -> RowsState:
        return self.rows.rows_state()

    def restore(self, state: Any) -> None:
        require(isinstance(state, RowsState), "a member holds another's statistics")
        self.rows.add_state(state, np.arange(self.classes.size + 1, dtype="i4"), 1.0, -1e280)
        _, owners, values = self.rows.cells()
        require(
            (values[owners == ENERGY] > 0).all() and (abs(values[owners != ENERGY]) < 1e30).all(),
            "a weight is out of range",
        )
        self.upkeep()
