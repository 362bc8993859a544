"""That a field is there at all, as when a statement fills either "Paid in" or "Paid out"."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, close_gap, floats, resized
from ..classes import Classes
from ..columns.column import Column

if not cython.compiled:
    from math import log

ROUNDING: Final = 1e-9


def is_ever_absent(column: Column) -> bool:
    classes = column.classes
    for c in range(classes.size):
        if column.present(c) < (1 - ROUNDING) * classes.weights[c] and classes.known(c):
            return True
    return False


def score_presence(column: Any, alpha: float) -> None:
    """Add log((P_c + 2α·f) / (n_c + 2α) + α·(1 − f) / n): P_c samples of the class had the field, and f of all n.

    Without the second part, one sample with a new field would rule out every class but its own.
    """
    classes = column.classes
    had = total = 0.0
    for c in range(classes.size):
        had += min(column.present(c), classes.weights[c])  # the objects of a list may each have it
        total += classes.weights[c]
    strength = max(2 * alpha, ROUNDING) * classes.clock.unit
    for c in range(classes.size if had > classes.clock.floor else 0):
        present = min(column.present(c), classes.weights[c])
        rate = (present + strength * had / total) / (classes.weights[c] + strength)
        classes.scores[c] += log(rate + 0.5 * strength * (1 - had / total) / total)


class Presence:
    """Counts a sample once, however many tokens it brings: any of them calls `note`, and then any `add`."""

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.samples = floats(classes.capacity)
        self.is_noted = False

    def note(self) -> None:
        self.is_noted = True

    def add(self, slot: int, weight: float) -> None:
        if self.is_noted:
            self.samples[slot] += weight
        self.is_noted = False

    def subtract(self, slot: int, weight: float) -> None:
        if self.is_noted:
            self.samples[slot] = self.classes.clock.subtract(self.samples[slot], weight)
        self.is_noted = False

    def weights(self) -> Array:
        return np.asarray(self.samples)[: self.classes.size]

    def rescale(self, factor: float) -> None:
        np.asarray(self.samples)[:] *= factor

    def widen(self) -> None:
        self.samples = resized(self.samples, self.classes.capacity)

    def drop_class(self, slot: int) -> None:
        close_gap(self.samples, slot)
