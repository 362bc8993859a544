"""A field's whole numbers as categories, since they may be codes: 5411 is a grocer, and 5412 need not be."""

from typing import Final

import cython

from ..classes import Classes
from .hashed import HashedCounts, Likelihood

if not cython.compiled:
    as_int = int

LARGEST: Final = 9007199254740992.0  # 2**53, beyond which a float has lost digits
SMOOTHING: Final = 3.0  # times alpha, as for the buckets


def is_code(number: float) -> bool:
    return -LARGEST < number < LARGEST and number == as_int(number)


def code_key(number: float) -> int:
    return 2 * as_int(abs(number)) + (number < 0)


class Codes:
    """Takes any number, and passes over those that are not whole. The steps are those of a `Column`."""

    def __init__(self, classes: Classes, alpha: float) -> None:
        self.classes = classes
        self.alpha = alpha
        self.counts = HashedCounts(classes)
        self.emptied = 0

    def reserve(self, number: float, slot: int) -> int:
        if is_code(number):
            self.counts.reserve(code_key(number), slot)
        return 0

    def learn(self, number: float, slot: int, weight: float) -> int:
        """Returns 1 if the value is new."""
        if not is_code(number):
            return 0
        live, index = self.counts.live, self.counts.find(code_key(number))
        self.counts.add(
            (index << 32) | (self.counts.cell_of(index, slot) - self.counts.starts[index]), slot, weight
        )
        return self.counts.live - live

    def score(self, number: float, likelihood: Likelihood) -> int:
        if not is_code(number) or self.counts.find(code_key(number)) < 0:
            return 0
        likelihood.start(self.counts.totals, SMOOTHING * self.alpha * self.classes.clock.unit * self.counts.known)
        self.counts.multiply(code_key(number), likelihood)
        return likelihood.finish()

    def unlearn(self, number: float, slot: int, weight: float) -> None:
        if is_code(number):
            live = self.counts.live
            self.counts.subtract(code_key(number), slot, weight)
            self.emptied += live - self.counts.live

    def prune(self) -> int:
        """Returns how many values have gone since the last call."""
        self.counts.prune()
        gone, self.emptied = self.emptied, 0
        return gone
