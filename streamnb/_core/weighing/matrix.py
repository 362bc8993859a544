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

    from .weights import BIASES

WHOLE: Final = -1  # the place of a term that belongs to no one field


class TermMatrix:
    """`values[term, column]`. A column is a class, or in a memo all the unlikely ones together.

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
        self.slots, self.bias_rows = ints(0), ints(0)
        self.names: list[Any] = []
        self.offsets, self.scores, self.errors = floats(0), floats(0), floats(0)

    def start(self) -> None:
        """With no terms, and a column for each class."""
        size = self.classes.size
        if len(self.names) < size:
            room = self.classes.capacity
            values, names = np.zeros((len(self.paths), room)), [None] * room
            slots, bias_rows = ints(room), ints(room)
            offsets, scores, errors = floats(room), floats(room), floats(room)
            self.values, self.names, self.slots, self.bias_rows = values, names, slots, bias_rows
            self.offsets, self.scores, self.errors = offsets, scores, errors
        self.count, self.width = 0, size
        for c in range(size):
            if self.slots[c] != c or self.bias_rows[c] < 0 or self.names[c] is not self.classes.names[c]:
                self.name_column(c, c)
            self.offsets[c] = 0.0 if self.classes.known(c) else -INFINITY

    def name_column(self, column: int, slot: int) -> None:
        """A slot of -1 is no one class, and has no bias."""
        name = self.classes.names[slot] if slot >= 0 else None
        if self.names[column] is not name or self.bias_rows[column] < 0:
            self.bias_rows[column] = self.weights.find(BIASES, name)
            self.names[column] = name
        self.slots[column] = slot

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
            self.scores[c] = self.offsets[c] + self.weights.weight(BIASES, self.bias_rows[c])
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
        for c in range(self.width):
            if self.bias_rows[c] < 0 and self.slots[c] >= 0:
                self.bias_rows[c] = self.weights.reserve(BIASES, self.names[c])
        for term in range(self.count):
            if self.rows[term] < 0:
                self.rows[term] = self.weights.reserve(self.kinds[term], self.paths[term])

    def descend(self, rate: float, own_rate: float) -> None:
        """A kind's terms must follow each other."""
        for c in range(self.width):
            if self.slots[c] >= 0:
                self.weights.step(self.bias_rows[c], self.errors[c], rate)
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
