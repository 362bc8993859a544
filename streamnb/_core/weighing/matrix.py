"""One sample's terms, their weighted sum, and the step that the weights take on its log loss."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Floats, floats, ints, resized
from ..classes import Classes
from ..columns.drafts import Drafts
from ..reading.fields import Field
from ..reading.sample import Sample
from .weights import Weights

if not cython.compiled:
    from math import exp, sqrt
    from math import inf as INFINITY

    from ..wide import onward, row_in

WHOLE: Final = -1  # the place of a term that belongs to no one field
# No term may put a class further than this below its best one, so no single field can veto.
CLIP: Final = 8.0
# AdaGrad starts from this sum of squares, so that rounding noise is not taken for a gradient.
DAMPING: Final = 1.0


def step_of(gradient: float, squares: float, rate: float) -> float:
    """AdaGrad's step. `squares` is the sum of the squared gradients, with this one's."""
    return rate * gradient / sqrt(DAMPING + squares)


class TermMatrix:
    """`values[term, column]`. `slots` has each column's class.

    A term comes from a kind and a place in its member's sample. Samples tend to give the same terms in the
    same order, so a term keeps its row of the weights from one sample to the next.

    Loops over the columns are given the width as a constant if it is 2, so that the compiler can do without them.
    """

    def __init__(self, classes: Classes, weights: Weights) -> None:
        self.classes = classes
        self.weights = weights
        self.count = self.width = 0
        self.values: Floats = np.zeros((0, 0))
        self.kinds, self.places, self.rows = ints(0), ints(0), ints(0)
        self.paths: list[Any] = []
        self.slots = ints(0)
        self.offsets, self.scores, self.errors = floats(0), floats(0), floats(0)

    def start(self) -> None:
        """Begin a sample: no terms yet, and a column for each class."""
        size = self.classes.size
        if len(self.slots) < size:
            room = self.classes.capacity
            values, slots = np.zeros((len(self.paths), room)), ints(room)
            offsets, scores, errors = floats(room), floats(room), floats(room)
            self.values, self.slots, self.offsets, self.scores, self.errors = values, slots, offsets, scores, errors
        self.count, self.width = 0, size
        for c in range(size):
            self.slots[c] = c
            self.offsets[c] = 0.0 if self.classes.weights[c] > self.classes.clock.floor else -INFINITY

    def add(self, kind: int, place: int, path: Any) -> int:
        """A new term, whose values the caller writes."""
        term = self.count
        if term == len(self.kinds):
            self.grow()
        if place == WHOLE:
            self.rows[term], self.kinds[term], self.places[term] = self.weights.kinds + kind, kind, place
        else:
            self.name(term, kind, place, path)
        self.count += 1
        return term

    def name(self, term: int, kind: int, place: int, path: Any) -> int:
        """Make the term a field's."""
        self.places[term] = place
        if self.rows[term] < 2 * self.weights.kinds or self.kinds[term] != kind or self.paths[term] is not path:
            self.find_row(term, kind, path)
        return 0

    def find_row(self, term: int, kind: int, path: Any) -> int:
        self.rows[term] = self.weights.find(kind, path)
        self.kinds[term], self.paths[term] = kind, path
        return 0

    def take(self, kind: int, place: int, path: Any, scores: Floats, scale: float) -> int:
        """A new term from a score for each column."""
        term = self.add(kind, place, path)
        if self.width == 2:
            self.write(term, scores, scale, 2)
        else:
            self.write(term, scores, scale, self.width)
        return 0

    def take_drafts(self, kind: int, drafts: Drafts, sample: Sample, scale: float) -> int:
        """A new term from each draft, whose classes must be the columns."""
        first, size = self.count, drafts.size
        while first + size > len(self.kinds):
            self.grow()
        for draft in range(size):
            place = drafts.places[draft]
            self.name(first + draft, kind, place, cython.cast(Field, sample.fields[place]).path)
        self.count = first + size
        if self.width == 2:
            for draft in range(size):
                self.write(first + draft, onward(drafts.scores, 2 * draft), scale, 2)
        else:
            for draft in range(size):
                self.write(first + draft, onward(drafts.scores, self.width * draft), scale, self.width)
        return 0

    def write(self, term: int, scores: Floats, scale: float, width: int) -> None:
        """The scores are measured from the best class, scaled and clipped."""
        values, top = row_in(self.values, term), -INFINITY
        for c in range(width):
            top = max(top, scores[c] + self.offsets[c])
        for c in range(width):
            score = (scores[c] - top) * scale
            score = score if score > -CLIP else -CLIP
            values[c] = 0.0 if scores[c] >= top else score

    def grow(self) -> None:
        room = 2 * len(self.paths) + 16
        values, paths = resized(self.values, room), self.paths + [None] * (room - len(self.paths))
        kinds, places, rows = resized(self.kinds, room), resized(self.places, room), resized(self.rows, room)
        self.values, self.kinds, self.places, self.rows, self.paths = values, kinds, places, rows, paths

    def weight(self, term: int) -> float:
        row = self.rows[term]
        return self.weights.table[self.kinds[term], 0] + (self.weights.table[row, 0] if row >= 0 else 0.0)

    def add_up(self) -> None:
        for c in range(self.width):
            self.scores[c] = self.offsets[c] + self.classes.biases[self.slots[c]]
        if self.width == 2:
            self.add_terms(2)
        else:
            self.add_terms(self.width)

    def add_terms(self, width: int) -> None:
        for term in range(self.count):
            weight = self.weight(term)
            for c in range(width):
                self.scores[c] += weight * self.values[term, c]

    def find_errors(self, column: int, weight: float) -> None:
        """The slope of the log loss at each score, if this column is right."""
        top = -INFINITY
        for c in range(self.width):
            top = max(top, self.scores[c])
        total = 0.0
        for c in range(self.width):
            self.errors[c] = exp(self.scores[c] - top)
            total += self.errors[c]
        for c in range(self.width):
            self.errors[c] = weight * ((c == column) - self.errors[c] / total)

    def reserve(self) -> None:
        for term in range(self.count):
            if self.rows[term] < 0:
                self.rows[term] = self.weights.reserve(self.kinds[term], self.paths[term])

    def descend(self, rate: float, own_rate: float) -> None:
        """One step of the biases and weights. A kind's terms must follow each other."""
        for c in range(self.width):
            slot, error = self.slots[c], self.errors[c]
            squares = self.weights.retention * self.classes.bias_squares[slot] + error * error
            self.classes.bias_squares[slot] = squares
            self.classes.biases[slot] += step_of(error, squares, rate)
        if self.width == 2:
            self.step_weights(rate, own_rate, 2)
        else:
            self.step_weights(rate, own_rate, self.width)

    def step_weights(self, rate: float, own_rate: float, width: int) -> None:
        shared = 0.0
        for term in range(self.count):
            gradient = 0.0
            for c in range(width):
                gradient += self.errors[c] * self.values[term, c]
            self.step(self.rows[term], gradient, rate if self.places[term] == WHOLE else own_rate)
            shared += gradient
            if term + 1 == self.count or self.kinds[term + 1] != self.kinds[term]:
                self.step(self.kinds[term], shared, rate)
                shared = 0.0

    def step(self, row: int, gradient: float, rate: float) -> None:
        squares = self.weights.retention * self.weights.table[row, 1] + gradient * gradient
        self.weights.table[row, 1] = squares
        self.weights.table[row, 0] += step_of(gradient, squares, rate)
