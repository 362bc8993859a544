"""Buckets of half an octave, and which of a field's buckets form the body of its values."""

import math
from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, floats, ints, resized, size_of
from ..classes import Classes
from ..columns.gaussian import Moments
from ..state import pack, require, unpack

if not cython.compiled:
    from math import exp2, sqrt
    from math import inf as INFINITY

    from ..columns.gaussian import BLUR, MEAN, VARIANCE, WEIGHT

    # Cython would take a `def` for the function that is inline in the .pxd file.
    half_octaves: Any = lambda x: 2 * math.frexp(x)[1] - 2 + (abs(math.frexp(x)[0]) >= 0.7071067811865476)  # noqa: E731

LEAST_OCTAVE: Final = -64
UNKNOWN: Final = -1.0  # the variance of a bucket from a file that did not keep it
ENOUGH: Final = 200.0  # samples, before which no value is taken for a stray where some variances are unknown
# The body reaches this many deviations past its last bucket, or twice as many while it has only FEW samples.
REACH: Final = 4.0
FEW: Final = 8.0
# Codes for "unknown", such as 97, 98 and 99, are at least this large, hardly differ, and are a minority.
LEAST_CODE: Final = 90.0
CODE_VARIANCE: Final = 2.01
CODE_SHARE: Final = 0.201


def bucket_of(number: float) -> int:
    """0 for zero, and from 4 up by octave, half and sign."""
    if number == 0:
        return 0
    return 2 * max(half_octaves(number) - 2 * LEAST_OCTAVE, 0) + 4 + (number < 0)


def band_of(bucket: int) -> int:
    """Band b has the sizes from 16^(b - 1) to 16^b, and band 0 all below 1."""
    return max((bucket >> 2) + LEAST_OCTAVE + 3, 0) >> 2


def rank_of(bucket: int) -> int:
    """Ranks are in the order of the values."""
    return -(bucket >> 1) if bucket & 1 else bucket >> 1


def bucket_at(rank: int) -> int:
    return 2 * abs(rank) + (rank < 0)


def value_in(rank: int, position: float) -> float:
    """From the bucket's end nearer to zero, at position 0, to its other end at 1."""
    return ((rank > 0) - (rank < 0)) * exp2((abs(rank) + position) / 2 + LEAST_OCTAVE - 1)


def safe_share(gap: float, reach: float, widest: float) -> float:
    """A share of the body's weight that new values may add, with the gap still on the same side of the reach.

    A share s takes less than 2s off the reach, and adds at most s·widest² to its square.
    """
    share = 0.0
    if gap < reach:
        share = 0.5 * (1 - gap / reach)
    elif widest > 0:
        share = ((gap - reach) / widest) * ((gap + reach) / widest)
    return 0.99 * share - 1e-6  # for rounding


class Buckets(Moments):
    """A row for each occupied bucket, in order, with the moments of its values over all classes.

    A sentinel is one value, again and again, far from the others. So the body spans the buckets whose values vary,
    and those of one value that lie within its reach. It is the rows from `low` to `high`; the others are strays.

    A search for it would end the same way after new values that weigh less than `slack` in all, if they leave the
    outer rows as they are: they lie between the `inner` rows, or repeat a bucket's one value.
    """

    def __init__(self, classes: Classes) -> None:
        Moments.__init__(self, classes)
        self.size = self.promised = 0
        self.ranks = ints(2)
        self.moments = floats((2, 4))
        self.low = self.high = self.bottom_band = self.top_band = 0
        self.may_have_unknown, self.is_judged = False, True
        self.slack, self.inner_low, self.inner_high = 0.0, 0, 0

    def row_for(self, rank: int) -> int:
        """The first row that does not lie below the rank."""
        low, size = 0, self.size
        while size > 1:  # with no branch on the ranks, which the CPU could not predict
            half = size >> 1
            low += half * (self.ranks[low + half - 1] < rank)
            size -= half
        return low + (size == 1 and self.ranks[low] < rank)

    def make_room(self) -> int:
        """For one more `add`."""
        self.promised += 1
        # Many values of one sample may come to this field, but there are only so many buckets.
        if min(self.size + self.promised, 2000) > len(self.ranks):
            room = self.size + self.promised + self.size // 2
            moments, ranks = resized(self.moments, room), resized(self.ranks, room)
            self.moments, self.ranks = moments, ranks
        return 0

    def move(self, source: int, target: int) -> None:
        self.ranks[target] = self.ranks[source]
        for moment in range(4):
            self.moments[target, moment] = self.moments[source, moment]

    def add(self, rank: int, weight: float, mean: float, variance: float) -> int:
        """Returns the row."""
        self.promised, self.slack = 0, 0.0
        row = self.row_for(rank)
        if row == self.size or self.ranks[row] != rank:
            for source in range(self.size - 1, row - 1, -1):
                self.move(source, source + 1)
            self.size += 1
            self.ranks[row] = rank
            self.remove(row, 0.0, 0.0, 0.0, 0.0)
        is_unknown = min(variance, self.moments[row, VARIANCE]) == UNKNOWN
        self.join(row, weight, mean, variance)
        if is_unknown:
            self.may_have_unknown = True
            self.moments[row, MEAN], self.moments[row, VARIANCE] = value_in(rank, 0.5), UNKNOWN
        return row

    def count(self, bucket: int, number: float, weight: float) -> None:
        row = self.row_for(rank_of(bucket))
        if row == self.size or self.ranks[row] != rank_of(bucket) or self.moments[row, VARIANCE] == UNKNOWN:
            self.add(rank_of(bucket), weight, number, 0.0)
            return
        is_repeat = (self.moments[row, MEAN] == number) & (self.moments[row, VARIANCE] == 0)
        is_repeat &= self.moments[row, WEIGHT] > self.clock.floor
        is_inner = (self.inner_low < row) & (row < self.inner_high)
        self.slack = self.slack - weight if is_repeat | is_inner else 0.0
        self.promised = 0
        self.join(row, weight, number, 0.0)

    def subtract(self, number: float, weight: float) -> None:
        rank = rank_of(bucket_of(number))
        row = self.row_for(rank)
        if row == self.size or self.ranks[row] != rank:
            return
        left = self.clock.subtract(self.moments[row, WEIGHT], weight)
        if left == 0:
            self.size -= 1
            for target in range(row, self.size):
                self.move(target + 1, target)
        elif self.moments[row, VARIANCE] == UNKNOWN:
            self.moments[row, WEIGHT] = left
        else:
            self.remove(row, weight, number, 0.0, left)

    def recount(self, counts: Any) -> None:
        """Take each bucket's weight from the counts by class, which have faded or lost a class."""
        weights = dict(zip(np.asarray(counts.keys)[: counts.size].tolist(), counts.weights().tolist(), strict=True))
        kept = 0
        for row in range(self.size):
            if weight := weights.get(bucket_at(self.ranks[row]), 0.0):
                self.move(row, kept)
                self.moments[kept, BLUR] *= weight / self.moments[kept, WEIGHT]
                self.moments[kept, WEIGHT] = weight
                kept += 1
        self.size = kept

    def band(self, row: int) -> int:
        return band_of(2 * max(self.ranks[row], -self.ranks[row]))

    def weight_of(self, start: int, stop: int) -> float:
        total = 0.0
        for row in range(start, stop):
            total += self.moments[row, WEIGHT]
        return total

    def variance(self, row: int) -> float:
        mean, variance = self.moments[row, MEAN], self.moments[row, VARIANCE]
        return 0.01 * mean * mean if variance == UNKNOWN else variance

    def is_one_value(self, row: int) -> bool:
        return self.variance(row) <= 1e-24 * self.moments[row, MEAN] * self.moments[row, MEAN]

    def is_sentinel(self, row: int) -> bool:
        """For a stray: whether it is one value, or one kind of code, that has come again."""
        return row < self.size and not self.varies(row) and self.moments[row, WEIGHT] > 1.501 * self.clock.unit

    def varies(self, row: int) -> bool:
        return not self.is_one_value(row) and not (
            self.variance(row) < CODE_VARIANCE
            and abs(self.moments[row, MEAN]) >= LEAST_CODE
            and self.exceeds(CODE_SHARE * self.weight_of(0, self.size), self.moments[row, WEIGHT])
        )

    def beyond(self, row: int, step: int, most: int) -> int:
        """The next row in that direction that has not faded, and whose band is at most this; or -1."""
        row += step
        while 0 <= row < self.size and (self.moments[row, WEIGHT] <= self.clock.floor or self.band(row) > most):
            row += step
        return row if 0 <= row < self.size else -1

    def gap(self, row: int, other: int) -> float:
        return abs(self.moments[row, MEAN] - self.moments[other, MEAN]) if min(row, other) >= 0 else INFINITY

    def begin_search(self) -> None:
        self.slack, self.inner_low, self.inner_high = INFINITY, -1, self.size

    def exceeds(self, weight: float, limit: float) -> bool:
        """Compares sums of weights for a search. A new value adds about its own weight to either, at most."""
        self.slack = min(self.slack, 0.99 * abs(weight - limit))
        return weight > limit

    def find_body(self, least: int, most: int) -> bool:
        """Of the bands up to `most`. Those below `least` are rare, and must be in reach. False if it has none."""
        self.is_judged = not self.may_have_unknown or self.knows_enough()
        low, high = self.first_varied(-1, 1, least, most), self.first_varied(self.size, -1, least, most)
        self.inner_low, self.inner_high = max(self.inner_low, low), min(self.inner_high, high)
        if not self.is_judged:
            low, high = self.beyond(-1, 1, most), self.beyond(self.size, -1, most)
        elif low < 0:
            low = high = self.closest_to_another(most)
        if low < 0:
            return False
        self.low, self.high = low, high
        self.grow(most)
        self.top_band = max(self.band(self.low), self.band(self.high))
        is_one_sided = self.ranks[self.low] > 0 or self.ranks[self.high] < 0
        self.bottom_band = min(self.band(self.low), self.band(self.high)) if is_one_sided else 0
        return True

    def knows_enough(self) -> bool:
        has_unknown = False
        for row in range(self.size if self.exceeds(ENOUGH * self.clock.unit, self.weight_of(0, self.size)) else 0):
            has_unknown |= self.moments[row, VARIANCE] == UNKNOWN
        return not has_unknown

    def first_varied(self, row: int, step: int, least: int, most: int) -> int:
        row = self.beyond(row, step, most)
        while row >= 0 and not (self.varies(row) and self.band(row) >= least):
            row = self.beyond(row, step, most)
        return row

    def closest_to_another(self, most: int) -> int:
        best = row = self.beyond(-1, 1, most)
        smallest = INFINITY
        while row >= 0:
            following = self.beyond(row, 1, most)
            if self.gap(row, following) < smallest:
                best, smallest = row, self.gap(row, following)
            row = following
        return best

    def grow(self, most: int) -> None:
        """Take in the nearest bucket, as long as it is no stray."""
        while True:
            left, right = self.beyond(self.low, -1, most), self.beyond(self.high, 1, most)
            below, above = self.gap(left, self.low), self.gap(right, self.high)
            if max(left, right) < 0 or not (self.reaches(min(below, above)) or self.is_minority(most)):
                return
            if below < above:
                self.low = left
            else:
                self.high = right

    def reaches(self, gap: float) -> bool:
        """A single value has no spread to judge by, and reaches any other."""
        span = self.gap(self.low, self.high)
        if gap <= 1.01 * span or (self.low == self.high and self.is_one_value(self.low)):
            return True
        # Weights are taken as shares, and values from the first one, so that nothing overflows or cancels.
        weight, mean, square = self.weight_of(self.low, self.high + 1), 0.0, 0.0
        scale, origin = 1 / weight, self.moments[self.low, MEAN]
        for row in range(self.low, self.high + 1):
            share, offset = scale * self.moments[row, WEIGHT], self.moments[row, MEAN] - origin
            mean += share * offset
            square += share * (self.variance(row) + offset * offset)
        deviations = REACH * (1 + FEW * self.clock.unit * scale)
        reach = deviations * sqrt(max(square - mean * mean, 0.0))
        self.slack = min(self.slack, weight * safe_share(gap, reach, deviations * span))
        return gap <= reach

    def is_minority(self, most: int) -> bool:
        """Whether the buckets outside outweigh the body even without their heaviest, as on a list of prices."""
        inside = outside = heaviest = 0.0
        for row in range(self.size):
            if self.low <= row <= self.high:
                inside += self.moments[row, WEIGHT]
            elif self.band(row) <= most:
                outside += self.moments[row, WEIGHT]
                heaviest = max(heaviest, self.moments[row, WEIGHT])
        return self.exceeds(outside - heaviest, 1.001 * inside)

    def last_within(self, row: int, step: int, most: int) -> int:
        """The last row in that direction before one whose band is above this."""
        while 0 <= row + step < self.size and self.band(row + step) <= most:
            row += step
        return row

    def spans(self, bucket: int) -> bool:
        return not self.is_judged or self.ranks[self.low] <= rank_of(bucket) <= self.ranks[self.high]

    def stand_in(self, number: float) -> float:
        """For a number outside the body: itself or, if its bucket is empty, one from the bucket next to it."""
        rank = rank_of(bucket_of(number))
        row, step = self.row_for(rank), 1 if rank > self.ranks[self.high] else -1
        if row < self.size and self.ranks[row] == rank and self.moments[row, WEIGHT] > self.clock.floor:
            return number
        below, above = self.beyond(row, -1, 100), self.beyond(row - 1, 1, 100)
        inner, outer = (below, above) if step > 0 else (above, below)
        # What lies further out counts if it is nearer, unless it is a sentinel, which says nothing of other values.
        is_nearer = outer >= 0 and abs(self.ranks[outer] - rank) < abs(self.ranks[inner] - rank)
        if is_nearer and not self.is_sentinel(outer):
            return self.outermost(outer, -step)
        return self.outermost(inner, step)

    def outermost(self, row: int, step: int) -> float:
        """About the last value of the bucket in that direction."""
        near, far = value_in(self.ranks[row], 1e-9), value_in(self.ranks[row], 1 - 1e-9)
        value = self.moments[row, MEAN] + 2 * step * sqrt(self.variance(row))
        return max(min(near, far), min(value, max(near, far)))

    def memory(self) -> int:
        return size_of(self.ranks, self.moments)

    def state(self) -> tuple[bytes, bytes]:
        return pack(np.asarray(self.ranks)[: self.size], "<i4"), pack(np.asarray(self.moments)[: self.size])

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        ranks = unpack(state.ranks, len(state.ranks) // 4, "<i4", -800, 800).tolist()
        rows = unpack(state.moments, 4 * len(ranks), low=-2e100).reshape(-1, 4).tolist()
        for rank, (weight, mean, variance, blur) in zip(ranks, rows, strict=True):
            is_valid = min(weight, blur) >= 0 and mean <= 2e100 and (variance >= 0 or variance == UNKNOWN)
            require(is_valid, "a moment is out of range")
            if weight * factor > self.clock.dust:
                self.make_room()
                row = self.add(rank, weight * factor, mean, variance)
                np.asarray(self.moments)[row, BLUR] += blur * factor

    def deduct(self, state: Any, slots: Array, factor: float) -> None:
        """It leaves emptied rows, and the weights of those with an unknown variance, to `recount`."""
        rows = np.frombuffer(state.moments, "<f8").reshape(-1, 4).tolist()
        for rank, (weight, mean, variance, _) in zip(np.frombuffer(state.ranks, "<i4").tolist(), rows, strict=True):
            row = self.row_for(rank)
            if row < self.size and self.ranks[row] == rank and self.moments[row, VARIANCE] != UNKNOWN:
                self.deduct_row(row, weight * factor, mean, variance)
