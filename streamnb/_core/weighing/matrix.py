"""One sample's terms, their weighted sum, and the step that the weights take on its log loss."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Floats, floats, ints, resized
from ..classes import Classes
from .weights import Weights

if not cython.compiled:
    from math import exp
    from math import inf as INFINITY

    from .weights import step_of

WHOLE: Final = -1  # the place of a term that belongs to no one field


class TermMatrix:
    """`values[term, column]`. `slots` has each column's class, or -1 for the unlikely classes of a memo.

    A term comes from a kind and a place in its member's sample. Samples tend to give the same terms in the
    same order, so a term keeps its row of the weights from one sample to the next.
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
            self.offsets[c] = 0.0 if self.classes.known(c) else -INFINITY

    def add(self, kind: int, place: int, path: Any) -> int:
        """A new term, whose values the caller writes."""
        term = self.count
        if term == len(self.paths):
            self.grow()
        if place == WHOLE:
            self.rows[term] = self.weights.kinds + kind
        elif self.rows[term] < 2 * self.weights.kinds or self.kinds[term] != kind or self.paths[term] is not path:
            self.rows[term] = self.weights.find(kind, path)
            self.paths[term] = path
        self.kinds[term], self.places[term] = kind, place
        self.count += 1
        return term

    def grow(self) -> None:
        room = 2 * len(self.paths) + 16
        values, paths = resized(self.values, room), self.paths + [None] * (room - len(self.paths))
        kinds, places, rows = resized(self.kinds, room), resized(self.places, room), resized(self.rows, room)
        self.values, self.kinds, self.places, self.rows, self.paths = values, kinds, places, rows, paths

    def weight(self, term: int) -> float:
        return self.weights.weight(self.kinds[term], self.rows[term])

    def add_up(self) -> None:
        for c in range(self.width):
            self.scores[c] = self.offsets[c] + (self.classes.biases[self.slots[c]] if self.slots[c] >= 0 else 0.0)
        for term in range(self.count):
            weight = self.weight(term)
            for c in range(self.width):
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
            slot = self.slots[c]
            if slot >= 0:
                error = self.errors[c]
                squares = self.weights.retention * self.classes.bias_squares[slot] + error * error
                self.classes.bias_squares[slot] = squares
                self.classes.biases[slot] += step_of(error, squares, rate)
        shared = 0.0
        for term in range(self.count):
            gradient = 0.0
            for c in range(self.width):
                gradient += self.errors[c] * self.values[term, c]
            self.weights.step(self.rows[term], gradient, rate if self.places[term] == WHOLE else own_rate)
            shared += gradient
            if term + 1 == self.count or self.kinds[term + 1] != self.kinds[term]:
                self.weights.step(self.kinds[term], shared, rate)
                shared = 0.0
